# The next command of status, pasted.
# vm: udev=yes
load lib

setup() {
	standard_setup
	use native
}

as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups /usr/sbin/mdkeep "$@"; }

# paste_next [OPTION]...: runs the one next command in $output.
paste_next() {
	local next=${output#*Next: }
	refute_contains 'Next:' "$next"
	eval "${next%%$'\n'*} $*"
}

# assert_cause TEXT: any user is told the same. Leaves the status in $output.
assert_cause() {
	output=$(as_nobody status)
	assert_contains "$1"
	output=$(mdkeep status)
	assert_contains "$1"
}

@test "a disk that has come back is named, and one that never left is not advised" {
	new_array data 1 2 --size 4M --bitmap none
	sync_speed fast
	unplug 1
	fill /dev/md/data 1 1M
	replug 1
	settle
	assert_cause "Next:  mdkeep add data ${DISKS[1]}"
	paste_next --wait
	drop /dev/md/data "${DISKS[0]}"
	run -0 mdkeep status data
	assert_contains 'Next:  mdkeep add data NEW-DISK'
	verify /dev/md/data 1 1M
}

@test "an inactive array says why, and its next command starts it" {
	local disk
	mdadm_create /dev/md0 5 3 --size 4M
	fill /dev/md0 1 1M
	mdkeep stop md0
	unplug 1
	unplug 2
	ours -q -I "${DISKS[0]}"
	assert_cause 'Too few'
	replug 1
	ours -q -I "${DISKS[1]}"
	assert_cause 'waits for a member'
	mdkeep stop --all
	for disk in "${DISKS[@]:0:2}"; do
		superblock "$disk" resync_offset=0
		ours -q -I "$disk"
	done
	assert_cause 'not stopped cleanly'
	paste_next --yes
	verify /dev/md/0 1 1M
}

@test "members that are connected but not yet attached call for no force" {
	local disk
	new_array data 5 3 --size 4M
	fill /dev/md/data 1 1M
	for disk in "${DISKS[@]:0:2}"; do
		mdkeep stop --all
		udevadm trigger --settle "${DISKS[@]:0:3}"
		ours -q -I "${DISKS[0]}"
		ours -q -I "$disk"
		assert_cause $'Next:  mdkeep assemble data\n'
		assert_contains 'has the members that it needs'
	done
	paste_next
	assert_md /dev/md/data degraded 0
	verify /dev/md/data 1 1M
}

@test "a connected member that is out of date is not waited for" {
	new_array data 5 3 --size 4M
	drop /dev/md/data "${DISKS[2]}"
	fill /dev/md/data 1 1M
	mdkeep stop data
	unplug 1
	udevadm trigger --settle "${DISKS[0]}" "${DISKS[2]}"
	ours -q -I "${DISKS[0]}"
	run -0 mdkeep status data --json
	assert_json '.arrays[0].faults[0].code' stale-members
	assert_json '.arrays[0].command' 'mdkeep assemble data --force'
}

@test "the next command of a failed array that is mounted gets it running" {
	new_array data 5 3 --size 4M
	mkfs.ext2 -q /dev/md/data
	mkdir mnt
	mount -o ro /dev/md/data mnt
	before=$(checksum_range /dev/md/data 4M)
	drop /dev/md/data "${DISKS[0]}"
	md_set /dev/md/data "dev-${DISKS[1]##*/}/state" faulty 2>/dev/null || true
	run -0 mdkeep status data
	assert_contains 'data: failed'
	paste_next --yes
	assert_equal "$(checksum_range /dev/md/data 4M)" "$before"
}
