# Replacements that are given up, fail, or end on a bad disk.
load lib

A=/dev/md/data

setup() {
	standard_setup
	use native
}

state_of() { md_get $A "dev-${1##*/}/state"; }

is_attached() { grep -q " ${1##*/}\[" /proc/mdstat; }

# A mirror whose second disk is being copied, slowly, to the given one.
begin_copy() {
	new_array data 1 2 --size 8M
	fill $A 1 2M
	sync_speed 100
	mdkeep replace data "${DISKS[1]}" "$1"
}

# Only the old disk is left to answer.
assert_old_disk_is_whole() {
	drop $A "${DISKS[0]}"
	assert_matches '^in_sync$' "$(state_of "${DISKS[1]}")"
	verify $A 1 2M
}

@test "a replacement is given up, and a later spare stays a spare" {
	begin_copy "${DISKS[2]}"
	run -2 mdkeep replace data "${DISKS[1]}" "${DISKS[2]}" --cancel
	run -2 mdkeep replace data "${DISKS[1]}"
	run -5 mdkeep replace data "${DISKS[1]}" "${DISKS[3]}"
	run -0 mdkeep replace data "${DISKS[0]}" --cancel
	run -0 mdkeep replace data --cancel --dry-run
	is_attached "${DISKS[2]}"
	run -0 mdkeep replace data DISK1 --cancel
	assert_contains 'data: ok'
	refute is_attached "${DISKS[2]}"
	mdkeep add data "${DISKS[3]}" --wait
	assert_equal "$(md_get $A "dev-${DISKS[3]##*/}/slot")" none
	assert_md $A sync_action idle
	assert_old_disk_is_whole
}

@test "a replacement whose new disk fails is a fault, and takes no spare" {
	begin_copy "${DISKS[2]}"
	mdkeep add data "${DISKS[3]}"
	drop $A "${DISKS[2]}"
	wait_idle $A
	assert_equal "$(md_get $A "dev-${DISKS[3]##*/}/slot")" none
	run -4 mdkeep wait data
	run -0 mdkeep status data
	refute_contains 'being replaced'
	assert_contains "Next:  mdkeep replace data ${DISKS[1]} NEW-DISK"
	run -0 mdkeep replace data --cancel
	assert_contains 'data: ok'
	assert_old_disk_is_whole
}

@test "a copy to a disk that cannot be written ends with the old disk in place" {
	local new
	faulty_disk new "${DISKS[2]}"
	new_array data 1 2 --size 8M
	fill $A 1 2M
	set_faults "$new" "all:$(($(md_get $A "dev-${DISKS[0]##*/}/offset") + 1024))+256"
	sync_speed 1000
	run -4 mdkeep replace data "${DISKS[1]}" "$new" --wait --yes
	assert_contains "Next:  mdkeep replace data ${DISKS[1]} NEW-DISK"
	assert_old_disk_is_whole
}

@test "an old disk is kept, and comes back, if the copy has ended with less than it has" {
	local new
	faulty_disk new "${DISKS[2]}"
	new_array data 1 2 --size 8M
	fill $A 1 2M
	set_faults "$new" "all:$(($(md_get $A "dev-${DISKS[0]##*/}/offset") + 1024))+256"
	sync_speed fast
	mdkeep replace data "${DISKS[1]}" "$new" --yes
	wait_until md_is $A "dev-${DISKS[1]##*/}/slot" none
	run -0 mdkeep status data
	assert_matches "Next:  mdkeep replace data /dev/dm-[0-9]+ ${DISKS[1]}"
	run -4 mdkeep replace data "${DISKS[1]}" "$new" --wait --yes
	assert_contains 'comes back'
	assert_old_disk_is_whole
}
