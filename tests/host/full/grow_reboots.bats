# Real power cuts in a grow: the guest is reset, and goes on in its next boot.
load ../lib

@test "a grow of several steps, and one in place, go on after a power cut" {
	machine_create --disks 8x12M
	machine_boot_until_cut <<-'END'
		use grow
		small_array 1 2
		mdadm --create /dev/md1 --quiet --run -l 5 -n 3 --metadata 0.90 --chunk 64K --assume-clean "${DISKS[@]:4:3}"
		fill /dev/md0 1 6M
		fill /dev/md1 2
		slow_reshape --level 6 --add "${DISKS[2]}" --add "${DISKS[3]}"
		md_set md1 sync_speed_max 2000000
		mdkeep grow md1 --layout ra
		power_cut
	END
	machine_boot --init systemd <<-'END'
		use grow
		cp "$REPO"/systemd/mdkeep-grow@.service /run/systemd/system/
		systemctl daemon-reload
		sync_speed 400
		mdkeep assemble md0 "${DISKS[@]:0:4}"
		mdkeep assemble md1 "${DISKS[@]:4:3}"
		wait_until systemctl --quiet is-active 'mdkeep-grow@*'
		sync_speed fast
		wait_until -t 120 shape_is '6 4 64 2'
		mdkeep wait md1
		assert_md md1 layout 1
		verify /dev/md0 1 6M
		verify /dev/md1 2
	END
}
