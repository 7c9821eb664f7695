# Rescue: which data is newest, dirty logs, and guesses.
# vm: disks=5x32M
load ../lib
use rescue

# crash_with_stale FILESYSTEM LEVEL COUNT: md0 on MEMBERS, of which the last misses the files of seed 2 while the
# event count stands still. The filesystem is left with a dirty log, and the array stopped. With KEEPS_COPY set,
# the superblocks that create has saved stay, and know nothing of the failure.
crash_with_stale() {
	local disk index
	MEMBERS=()
	for ((index = 0; index < $3; index++)); do
		loop_disk disk 320M
		MEMBERS+=("$disk")
	done
	mdkeep create md0 --level "$2" --consistency bitmap --assume-clean --yes "${@:4}" "${MEMBERS[@]}" >/dev/null
	"mkfs.$1" -q /dev/md0 2>/dev/null
	write_files /dev/md0 1
	mount /dev/md0 /mnt
	md_set md0 safe_mode_delay 0
	md_set md0 "dev-${disk##*/}/state" faulty
	files fill /mnt 2 3
	xfs_io -x -c 'shutdown -f' /mnt
	umount /mnt
	stop_md0
	rm -r /var/lib/mdkeep/undo
	[[ ${KEEPS_COPY:-} ]] || rm -r /var/lib/mdkeep/metadata
}

# newest_first CODE: the first plan has all the files and a filesystem without faults.
newest_first() {
	run -0 mdkeep rescue "${MEMBERS[@]}" --try --fsck --json
	assert_json '.arrays[0].plans[0].code' "$1"
	assert_json '.trial.fsck.status' 0
	assert_files /dev/md/rescue 1 2
}

# stale_stays_out: the last member is not in the array after the trial is committed, nor after the next assembly.
stale_stays_out() {
	commit_trial 1 2
	mdkeep stop --all
	mdkeep assemble md0 "${MEMBERS[@]}" --degraded --yes
	assert_md /dev/md0 degraded 1
	refute test -e "/sys/block/md0/md/dev-${MEMBERS[-1]##*/}"
	assert_files /dev/md0 1 2
}

@test "XFS: a member without its superblock goes before a stale one with nearly its events" {
	crash_with_stale xfs 5 3 --chunk 64K
	superblock "${MEMBERS[1]}" erase
	newest_first placed
	assert_contains '"older"' "$(json '.arrays[0].plans[1].risks')"
}

@test "ext4: a member without its superblock goes before a stale one with nearly its events" {
	crash_with_stale ext4 5 3 --chunk 64K
	superblock "${MEMBERS[1]}" erase
	newest_first placed
	assert_contains '"older"' "$(json '.arrays[0].plans[1].risks')"
}

@test "ext4: a stale leg that would assemble goes after the leg that lost its superblock" {
	crash_with_stale ext4 1 2
	superblock "${MEMBERS[0]}" erase
	refused needs-choice rescue "${MEMBERS[@]}" --commit
	newest_first placed
	commit_trial 1 2
}

@test "XFS: a stale leg that would assemble goes after the leg that lost its superblock" {
	crash_with_stale xfs 1 2
	superblock "${MEMBERS[0]}" erase
	newest_first placed
}

@test "with no superblock left, the stale member is found and left out" {
	local disk
	crash_with_stale ext4 5 3 --chunk 64K
	for disk in "${MEMBERS[@]}"; do
		superblock "$disk" erase
	done
	newest_first inferred
	assert_json '.arrays[0].plans[0].order[2]' missing
}

@test "a saved copy from before a failure does not bring the stale member back" {
	local disk
	KEEPS_COPY=1 crash_with_stale ext4 5 3 --chunk 64K
	superblock "${MEMBERS[1]}" erase
	newest_first restored
	stale_stays_out
	reset_guest
	for disk in 0 1; do
		KEEPS_COPY=1 crash_with_stale ext4 1 2
		superblock "${MEMBERS[0]}" erase
		((disk == 0)) || superblock "${MEMBERS[1]}" erase
		newest_first restored
		stale_stays_out
		reset_guest
	done
	KEEPS_COPY=1 crash_with_stale ext4 5 3 --chunk 64K
	for disk in "${MEMBERS[@]}"; do
		superblock "$disk" erase
	done
	newest_first restored
	stale_stays_out
}

@test "a stale leg without its superblock does not displace the current one" {
	crash_with_stale ext4 1 2
	superblock "${MEMBERS[1]}" erase
	newest_first assemble
}

@test "of a split, the side with the later files goes before the one with more events" {
	stage 1 2
	stop_md0
	mdadm --assemble --quiet --run /dev/md0 "${DISKS[0]}"
	write_files /dev/md0 2
	stop_md0
	superblock "${DISKS[0]}" events+=1000
	sleep 1.1
	mdadm --assemble --quiet --run /dev/md0 "${DISKS[1]}"
	write_files /dev/md0 3
	stop_md0
	try_first split '1 3' data
}

@test "a real fault is still found after the log is replayed" {
	stage 5 3 --chunk 64
	debugfs -w -R 'clri <12>' /dev/md0
	stop_md0
	run -4 mdkeep rescue data --try --fsck
	assert_contains 'e2fsck found faults'
}

# An array whose filesystem leaves the order of its disks in doubt, with the right plan first.
stage_doubt() {
	MEMBERS=("${DISKS[@]:0:4}")
	new_array data 5 4 --chunk 512K
	mkfs.ext4 -q -b 4096 /dev/md/data
	mount /dev/md/data /mnt
	: >/mnt/file
	fill /mnt/file 1 3M
	umount /mnt
	mdkeep stop data
	mdadm --zero-superblock "${MEMBERS[@]}"
	rm -r /var/lib/mdkeep/*
	run -0 mdkeep rescue "${MEMBERS[@]}"
	assert_contains 'Plan 2'
	FIRST_REPORT=$(grep -E 'Plan|Slots' <<<"$output")
}

@test "after a guess is undone, the same choice is offered again, whatever the monitor copied" {
	stage_doubt
	mdkeep rescue "${MEMBERS[@]}" --commit --plan 2 --yes
	mdkeep monitor --once
	mdkeep stop --all
	mdkeep undo --yes
	run -0 mdkeep rescue "${MEMBERS[@]}"
	assert_equal "$(grep -E 'Plan|Slots' <<<"$output")" "$FIRST_REPORT"
	refused needs-choice rescue "${MEMBERS[@]}" --commit
}

# The saved guess is one plan among the others, and none is committed unasked.
assert_still_a_guess() {
	refused needs-choice rescue "${MEMBERS[@]}" --commit
	run -0 mdkeep rescue "${MEMBERS[@]}"
	assert_contains 'came from a guess'
	assert_contains 'as the data suggests'
	run -0 mdkeep rescue "${MEMBERS[@]}" --json
	refute_contains '"certain"'
}

@test "a committed guess stays one on the disks, in the undo log and in the monitor's copy" {
	stage_doubt
	mdkeep rescue "${MEMBERS[@]}" --commit --plan 2 --yes
	mdkeep monitor --once
	mdkeep stop --all
	run -0 mdkeep rescue "${MEMBERS[@]}"
	assert_contains 'An earlier rescue guessed'
	mdkeep wipe "${MEMBERS[@]}" --yes
	mv /var/lib/mdkeep/metadata copies
	assert_still_a_guess
	rm -r /var/lib/mdkeep/undo
	mv copies /var/lib/mdkeep/metadata
	assert_still_a_guess
}

@test "a create that was undone is not offered as the way back" {
	stage 5 4 --chunk 64
	stop_md0
	mdadm --zero-superblock "${DISKS[@]:0:4}"
	ours --create /dev/md0 --quiet --run --assume-clean --readonly --level 5 -n 4 "${DISKS[@]:1:3}" "${DISKS[0]}"
	stop_md0
	mdkeep undo --yes
	run -0 mdkeep rescue "${DISKS[@]:0:4}" --json
	refute_contains '"restored"'
}

@test "a restore that was undone can be made again" {
	stage 5 3 --chunk 64
	stop_md0
	mdkeep wipe "${DISKS[@]:0:3}" --yes
	mdkeep rescue data --commit --yes
	mdkeep stop --all
	mdkeep undo --yes
	run -0 mdkeep rescue data --commit --yes
	assert_files /dev/md/data 1
}
