# dracut's own mdraid module, unmodified, brings up a root on RAID1 with ours as its mdadm.
# shellcheck disable=SC2016
load ../lib
load ../../debian/lib

setup_file() {
	debian_tree
	make -s -C "$REPO" install-mdadm PREFIX=/usr DESTDIR="$ROOT" >/dev/null
	mkdir -p "$ROOT/etc/dracut.conf.d"
	printf 'omit_dracutmodules+=" mdkeep lvm "\nadd_dracutmodules+=" mdraid "\n' >"$ROOT/etc/dracut.conf.d/own.conf"
	boot_image dracut image
	export ROOT RELEASE
}

@test "the image has dracut's scripts and our binary, and not our rule for assembly" {
	mkdir "$BATS_TEST_TMPDIR/image"
	cd "$BATS_TEST_TMPDIR/image"
	zstd -dc "$BATS_FILE_TMPDIR/image" | cpio --quiet -id
	assert_contains mdraid "$(<usr/lib/dracut/modules.txt)"
	refute_contains mdkeep "$(<usr/lib/dracut/modules.txt)"
	assert_matches 'mdkeep$' "$(readlink usr/sbin/mdadm)"
	# If this line were left, rd.md.uuid would filter nothing.
	refute grep -E '^[^#]*--incremental.*\$devnode' usr/lib/udev/rules.d/64-md-raid-assembly.rules
}

@test "it boots from the array that rd.md.uuid names, whole and with a disk missing" {
	local words="rd.md.uuid=$ARRAY_UUID rd.retry=24"
	machine_create --disks 2x420M --timeout 300
	pack_tree
	machine_boot -e "UUID=$ARRAY_UUID" <<-'END'
		ours -C /dev/md/root -q -R -l1 -n2 -u $UUID --assume-clean "${DISKS[@]}"
		dd if=/out/root.img of=/dev/md/root bs=1M conv=sparse oflag=direct status=none
		ours -q -S /dev/md/root
	END
	debian_boot "$BATS_FILE_TMPDIR/image" "$words" <<-'END'
		assert_md "$(findmnt -no SOURCE /)" degraded 0
		echo whole >/var/tmp/mark
		sync
	END
	debian_boot "$BATS_FILE_TMPDIR/image" "$words" --disks 1x420M <<-'END'
		assert_md "$(findmnt -no SOURCE /)" degraded 1
		assert_equal "$(</var/tmp/mark)" whole
	END
}
