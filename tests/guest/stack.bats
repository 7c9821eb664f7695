# Members are known by the disks beneath them.
load lib
use native
use smartctl

# mapping NAME TABLE [OPTION]...
mapping() {
	dmsetup create "$1" "${@:3}" <<<"$2"
	dmsetup mknodes "$1"
}

@test "a member under any mapping is named by its disk, also once that is unplugged" {
	partition "${DISKS[0]}" +
	mapping lower "0 32768 linear ${DISKS[0]}1 0"
	mapping secret "0 32768 crypt cipher_null-ecb - 0 /dev/mapper/lower 0"
	mapping span "0 16384 linear ${DISKS[1]} 0"$'\n'"16384 16384 linear ${DISKS[2]} 0"
	mapping paths "0 16384 linear ${DISKS[3]} 0"$'\n'"16384 16384 linear ${DISKS[4]} 0" --uuid mpath-1
	mdkeep create data --level 1 --assume-clean --yes /dev/mapper/{secret,span,paths} "${DISKS[5]}"
	run -0 mdkeep status data --json
	assert_json '.arrays[0].members[].serial' $'DISK0\nDISK1+DISK2\nDISK3\nDISK5'
	run -0 mdkeep fail data DISK2 --dry-run
	assert_contains 'serial DISK1+DISK2'

	unplug 0
	unplug 2
	unplug 3
	run -0 mdkeep status data --json
	assert_json '.arrays[0].members[].state' $'missing\nmissing\nin_sync\nin_sync'
	assert_json '.arrays[0].members[].serial' $'DISK0\nDISK1+DISK2\nDISK4\nDISK5'
	run -0 mdkeep fail data DISK0 --yes
	run -0 mdkeep remove data /dev/mapper/secret --yes
	unplug 4
	run -0 mdkeep status data --json
	assert_json '[.arrays[0].members[] | select(.state == "in_sync").serial]' '["DISK5"]'
}

@test "undo does not take a mapping for the disk beneath it, or for its twin" {
	mapping one "0 16384 linear ${DISKS[0]} 0"
	mapping two "0 16384 linear ${DISKS[0]} 16384"
	mkswap -q /dev/mapper/two
	mdkeep wipe /dev/mapper/two --all --yes
	dmsetup remove two
	run mdkeep undo --yes
	assert_contains 'is not connected'
	refute blkid -p /dev/mapper/one
}

@test "what SMART told the monitor stays with its disk, for any user and after a boot" {
	local failing='[.arrays[0].faults[] | select(.code == "smart-failing").message]'
	mapping leg "0 65536 linear ${DISKS[0]} 0"
	mdkeep create data --level 1 --assume-clean --yes /dev/mapper/leg "${DISKS[1]}"
	smart_says "${DISKS[0]}" '{"smart_status":{"passed":false}}'
	smart_says "${DISKS[1]}" '{"smart_status":{"passed":false,"nvme":{"value":2}},"temperature":{"current":83}}'
	run mdkeep monitor --once
	assert_matches 'DISK1[^:]*: it is too hot \(83 C\)'
	refute_contains "replace data ${DISKS[1]}"
	run mdkeep doctor
	assert_matches 'too-hot[^/]*/dev/vd. \(serial DISK1\)[^/]*Remedy: Check the fans'

	rm -r /run/mdkeep
	run -4 setpriv --reuid 65534 /usr/sbin/mdkeep status data --check --json
	assert_matches '^\["/dev/dm-[0-9]+ \(serial DISK0\) expects to fail[^"]*"\]$' "$(json "$failing")"

	# Another disk behind the same name.
	dd if="${DISKS[0]}" of="${DISKS[2]}" bs=1M count=1 oflag=direct status=none
	dmsetup reload leg --table "0 65536 linear ${DISKS[2]} 0"
	dmsetup resume leg
	run -0 mdkeep status data --check
}

@test "--detail --test counts an unplugged member before any I/O does, as mdadm's" {
	local array theirs
	mdadm -CqR /dev/md0 -l0 -n2 "${DISKS[@]:0:2}"
	mdadm -CqR /dev/md1 -l1 -n2 --assume-clean "${DISKS[@]:2:2}"
	unplug 1
	unplug 3
	for array in md0:2 md1:1; do
		run "-${array#*:}" mdadm --detail --test "/dev/${array%:*}"
		theirs=$(grep -E 'State :|missing' <<<"$output")
		run "-${array#*:}" ours --detail --test "/dev/${array%:*}"
		assert_equal "$(grep -E 'State :|missing' <<<"$output")" "$theirs"
	done
}

@test "--detail --test does not pass an array whose bad blocks have lost data" {
	local disk offset
	mdadm_create /dev/md0 1 2
	for disk in "${DISKS[@]:0:2}"; do
		run -0 ours --detail --test /dev/md0
		offset=$(md_get md0 "dev-${disk#/dev/}/offset")
		md_set md0 "dev-${disk#/dev/}/bad_blocks" "$((offset + 64)) 8"
	done
	run -1 ours --detail --test /dev/md0
}
