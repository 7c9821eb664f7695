# Many power cuts in one boot. The members and /var/lib/mdkeep lie on one dm-log-writes device while a grow
# runs. Each cut is then the log played back to some entry, onto the disks as they were before: writes that no
# flush had yet made safe are lost, all of them or a random half. It needs two disks of 256M after eight others.
use grow

MEMBER_SECTORS=6144 MEMBER_COUNT=6 STATE_SECTORS=16384
RIG_SECTORS=$((MEMBER_COUNT * MEMBER_SECTORS + STATE_SECTORS))

rig_create() {
	local i table
	STORE=${DISKS[8]} LOG=${DISKS[9]} REAL_DISKS=("${DISKS[@]}")
	table="rig,,20,,0 $RIG_SECTORS linear $STORE 0"
	modprobe -a dm_mod dm_log_writes
	dmsetup create --concise "$table"
	table="state,,21,,0 $STATE_SECTORS linear /dev/dm-20 $((MEMBER_COUNT * MEMBER_SECTORS))"
	DISKS=()
	for ((i = 0; i < MEMBER_COUNT; i++)); do
		table+=";member$i,,$((30 + i)),,0 $MEMBER_SECTORS linear /dev/dm-20 $((i * MEMBER_SECTORS))"
		DISKS+=("/dev/dm-$((30 + i))")
	done
	dmsetup create --concise "$table"
	mkfs.ext4 -q -E nodiscard /dev/dm-21
	mkdir -p /var/lib/mdkeep
}

rig_forget() {
	[[ ! ${STORE:-} ]] || DISKS=("${REAL_DISKS[@]}")
}

rig_load() {
	dmsetup reload rig --table "0 $RIG_SECTORS $*"
	dmsetup resume --nolockfs rig
}

# record COMMAND...: logs all that it writes. md0 exists, and holds seed 3 in its first FILLED bytes.
record() {
	ARRAY_UUID=$(json '.arrays[0].uuid' "$(mdkeep status md0 --json)")
	wait_until file_is /sys/block/md0/md/array_state clean
	log_writes "$@"
}

assemble_and() {
	mdkeep assemble md0 "${DISKS[@]}" >/dev/null 2>&1
	"$@"
}

# The same for an md0 that is stopped.
record_from_rest() {
	log_writes assemble_and "$@"
}

log_writes() {
	dd if="$STORE" of=base bs=1M count=$((RIG_SECTORS / 2048)) iflag=direct status=none
	rig_load log-writes "$STORE" "$LOG"
	mount /dev/dm-21 /var/lib/mdkeep
	"$@"
	umount /var/lib/mdkeep
	mdkeep stop --all >/dev/null
	rig_load linear "$STORE" 0
}

# power_returns ENTRY SEED
power_returns() {
	replay "$LOG" cut "$1" "$2" base "$STORE"
	mount /dev/dm-21 /var/lib/mdkeep
}

power_off() {
	[[ ! -e /sys/block/md0 ]] || mdkeep stop md0 >/dev/null
	umount /var/lib/mdkeep
	rm -rf /run/mdkeep
}

grow_while_writing() {
	churn /dev/md0 same >/dev/null 3>&- &
	local writer=$!
	mdkeep grow md0 "$@" --yes --wait --truncate --wipe >grown 2>&1 || fail "$(<grown)"
	kill "$writer"
	wait "$writer"
}

grow_alone() {
	mdkeep grow md0 "$@" --yes --wait --truncate --wipe >grown 2>&1 || fail "$(<grown)"
}

# A cut before the plan was stored, or a disk added, leaves the admin to give the command again.
recover_with_mdkeep() {
	local shape=$1
	mdkeep assemble md0 "${DISKS[@]}" --degraded --yes >assembly 2>&1 || fail "$(<assembly)" || return
	! file_contains assembly 'from the backup' || RESTORED=$((RESTORED + 1))
	! file_contains assembly 'but the kernel' || TORN=$((TORN + 1))
	verify /dev/md0 3 "$FILLED" || fail "$(<assembly)" || return
	mdkeep wait md0 >/dev/null 2>&1 || true
	shape_is "$shape" || mdkeep grow md0 "${@:2}" --yes --wait --truncate --wipe >assembly 2>&1 ||
		fail "$(<assembly)" || return
	assert_shape "$shape" && verify /dev/md0 3 "$FILLED"
}

recover_with_mdadm() {
	MDADM_NO_SYSTEMCTL=1 mdadm --assemble --run /dev/md0 --uuid "$ARRAY_UUID" "${DISKS[@]}" "$@" 3>&- &&
		wait_idle md0 && verify /dev/md0 3 "$FILLED"
}

# survives_cuts COUNT 'SMALL_ARRAY_ARGUMENTS' 'GROW_OPTIONS' SHAPE [MANNER]...: +N among the options adds member N.
# The manners: `writes` go on meanwhile; `mdadm` assembles after every other cut, where data was moving; the cuts
# follow each of the first and last COUNT writes of superblocks, the `ends`.
survives_cuts() {
	local word options=() point points turn=0 by_mdadm=0 seed=${CUT_SEED:-1} grower=grow_alone
	rig_create
	for word in $3; do
		if [[ $word == +* ]]; then options+=(--add "${DISKS[word]}"); else options+=("$word"); fi
	done
	# shellcheck disable=SC2086
	SIZE=2M OFFSET=512K small_array $2
	FILLED=4M RESTORED=0 TORN=0
	fill /dev/md0 3 "$FILLED"
	[[ " ${*:5} " != *' writes '* ]] || grower=grow_while_writing
	record "$grower" "${options[@]}"
	if [[ " ${*:5} " == *' ends '* ]]; then
		points=$(replay "$LOG" ends "$1" $((MEMBER_COUNT * MEMBER_SECTORS)))
	else
		points=$(replay "$LOG" points $((seed * 1000 + BATS_TEST_NUMBER)) "$1")
	fi
	for point in $points; do
		echo "cut $((++turn)) before entry $point, CUT_SEED=$seed"
		power_returns "$point" $((turn % 3 ? 0 : point))
		if [[ " ${*:5} " == *' mdadm '* ]] && ((turn % 2)) && all_are_moving; then
			by_mdadm=$((by_mdadm + 1))
			recover_with_mdadm --quiet
		else
			recover_with_mdkeep "$4" "${options[@]}"
		fi
		((turn % 4)) || assert_parity_agrees
		power_off
	done
	echo "# $turn cuts: $by_mdadm assembled by mdadm, $RESTORED restored from the backup, $TORN with the old shape on record" >&3
}

# In the few milliseconds in which a reshape starts or ends, the superblocks disagree, and only mdkeep fixes that.
all_are_moving() {
	local disk features
	for disk in "${DISKS[@]}"; do
		features=$(superblock "$disk" feature_map 2>/dev/null) || continue
		((features & 4)) || return
	done
}
