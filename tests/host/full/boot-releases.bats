# A degraded root on each release of Debian, whose dracut is 059, 106 and the newest. dracut also stops it at shutdown.
# shellcheck disable=SC2016
load ../lib
load ../../debian/lib

# system_of RELEASE TOOL...: a machine whose root is a mirror that has lost a disk, and an image by each tool.
system_of() {
	local tool
	build_packages
	BATS_FILE_TMPDIR=$BATS_TEST_TMPDIR debian_tree "$1"
	cp "$DEBS"/mdkeep_*.deb "$ROOT/var/tmp/"
	in_root sh -c 'dpkg -i /var/tmp/*.deb && rm /var/tmp/*.deb'
	for tool in "${@:2}"; do boot_image "$tool" "$tool"; done
	# dracut unpacks it again for the shutdown.
	cp "$ROOT/../dracut" "$ROOT/boot/initrd.img-$RELEASE"
	machine_create --disks 2x720M --timeout 400
	pack_tree 700M
	machine_boot -e "UUID=$ARRAY_UUID" <<-'END'
		mdkeep create root --level 1 --uuid $UUID --assume-clean --yes "${DISKS[@]}"
		dd if=/out/root.img of=/dev/md127 bs=4M conv=sparse oflag=direct status=none
		mdkeep stop root
	END
}

boots_degraded() {
	debian_boot "$BATS_TEST_TMPDIR/$1" mdkeep.wait=2 --disks 1x720M <<-'END'
		assert_equal "$(findmnt -no SOURCE /)" /dev/md127
		assert_md md127 degraded 1
		assert_contains 'root: degraded' "$(mdkeep status root)"
		systemctl is-active mdkeep-monitor
	END
	assert_equal "$(superblock "$MACHINE/disk0.raw" resync_offset)" 18446744073709551615
}

boots_and_stops_through_dracut() {
	boots_degraded dracut
	assert_contains 'mdkeep: waited 2 s for absent disks' "$(<"$CONSOLE")"
	assert_contains 'Stop /dev/md' "$(<"$CONSOLE")"
}

@test "Debian 12" {
	system_of bookworm dracut
	boots_and_stops_through_dracut
}

@test "Debian 13" {
	system_of trixie dracut initramfs-tools
	boots_and_stops_through_dracut
	boots_degraded initramfs-tools
}

@test "sid" {
	system_of sid dracut
	boots_and_stops_through_dracut
}
