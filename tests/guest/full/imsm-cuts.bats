# IMSM reshapes lose their power, with the writes that no flush had made safe. CUT_SEED picks other cuts.
# vm: disks=6x32M,2x256M mdadm=old,new
load ../lib
use volume_grow
use reshape_cuts

TEST_TIMEOUT=1200
SEED=${CUT_SEED:-1} CUTS=25
MIB=2048
MARK=/dev/dm-21 WRITTEN=/dev/dm-40 STILL=/dev/dm-41

teardown() {
	rig_forget
	standard_teardown
}

# sparse_rig COUNT: of a member's 12 MiB, the volume's six and the last two are stored.
sparse_rig() {
	local i table
	STORE=${DISKS[6]} LOG=${DISKS[7]} REAL_DISKS=("${DISKS[@]}") DISKS=()
	RIG_SECTORS=$((($1 * 8 + 1) * MIB))
	modprobe -a dm_mod dm_log_writes dm_zero
	dmsetup create --concise "rig,,20,,0 $RIG_SECTORS linear $STORE 0"
	table="mark,,21,,0 $MIB linear /dev/dm-20 $((RIG_SECTORS - MIB))"
	for ((i = 0; i < $1; i++)); do
		table+=";member$i,,$((30 + i)),,0 $((6 * MIB)) linear /dev/dm-20 $((i * 8 * MIB)),$((6 * MIB)) $((4 * MIB)) zero"
		table+=",$((10 * MIB)) $((2 * MIB)) linear /dev/dm-20 $(((i * 8 + 6) * MIB))"
		DISKS+=("/dev/dm-$((30 + i))")
	done
	dmsetup create --concise "$table"
}

# Deals the volume's old space out in 16 turns: 4 MiB in all to WRITTEN, and the rest to STILL.
open_views() {
	local i turn=$((OLD_MIB * MIB / 16)) written='written,,40,' still='still,,41,'
	VOL=$(volume_node)
	for ((i = 0; i < 16; i++)); do
		written+=",$((i * 512)) 512 linear $VOL $((i * turn))"
		still+=",$((i * (turn - 512))) $((turn - 512)) linear $VOL $((i * turn + 512))"
	done
	dmsetup create --concise "$written;$still"
}

close_views() {
	dmsetup remove written still
}

# assert_data: all but the one batch that was in flight.
assert_data() {
	verify $STILL 7 "$((OLD_MIB - 4))M" && batches marked $WRITTEN "$SEED" $MARK 4096 >/dev/null
}

has_ended() {
	[[ ! $(pgrep -f 'mdkeep grow|^mdadm ') ]] && no_migration
}

# record_reshape TOOL LEVEL COUNT SPARES OPTION...: with mdkeep, writes go on meanwhile.
record_reshape() {
	local target=/dev/md/vol
	[[ $5 != --raid-devices ]] || target=/dev/md/box
	sparse_rig $(($3 + $4))
	echo 1 >/sys/kernel/rcu_expedited
	sync_speed fast
	MAKER=$1 SIZE=6M small_volume "$2" "$3" "$4"
	OLD_MIB=${FILLED%M}
	open_views
	fill $STILL 7 "$((OLD_MIB - 4))M"
	batches old $WRITTEN "$SEED"
	close_views
	stop_containers "$1"
	dd if="$STORE" of=base bs=1M count=$((RIG_SECTORS / MIB)) iflag=direct status=none
	rig_load log-writes "$STORE" "$LOG"
	start_container "$1" "${DISKS[@]}"
	open_views
	[[ $target == /dev/md/box ]] || target=$VOL
	md_set "$VOL" array_state clean 2>/dev/null || true
	[[ $1 == mdadm ]] || sync_speed 1500
	"$1" --grow "$target" "${@:5}" 3>&-
	while [[ $1 == ours ]] && md_get "$VOL" reshape_position | grep -qv none; do
		batches next $WRITTEN "$SEED" $MARK 3
	done
	wait_until -t 60 has_ended
	sync_speed fast
	assert_data
	close_views
	stop_containers "$1"
	rig_load linear "$STORE" 0
}

# cut_and_resume MAKER COUNT OLD_SHAPE NEW_SHAPE: the other tool resumes every second of our reshapes.
cut_and_resume() {
	local point tool is_midway examined turn=0 midway=0 saved=0 by_mdadm=0
	for point in $(replay "$LOG" anywhere $((SEED * 1000 + BATS_TEST_NUMBER)) "$2"); do
		echo "cut $((++turn)) before entry $point, CUT_SEED=$SEED"
		# mdadm does not flush, so its reshapes survive only in order.
		replay "$LOG" cut "$point" "$([[ $1 == ours ]] && ((turn % 3)) && echo "$point" || echo 0)" base "$STORE"
		examined=$(mdadm --examine "${DISKS[@]}" 2>&1) || true
		grep -E 'Status|Current Unit' <<<"$examined" || true
		tool=ours is_midway=0
		if (($(grep -c 'general migration' <<<"$examined") == ${#DISKS[@]})); then
			midway=$((midway + 1)) is_midway=1
			[[ $examined != *'Contains Data'* ]] || saved=$((saved + 1))
			[[ $1 != ours ]] || ((midway % 2)) || tool=mdadm by_mdadm=$((by_mdadm + 1))
		fi
		echo "resumed by $tool"
		start_container $tool "${DISKS[@]}" 3>&-
		open_views
		# mdadm suspends writes while a stripe is partly moved, and hangs if that stripe is being read.
		[[ $tool == mdadm ]] || assert_data
		wait_until -t 60 has_ended
		if ((is_midway)) || ! assert_volume "$3" &>/dev/null; then assert_volume "$4"; fi
		assert_data
		# mdadm forgets the resync that a reshaping volume owes after a crash.
		[[ $tool == mdadm ]] || assert_parity_holds
		close_views
		stop_containers ours
	done
	echo "# $turn cuts: $midway in mid-reshape, $saved with a unit in the copy area, $by_mdadm resumed by mdadm" >&3
	((turn == $2 && midway >= $2 / 2))
}

@test "ours: a RAID5 gets a disk" {
	record_reshape ours 5 3 1 --raid-devices 4
	cut_and_resume ours "$CUTS" 'raid5 3 128 12' 'raid5 4 128 18'
}

@test "ours: a RAID0 of three gets a disk, and stops between stripes" {
	record_reshape ours 0 3 1 --raid-devices 4
	cut_and_resume ours "$CUTS" 'raid0 3 128 18' 'raid0 4 128 24'
}

@test "ours: a RAID5 gets a new chunk" {
	record_reshape ours 5 3 0 --chunk 32
	cut_and_resume ours "$CUTS" 'raid5 3 128 12' 'raid5 3 32 12'
}

@test "ours: a RAID0 becomes a RAID5" {
	record_reshape ours 0 2 1 --level 5 --layout left-asymmetric
	cut_and_resume ours "$CUTS" 'raid0 2 128 12' 'raid5 3 128 12'
}

@test "mdadm's: a RAID5 gets a disk" {
	record_reshape mdadm 5 3 1 --raid-devices 4
	cut_and_resume mdadm 6 'raid5 3 128 12' 'raid5 4 128 18'
}

@test "mdadm's: a RAID0 of three gets a disk" {
	record_reshape mdadm 0 3 1 --raid-devices 4
	cut_and_resume mdadm 6 'raid0 3 128 18' 'raid0 4 128 24'
}

@test "mdadm's: a RAID5 gets a new chunk" {
	record_reshape mdadm 5 3 0 --chunk 32
	cut_and_resume mdadm 6 'raid5 3 128 12' 'raid5 3 32 12'
}

@test "mdadm's: a RAID0 becomes a RAID5" {
	record_reshape mdadm 0 2 1 --level 5 --layout left-asymmetric
	cut_and_resume mdadm 6 'raid0 2 128 12' 'raid5 3 128 12'
}
