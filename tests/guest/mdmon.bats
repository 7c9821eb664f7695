# The metadata monitor of firmware RAID. tests/guest/full/mdmon*.bats have its faults and power cuts.
# vm: disks=3x64M
load lib
use mdmon

@test "it takes over from mdadm's, records writes and a failure, rebuilds, and ends with the last volume" {
	mirror mdadm imsm 3
	run -3 mdkeep mdmon box
	assert_contains 'has a metadata monitor already'
	mdkeep mdmon --takeover box
	is_ours
	go_clean
	fill "$VOLUME" 2 1M
	is_dirty_on "${DISKS[1]}"
	fail_member "${DISKS[1]}"
	wait_until has_member "${DISKS[2]}"
	stop_containers mdadm
	is_clean_on "${DISKS[2]}"
	verify "${DISKS[2]}" 2 1M
}

@test "wrong usage starts nothing" {
	run -2 mdkeep mdmon
	run -2 mdkeep mdmon --all md0
	run -2 mdkeep mdmon --nonsense md0
	run -3 mdkeep mdmon "${DISKS[0]}"
	assert_contains 'is no IMSM or DDF container'
	mdkeep mdmon --all
	no_metadata_monitor
}
