# The harness itself, shown with Debian's mdadm.
# vm: udev=no,yes
load lib

@test "a degraded RAID5 keeps its data, and verify sees damage" {
	mdadm_create /dev/md0 5 3 --size 4M
	fill /dev/md0 1
	mdadm /dev/md0 --fail "${DISKS[1]}"
	assert_md md0 degraded 1
	verify /dev/md0 1
	fill /dev/md0 2 4K 1M
	run -1 verify /dev/md0 1
	assert_contains "4096 bytes are wrong, from byte 1048576"
}

@test "a test may leave a stack of devices, a mount, files and a daemon behind" {
	checksum "${DISKS[0]}" >"$BATS_FILE_TMPDIR/blank"
	partition "${DISKS[0]}" 8M +
	faulty_disk faulty "${DISKS[1]}"
	loop_disk loop 32M 4096
	mdadm --create /dev/md0 --quiet --run --level 1 --raid-devices 3 --assume-clean "${DISKS[0]}1" "$faulty" "$loop"
	mkfs.ext4 -q -b 4096 /dev/md0
	mount /dev/md0 /mnt
	mkdir -p /var/lib/mdkeep
	start_receiver
	echo "$RECEIVER_PID" >"$BATS_FILE_TMPDIR/pid"
	unplug 2
	[[ ! -e ${DISKS[2]} ]]
}

@test "the next test finds none of it" {
	assert_equal "$(echo /sys/block/*)" "$(echo /sys/block/{loop[0-9]*,vd{a..h}})"
	assert_equal "$(</sys/block/vdc/serial)" DISK2
	[[ ! -e ${DISKS[0]}1 && ! -e /var/lib/mdkeep && ! -e /dev/md0 ]]
	assert_equal "$(checksum "${DISKS[0]}")" "$(<"$BATS_FILE_TMPDIR/blank")"
	refute kill -0 "$(<"$BATS_FILE_TMPDIR/pid")"
}

@test "a faulty disk fails only where it is told to" {
	faulty_disk disk "${DISKS[0]}"
	set_faults "$disk" read:2048+8 all:4096+8
	fill "$disk" 1 2M
	verify "$disk" 1 1M
	refute verify "$disk" 1 4K 1M
	refute fill "$disk" 1 4K 2M
	set_faults "$disk"
	verify "$disk" 1 2M
}

@test "json answers plain paths" {
	run echo '{"arrays": [{"name": "a/b", "sync": null, "members": [{"slot": 0}, {"slot": 1}]}]}'
	assert_json '.arrays[0].name' a/b
	assert_json '.arrays[0].sync.action' null
	assert_json '.arrays[].members[].slot' $'0\n1'
	assert_json '.arrays[0].members | length' 2
	refute assert_json '.arrays[0].name' other
	refute json . '{"a": 1} noise'
}
