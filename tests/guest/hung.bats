# A member that hangs. full/hung.bats tries every command.
load lib
use native
use hung

teardown() {
	unhang
	standard_teardown
}

@test "a hung member holds up no command, and can be failed" {
	hanging_disk slow "${DISKS[0]}"
	mdkeep create data --level 1 --assume-clean --yes "$slow" "${DISKS[1]}"
	fill /dev/md/data 1 1M
	local node
	node=$(readlink -f /dev/md/data)
	export MDKEEP_PROBE_TIMEOUT=2
	hang inner

	# Nothing shows yet that the disk is dead.
	ends mdkeep add data "${DISKS[2]}" --yes
	assert_status 1
	assert_contains '(serial DISK0) does not answer'
	refute blkid -p "${DISKS[2]}"

	stuck_write "${node#/dev/}"
	ends setpriv --reuid 65534 /usr/sbin/mdkeep status data --check
	assert_status 4
	assert_contains '(serial DISK0) does not answer'
	ends ours --detail --test /dev/md/data
	assert_status 1
	assert_contains 'Name : '
	ends ours /dev/md/data --fail "$slow"
	assert_status 0
	file_contains /proc/mdstat '(F)'
	unhang
	wait "$WRITER"
	verify /dev/md/data 1 1M
}

@test "a suspended member is hung only while I/O waits for it" {
	hanging_disk slow "${DISKS[0]}"
	mdadm -CqR /dev/md0 -l1 -n2 --assume-clean "$slow" "${DISKS[1]}"
	# The first open reads the array, and Linux 5.10 shows no read that waits.
	: </dev/md0
	hang outer
	run -0 mdkeep status md0 --check
	stuck_write md0
	run -4 mdkeep status md0 --check --json
	assert_json '.arrays[0].faults[0].code' member-hung
	unhang
	wait "$WRITER"
	run -0 mdkeep status md0 --check
}
