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
	ends ours --detail /dev/md/data
	assert_contains 'Name : '
	ends ours /dev/md/data --fail "$slow"
	assert_status 0
	file_contains /proc/mdstat '(F)'
	unhang
	wait "$WRITER"
	verify /dev/md/data 1 1M
}
