# Installed outside the checkout, it creates and reports an array.
# shellcheck disable=SC2016
load ../lib
load ../../debian/lib

# works_from TREE: with the tree laid over the guest's root, and the tests' own build out of reach.
works_from() {
	machine_create --disks 2x32M
	tar -cf "$MACHINE_OUT/tree.tar" -C "$1" .
	machine_boot --udev yes <<-'END'
		rm /usr/sbin/mdkeep
		tar -xf /out/tree.tar -C / --keep-directory-symlink
		udevadm control --reload
		/usr/sbin/mdkeep create data --level 1 --assume-clean "${DISKS[@]}"
		fill /dev/md/data 1 1M
		verify /dev/md/data 1 1M
		assert_contains 'data: ok (raid1' "$(/usr/sbin/mdkeep status)"
		ls /usr/share/man/man8/mdkeep.8* /lib/systemd/system/mdkeep-{monitor.service,scrub.timer} /etc/mdkeep/mdkeep.conf \
			/lib/udev/rules.d/64-mdkeep-assembly.rules /usr/share/bash-completion/completions/mdkeep
	END
}

@test "from a git URL" {
	git clone --quiet "file://$REPO" "$BATS_TEST_TMPDIR/clone"
	MAKEFLAGS='' BUILD=build make -s -C "$BATS_TEST_TMPDIR/clone" -j"$(nproc)" install PREFIX=/usr DESTDIR="$BATS_TEST_TMPDIR/tree"
	rm -rf "$BATS_TEST_TMPDIR/clone"
	works_from "$BATS_TEST_TMPDIR/tree"
}

@test "from the package" {
	build_packages
	dpkg-deb -x "$DEBS"/mdkeep_*.deb "$BATS_TEST_TMPDIR/tree"
	works_from "$BATS_TEST_TMPDIR/tree"
}

@test "from the RPM, unpacked" {
	MAKEFLAGS='' make -s -C "$REPO" rpm BUILD="$BATS_TEST_TMPDIR/build"
	mkdir "$BATS_TEST_TMPDIR/tree"
	cd "$BATS_TEST_TMPDIR/tree"
	assert_contains /usr/sbin/mdadm "$(rpm -qlp ../build/rpm/RPMS/noarch/mdkeep-mdadm-*.rpm)"
	rpm2cpio ../build/rpm/RPMS/*/mdkeep-[0-9]*.rpm | cpio --quiet -id
	works_from "$PWD"
}
