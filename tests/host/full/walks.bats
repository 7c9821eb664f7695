# A new user follows the manual on Debian with systemd. The commands are those of the pages' sh blocks.
# shellcheck disable=SC2016
load ../lib
load ../../debian/lib
load ../../guest/lib/manual

setup_file() {
	build_packages
	server_tree
	cp "$BATS_FILE_TMPDIR/image" "$ROOT/boot/initrd.img-$RELEASE"
	: >"$ROOT/boot/vmlinuz-$RELEASE"
	mkdir -p "$ROOT/src/build/deb"
	cp -r "$REPO/docs" "$ROOT/src/"
	cp "$DEBS"/mdkeep{,-mdadm}_*.deb "$ROOT/src/build/deb/"
	cp "$MDADM_DIR/package.deb" "$ROOT/src/mdadm.deb"
	printf '#!/bin/sh\ncat >>/var/tmp/mail\n' >"$ROOT/usr/sbin/sendmail"
	# boot-disks.bats has the real GRUB.
	printf '#!/bin/sh\necho "$@" >>/var/tmp/grub\n' >"$ROOT/usr/sbin/grub-install"
	chmod +x "$ROOT"/usr/sbin/{sendmail,grub-install}
	export ROOT RELEASE
}

setup() {
	cp -a "$ROOT" "$BATS_TEST_TMPDIR/root"
	ROOT=$BATS_TEST_TMPDIR/root
	IMAGE=$BATS_FILE_TMPDIR/image
}

# The guest has no compiler, so the host runs the pages' make commands.
install_from_source() {
	MAKEFLAGS='' make -s -C "$REPO" install BUILD="$BUILD" DESTDIR="$ROOT"
}

# As a boot loader would, each boot takes the initramfs that the last one left.
next_boot() {
	debian_boot "$IMAGE" '' <<-END
		$(declare -f commands_of follow store_files check_files)
		cd /src && REPO=/src
		start_receiver receiver 8080
		udevadm settle
		[[ ! -e /out/sums ]] || wait_until systemctl --quiet is-active mdkeep-monitor
		! grep -q /srv/data /etc/fstab || wait_until mountpoint -q /srv/data
		$(cat)
		check_files
		assert_equal "\$(systemctl --failed --no-legend)" ''
		cp /boot/initrd.img-$RELEASE /out/initrd
	END
	IMAGE=$MACHINE/initrd
	mv "$MACHINE_OUT/initrd" "$IMAGE"
}

# follow PAGE HEADING [SED_SCRIPT]: as in manual.bash, for a machine whose first disk is its root.
follow() {
	local commands command
	commands=$(commands_of "$1" "$2" | sed -e "${3:-}" -e 's,/dev/sd,/dev/vd,g' -e 's,https://[a-z.]*example.org,http://127.0.0.1:8080,')
	[[ $commands ]] || fail "$1.md has no commands under '$2'"
	while IFS= read -r command; do
		echo "# $command"
		eval "$command" </dev/null
	done <<<"$commands"
}

store_files() {
	assert_matches '^/dev/(md|mapper/)' "$(findmnt -no SOURCE -T "$1")"
	head -c 8M /dev/urandom >"$1/photo"
	cp -r docs "$1/"
	find "$1/photo" "$1/docs" -type f -exec md5sum {} + >/out/sums
}

check_files() {
	sync
	echo 1 >/proc/sys/vm/drop_caches
	md5sum --quiet --check /out/sums
}

@test "a first array, and then a disk fails" {
	install_from_source
	server_create 6x64M
	next_boot <<-'END'
		follow getting-started 'Choose the disks'
		follow getting-started 'Create the array'
		follow getting-started 'Make a filesystem'
		store_files /srv/data
		follow getting-started 'Save the configuration'
		follow getting-started 'Set up alerts'
		received 'This is a test'
		follow getting-started 'Check the result'
	END
	next_boot <<-'END'
		follow disk-failed 'A disk has failed'
		wait_until received DISK2
		follow disk-failed 'Find out which'
		follow disk-failed 'Swap the disks'
		unplug 2
		check_files
		follow disk-failed 'Add the new disk'
		follow disk-failed 'Wait for the rebuild'
		wait_until received 'is intact again'
		follow disk-failed 'If the disk still works'
		unplug 1
		mdkeep status --check
	END
}

@test "a NAS with mixed disks grows, loses a disk, and opens without mdkeep" {
	install_from_source
	server_create 2x48M,3x96M,1x128M
	next_boot <<-'END'
		follow pools 'Create a pool'
		store_files /srv/data
		follow getting-started 'Set up alerts'
		follow getting-started 'Check the result'
	END
	next_boot <<-'END'
		blocks=$(stat -f -c %b /srv/data)
		follow pools 'Grow it'
		(($(stat -f -c %b /srv/data) > blocks * 3 / 2))
		follow disk-failed 'A disk has failed'
		wait_until received DISK2
		follow disk-failed 'Find out which'
		follow disk-failed 'Swap the disks'
	END
	rm "$MACHINE"/disk{1,2}.raw
	machine_boot --udev yes <<-END
		$(declare -f commands_of follow)
		cd "\$REPO"
		mdadm_udev_rules
		follow pools 'Without mdkeep'
		mkdir -p /srv/data
		mount -o ro /dev/data/data /srv/data
		md5sum --quiet --check /out/sums
	END
}

@test "a two-disk server loses a disk, and boots without it" {
	in_root sh -c 'dpkg -i /src/build/deb/*.deb'
	printf 'ARRAY /dev/md/data UUID=%s\n' "$ARRAY_UUID" | install -D -m 644 /dev/stdin "$ROOT/etc/mdadm/mdadm.conf"
	boot_image initramfs-tools image
	IMAGE=$BATS_TEST_TMPDIR/image
	cp "$IMAGE" "$ROOT/boot/initrd.img-$RELEASE"
	machine_create --disks 2x500M --timeout 900
	pack_tree 480M
	one_slot
	machine_boot -e "UUID=$ARRAY_UUID" <<-'END'
		for disk in "${DISKS[@]}"; do partition "$disk" +; done
		mdadm --create /dev/md/data --quiet --run -l 1 -n 2 --homehost=debian --uuid=$UUID --assume-clean /dev/vd[ab]1
		dd if=/out/root.img of=/dev/md127 bs=4M conv=sparse oflag=direct status=none
		mdadm --stop /dev/md127
	END
	next_boot <<-'END'
		follow getting-started 'Set up alerts'
		follow getting-started 'Check the result'
		systemctl reload mdkeep-monitor
		unplug 0
		store_files /srv
		wait_until received DISK0
		follow disk-failed 'Find out which'
	END
	# A blank disk takes the place of the dead one, and its name.
	rm "$MACHINE/disk0.raw"
	next_boot <<-'END'
		check_files
		follow disk-failed 'Add the new disk' s,sdf,sda,
		follow disk-failed 'Wait for the rebuild'
		assert_contains /dev/vda "$(</var/tmp/grub)"
		wait_until received 'is intact again'
		unplug 1
	END
}

@test "a move from mdadm, and back" {
	server_create 3x64M
	next_boot <<-'END'
		dpkg -i mdadm.deb
		mdadm --create /dev/md/data --run --level 5 --raid-devices 3 /dev/vd[b-d]
		udevadm settle
		wait_idle /dev/md/data
		follow getting-started 'Make a filesystem'
		store_files /srv/data
		follow migration 'Install mdkeep beside' '/\bmake\b/d'
		follow migration 'Check the arrays'
		assert_contains 'This is a test' "$(</var/tmp/mail)"
		follow migration "take mdadm's place" '/status --check/d'
	END
	next_boot <<-'END'
		assert_equal "$(realpath /sbin/mdadm)" /usr/sbin/mdkeep
		follow migration "take mdadm's place" '/status --check/!d'
		check_files
		follow migration 'Going back' 's, mdadm$, ./mdadm.deb,'
	END
	next_boot <<-'END'
		refute test -L /sbin/mdadm
		mdadm --detail --test /dev/md/data
	END
}
