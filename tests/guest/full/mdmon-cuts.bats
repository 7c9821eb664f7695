# Firmware RAID volumes lose their power, or their metadata monitor, during writes, a failure and a rebuild.
# CUT_SEED picks other cuts.
# vm: disks=4x64M,1x256M
load ../lib
use mdmon
use reshape_cuts

TEST_TIMEOUT=1200
SEED=${CUT_SEED:-1}
# Of a member's 37 MiB, only those that a format uses are stored: the first six, the 22nd and the last.
MIB=2048
STORED_SECTORS=$((8 * MIB))
MARK=/dev/dm-21

teardown() {
	rig_forget
	standard_teardown
}

# sparse_rig COUNT
sparse_rig() {
	local i at table
	STORE=${DISKS[0]} LOG=${DISKS[4]} REAL_DISKS=("${DISKS[@]}") DISKS=()
	RIG_SECTORS=$(($1 * STORED_SECTORS + MIB))
	modprobe -a dm_mod dm_log_writes dm_zero
	dmsetup create --concise "rig,,20,,0 $RIG_SECTORS linear $STORE 0"
	table="mark,,21,,0 $MIB linear /dev/dm-20 $((RIG_SECTORS - MIB))"
	for ((i = 0; i < $1; i++)); do
		at=$((i * STORED_SECTORS))
		table+=";member$i,,$((30 + i)),,0 $((6 * MIB)) linear /dev/dm-20 $at,$((6 * MIB)) $((15 * MIB)) zero"
		table+=",$((21 * MIB)) $MIB linear /dev/dm-20 $((at + 6 * MIB)),$((22 * MIB)) $((14 * MIB)) zero"
		table+=",$((36 * MIB)) $MIB linear /dev/dm-20 $((at + 7 * MIB))"
		DISKS+=("/dev/dm-$((30 + i))")
	done
	dmsetup create --concise "$table"
}

# volume_at_rest FORMAT LEVEL COUNT MIB_OF_EACH [OPTION]...: 4 MiB of old contents and a spare, stopped, and in ./base.
volume_at_rest() {
	sparse_rig $(($3 + 1))
	sync_speed fast
	echo 1 >/sys/kernel/rcu_expedited
	new_container ours "$1" $(($3 + 1))
	ours --create /dev/md/data --quiet --run --level "$2" --raid-devices "$3" --size "$4M" "${@:5}" "${DISKS[@]:0:$3}"
	find_nodes
	wait_synced "$VOLUME"
	batches old "$VOLUME" "$SEED"
	stop_containers ours
	dd if="$STORE" of=base bs=1M count=$((RIG_SECTORS / MIB)) iflag=direct status=none
}

next() { batches next "$VOLUME" "$SEED" "$MARK" "$1"; }

rebuilt_up_to() {
	[[ $(md_get "$VOLUME" sync_completed) =~ ^[0-9]+ ]] && ((BASH_REMATCH[0] >= $1))
}

# The volume goes clean between many of the batches.
write_fail_and_rebuild() {
	local limit writer
	start_container ours "${DISKS[@]}"
	find_nodes
	md_set "$VOLUME" safe_mode_delay 0.010
	next 8
	md_set "$VOLUME" sync_max 0
	next 6 3>&- &
	writer=$!
	fail_member "${DISKS[0]}"
	wait "$writer"
	for limit in 1024 2048 3072; do
		md_set "$VOLUME" sync_max $limit
		next 6
		wait_until -t 20 rebuilt_up_to $limit
	done
	md_set "$VOLUME" sync_max max
	next 3
	wait_synced "$VOLUME"
	next 100
	stop_containers ours
}

# survives_power_cuts COUNT STRIPE_BYTES FORMAT LEVEL DISKS MIB_OF_EACH [OPTION]...: the disk that failed is always
# back, and calls itself healthy. Within the stripes in flight, a volume without a PPL may be wrong.
survives_power_cuts() {
	local point place turn=0 is_forced forced=0 degraded=0
	local -A places=()
	volume_at_rest "${@:3}"
	rig_load log-writes "$STORE" "$LOG"
	write_fail_and_rebuild
	rig_load linear "$STORE" 0
	for point in $(replay "$LOG" anywhere $((SEED * 1000 + BATS_TEST_NUMBER)) "$1"); do
		echo "cut $((++turn)) before entry $point, CUT_SEED=$SEED"
		replay "$LOG" cut "$point" $((turn % 3 ? point : 0)) base "$STORE"
		is_forced=0
		ours --assemble /dev/md/box "${DISKS[@]}" >assembly 2>&1 || true
		volume_node >/dev/null || ours --incremental --run /dev/md/box >>assembly 2>&1 || true
		if ! volume_node >/dev/null; then
			assert_contains 'not stopped cleanly' "$(<assembly)"
			[[ $(<assembly) =~ mdkeep\ assemble\ [^\ ]+\ --force ]]
			is_forced=1 forced=$((forced + 1))
			${BASH_REMATCH[0]} --yes >assembly 2>&1 || fail "$(<assembly)"
		fi
		find_nodes
		place=$(batches marked "$VOLUME" "$SEED" "$MARK" "$2")
		places[$place]=1
		# An IMSM spare that had only just been taken in is a spare no longer.
		[[ -e /sys/block/${CONTAINER##*/}/md/dev-${DISKS[-1]##*/} ]] ||
			mdkeep add "$CONTAINER" "${DISKS[-1]}" --wipe --yes >/dev/null
		wait_until -t 30 md_is "$VOLUME" degraded 0
		wait_synced "$VOLUME"
		! has_member "${DISKS[-1]}" || degraded=$((degraded + 1))
		((is_forced)) || assert_consistent "$VOLUME"
		batches marked "$VOLUME" "$SEED" "$MARK" "$2" >/dev/null
		ours --stop --scan --quiet
	done
	echo "# $turn cuts in ${#places[@]} different batches: $degraded after the failure, $forced needed --force" >&3
	((turn == $1 && ${#places[@]} >= $1 / 4 && degraded > 0 && degraded < turn))
}

@test "power cuts: imsm raid1" { survives_power_cuts 30 4096 imsm 1 2 4; }
@test "power cuts: imsm raid10" { survives_power_cuts 20 4096 imsm 10 4 2 --chunk 16; }
@test "power cuts: imsm raid5" { survives_power_cuts 25 32768 imsm 5 3 2 --chunk 16; }
@test "power cuts: imsm raid5 with a PPL" { survives_power_cuts 25 4096 imsm 5 3 2 --chunk 16 --consistency-policy ppl; }
@test "power cuts: ddf raid1" { survives_power_cuts 30 4096 ddf 1 2 4; }
@test "power cuts: ddf raid10" { survives_power_cuts 20 4096 ddf 10 4 2 --chunk 16; }
@test "power cuts: ddf raid5" { survives_power_cuts 25 32768 ddf 5 3 2 --chunk 16; }
@test "power cuts: ddf raid6" { survives_power_cuts 25 32768 ddf 6 4 2 --chunk 16; }

# Runs a monitor that dies at that write, and then another.
doomed_monitor() {
	CUT_AT=$1 CUT_WITH=kill CUT_LOG=$PWD/cut LD_PRELOAD=/job/bin/cut.so ./mdmon --foreground "$CONTAINER" ||
		./mdmon --foreground "$CONTAINER"
}

# survives_kills FORMAT FIRST [LAST]: of the monitor's writes. In the end the former spare must have all the data.
survives_kills() {
	local at=$2 monitor
	ln -s "$(type -P mdkeep)" mdmon
	volume_at_rest "$1" 1 2 4
	for (( ; at <= ${3:-1000}; at++)); do
		echo "killed at write $at"
		dd if=base of="$STORE" bs=1M oflag=direct status=none
		MDADM_NO_MDMON=1 start_container ours "${DISKS[@]}"
		find_nodes
		doomed_monitor "$at" 2>/dev/null 3>&- &
		monitor=$!
		wait_until md_is "$VOLUME" array_state read-auto
		next 1
		fail_member "${DISKS[0]}"
		next 1
		wait_until has_member "${DISKS[2]}"
		wait_until lacks_member "${DISKS[0]}"
		wait_until md_set "$VOLUME" array_state clean 2>/dev/null
		wait_until is_whole_on "${DISKS[2]}"
		ours --stop --scan --quiet
		wait "$monitor"
		is_whole_on "${DISKS[1]}"
		assert_equal "$(batches marked "${DISKS[2]}" "$SEED" "$MARK" 4096)" 2
		[[ -s cut ]] || break
	done
	echo "# killed at writes $2 to $((at - 1))" >&3
	((at > $2))
}

is_whole_on() {
	on_record "$1" 'Migrate State : idle.*Map State : normal.*Dirty State : clean|Optimal, Consistent'
}

@test "kills: imsm" { survives_kills imsm 1; }
@test "kills: ddf" { survives_kills ddf 1; }
