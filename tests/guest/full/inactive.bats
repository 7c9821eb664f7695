# Each cause of an inactive array is named, and its next command works.
load ../lib

A=/dev/md/data

setup() {
	standard_setup
	use native
}

# hold DISK...: in an inactive md0, as a tool that gave up half-way leaves them.
hold() {
	local disk
	echo md0 >/sys/module/md_mod/parameters/new_array
	md_set md0 metadata_version 1.2
	for disk; do
		md_set md0 new_dev "$(<"/sys/class/block/${disk##*/}/dev")"
	done
}

# assert_cause CODE: leaves the next command in NEXT.
assert_cause() {
	run -0 mdkeep status md0 --json
	assert_json '.arrays[0].faults[0].code' "$1"
	NEXT=$(json '.arrays[0].command')
}

@test "an array that was merely not started" {
	new_array data 5 3 --size 4M
	fill $A 1 2M
	mdkeep stop data
	hold "${DISKS[@]:0:3}"
	assert_cause not-started
	$NEXT
	verify /dev/md0 1 2M
}

@test "an array with stale members" {
	new_array data 5 3 --size 4M
	fill $A 1 2M
	mdkeep stop data
	superblock "${DISKS[0]}" events=100
	hold "${DISKS[@]:0:3}"
	assert_cause stale-members
	$NEXT --yes
	verify /dev/md0 1 2M
}

@test "an array in the middle of a reshape" {
	new_array data 5 3 --size 8M --chunk 64K
	fill $A 1 2M
	sync_speed 200
	mdkeep grow data --add "${DISKS[3]}" --yes
	mdkeep stop data
	hold "${DISKS[@]:0:4}"
	assert_cause reshape-interrupted
	sync_speed fast
	$NEXT
	mdkeep wait md0
	verify /dev/md0 1 2M
}
