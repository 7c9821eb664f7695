# Power cuts of a RAID5 under writes, each followed by the loss of a disk. CUT_SEED picks other cuts.
# vm: disks=8x4M,2x256M
load ../lib
use native
use reshape_cuts

TEST_TIMEOUT=900
MEMBER_SECTORS=16384 MEMBER_COUNT=4
RIG_SECTORS=$((MEMBER_COUNT * MEMBER_SECTORS + STATE_SECTORS))
SEED=${CUT_SEED:-1}

teardown() {
	rig_forget
	standard_teardown
}

record_writes() {
	rig_create
	sync_speed fast
	mdkeep create md0 --level 5 --wait "$@" "${DISKS[@]}" >/dev/null
	batches old /dev/md0 "$SEED"
	record batches new /dev/md0 "$SEED"
}

# cut_and_lose TURN ENTRY [OPTION]...: a disk is absent at the boot, or fails just after it.
cut_and_lose() {
	local lost=$(($1 / 2 % MEMBER_COUNT)) present=("${DISKS[@]}")
	echo "cut $1 before entry $2, CUT_SEED=$SEED"
	power_returns "$2" $(($1 % 3 ? $2 : 0))
	(($1 % 2 == 0)) || unset 'present[lost]'
	mdkeep assemble md0 "${present[@]}" --degraded "${@:3}" >assembly 2>&1 || fail "$(<assembly)"
	(($1 % 2)) || drop md0 "${DISKS[lost]}"
	assert_md md0 degraded 1
}

@test "with the defaults, 100 cuts leave no wrong byte outside the writes in flight, and need no --force" {
	local turn=0 point place
	local -A places=()
	record_writes
	for point in $(replay "$LOG" points "$SEED" 100); do
		cut_and_lose $((++turn)) "$point"
		assert_md md0 consistency_policy ppl
		place=$(batches check /dev/md0 "$SEED")
		places[$place]=1
		((turn % 5)) || assert_json '.arrays[0].data' intact "$(mdkeep status md0 --json)"
		power_off
	done
	echo "# $turn cuts, in ${#places[@]} different batches" >&3
	((turn == 100 && ${#places[@]} >= 15))
}

@test "with a bitmap, the same cuts leave wrong data, and status never calls it intact" {
	local turn=0 wrong=0 point
	record_writes --consistency bitmap
	sync_speed 1
	for point in $(replay "$LOG" points "$SEED" 30); do
		cut_and_lose $((++turn)) "$point" --force --yes
		if ! batches check /dev/md0 "$SEED"; then
			wrong=$((wrong + 1))
			assert_json '.arrays[0].data' doubtful "$(mdkeep status md0 --json)"
		fi
		power_off
	done
	echo "# $wrong of $turn cuts left wrong data" >&3
	((wrong > 0))
}
