# Rescue: the commonest disasters. full/rescue.bats has the rest.
# vm: disks=5x32M
load lib
use rescue

@test "of two dropouts, the later is taken back, and only a commit writes" {
	stage 5 4 --chunk 64
	drop md0 "${DISKS[0]}"
	write_files /dev/md0 2
	kill_member "${DISKS[2]}"
	refused in-use rescue data --try
	stop_md0
	run -3 mdkeep assemble data
	assert_contains 'mdkeep rescue'
	run -0 mdkeep rescue data
	assert_contains "${DISKS[0]} (serial DISK0) left slot 0"
	assert_contains "missing ${DISKS[1]} ${DISKS[2]} ${DISKS[3]}"
	try_first forced '1 2' data --fsck
	assert_json '.trial.fsck.status' 0
	write_files /dev/md/rescue 3
	run -3 mdkeep rescue --commit
	commit_trial 1 2
	assert_health data degraded 0
}

@test "too few members is hopeless, and abort ends a trial" {
	stage 5 4 --chunk 64
	stop_md0
	run -4 mdkeep rescue "${DISKS[@]:0:2}" --json
	assert_json '.arrays[0].outlook' hopeless
	refused hopeless rescue "${DISKS[@]:0:2}" --try
	run -0 mdkeep rescue "${DISKS[@]:0:3}" --try
	run -0 mdkeep rescue --abort
	assert_no_array
	refute test -e /sys/block/dm-0
	run -0 mdkeep assemble data
}

@test "with no superblock left, the geometry is inferred, and committed only after a trial" {
	local disk shuffled=("${DISKS[2]}" "${DISKS[0]}" "${DISKS[3]}" "${DISKS[1]}")
	stage 5 4 --chunk 128 --layout right-asymmetric
	stop_md0
	for disk in "${shuffled[@]}"; do
		superblock "$disk" erase
	done
	refused needs-choice rescue "${shuffled[@]}" --commit
	try_first inferred 1 "${shuffled[@]}"
	assert_json '.arrays[0].plans[0].confidence' high
	assert_json '.arrays[0].plans[0].layout' right-asymmetric
	commit_trial 1
}
