# Power cuts at seeded points of every kind of reshape. CUTS is the number for each; CUT_SEED picks others.
# vm: disks=8x12M,2x256M,1x320M
load ../lib
use reshape_cuts

TEST_TIMEOUT=600
CUTS=${CUTS:-8}

teardown() {
	rig_forget
	standard_teardown
}

@test "with room: a new chunk" {
	survives_cuts "$CUTS" '5 3' '--chunk 128K' '5 3 128' mdadm
}

@test "with room: a new layout, under writes" {
	survives_cuts "$CUTS" '6 4' '--layout rs' '6 4 64 3' writes
}

@test "with room: more disks" {
	survives_cuts "$CUTS" '5 3' '--devices 4 +3' '5 4' mdadm writes
}

@test "with room: fewer disks" {
	survives_cuts "$CUTS" '5 4' '--devices 3' '5 3' mdadm
}

@test "with room: raid5 to raid6" {
	survives_cuts "$CUTS" '5 3' '--level 6 --devices 4 +3' '6 4 64 2' mdadm
}

@test "with room: raid6 to raid5, under writes" {
	survives_cuts "$CUTS" '6 4' '--level 5' '5 3 64 2' writes
}

@test "with room: raid0 gains a disk" {
	survives_cuts "$CUTS" '0 2' '--level 0 --devices 3 +2' '0 3'
}

@test "with room: raid10 gains disks" {
	survives_cuts "$CUTS" '10 4' '--devices 6 +4 +5 --same-disk' '10 6' mdadm
}

@test "with room: raid10 changes its chunk" {
	survives_cuts "$CUTS" '10 4' '--chunk 128K' '10 4 128'
}

@test "with room: raid10 becomes offset" {
	survives_cuts "$CUTS" '10 4' '--layout o2' '10 4 64 66049'
}

@test "no room: a new chunk, 0.90, under writes" {
	survives_cuts "$CUTS" '5 3 --metadata 0.90' '--chunk 128K' '5 3 128' writes
}

@test "no room: more disks, 1.0" {
	survives_cuts "$CUTS" '5 3 --metadata 1.0' '--devices 4 +3' '5 4'
}

@test "no room: fewer disks, 0.90" {
	survives_cuts "$CUTS" '5 4 --metadata 0.90' '--devices 3' '5 3'
}

@test "no room: raid5 to raid6, 0.90" {
	survives_cuts "$CUTS" '5 3 --metadata 0.90' '--level 6 --devices 4 +3' '6 4 64 2'
}

@test "every superblock at the ends: a new chunk" {
	survives_cuts 12 '5 3' '--chunk 128K' '5 3 128' ends
}

@test "every superblock at the ends: raid5 to raid6" {
	survives_cuts 16 '5 3' '--level 6 --devices 4 +3' '6 4 64 2' ends
}

@test "every superblock at the ends: raid10 changes its chunk" {
	survives_cuts 16 '10 4' '--chunk 128K' '10 4 128' ends
}

@test "every superblock at the ends: raid10 gains disks" {
	survives_cuts 36 '10 4' '--devices 6 +4 +5 --same-disk' '10 6' ends
}

@test "every superblock at the ends: raid10 loses disks" {
	survives_cuts 36 '10 6' '--devices 4' '10 4' ends
}

@test "every superblock at the ends: raid10 becomes offset" {
	survives_cuts 16 '10 4' '--layout o2' '10 4 64 66049' ends
}

# grow_with_mdadm SHAPE OPTION...
grow_with_mdadm() {
	MDADM_NO_SYSTEMCTL=1 "${WRAPPER[@]}" mdadm --grow /dev/md0 --quiet "${@:2}" 3>&-
	wait_until -t 30 shape_is "$1"
	wait_until -t 30 is_alone
}

# mdadm leaves a helper, which holds the backup open.
is_alone() {
	local pid
	for pid in $(<"$TEST_CGROUP/cgroup.procs"); do
		! file_is "/proc/$pid/comm" mdadm || file_contains "/proc/$pid/stat" ') Z ' || return
	done
}

# resumes_mdadms SHAPE OPTION...: wherever mdadm can resume its own reshape from its file, so must we. mdadm 4.2
# lifts sync_max as it starts and then gives up its backup, so that one write is dropped.
resumes_mdadms() {
	local point restored=0 backup=(--backup-file /var/lib/mdkeep/backup)
	rig_create
	SIZE=2M small_array 5 3 --metadata 0.90
	mdadm --quiet /dev/md0 --add "${DISKS[3]}"
	FILLED=4M
	fill /dev/md0 3 "$FILLED"
	md_set md0 sync_max 0
	WRAPPER=(strace -o /dev/null -P /sys/devices/virtual/block/md0/md/sync_max -e inject=write:retval=3:when=1)
	record grow_with_mdadm "$@" "${backup[@]}"
	for point in $(replay "$LOG" points 1 8); do
		power_returns "$point" 0
		if mdkeep assemble md0 "${DISKS[@]:0:4}" --degraded "${backup[@]}" >assembly 2>&1 &&
			mdkeep wait md0 >/dev/null 2>&1 && verify /dev/md0 3 "$FILLED"; then
			! file_contains assembly 'comes from the backup' || restored=$((restored + 1))
		else
			echo "at entry $point: $(<assembly)"
			power_off
			power_returns "$point" 0
			refute recover_with_mdadm "${backup[@]}"
		fi
		power_off
	done
	echo "# $restored of 8 cuts were restored from mdadm's file" >&3
	((restored > 0))
}

@test "begun by mdadm: a new chunk is resumed from its backup file" {
	resumes_mdadms '5 3 128' --chunk 128K
}

@test "begun by mdadm: more disks are resumed from its backup file" {
	resumes_mdadms '5 4' --raid-devices 4
}

@test "the same cuts find wrong data when mdadm does the reshape" {
	local point wrong=0
	rig_create
	SIZE=2M OFFSET=512K small_array 5 3
	FILLED=4M
	fill /dev/md0 3 "$FILLED"
	record grow_with_mdadm '5 3 128' --chunk 128K
	for point in $(replay "$LOG" points 1 8); do
		power_returns "$point" 0
		run recover_with_mdadm
		[[ $status == 0 || ! -e /sys/block/md0/md/sync_action ]] || wrong=$((wrong + 1))
		power_off
	done
	echo "# $wrong of 8 cuts left an array that ran with wrong data" >&3
	((wrong > 0))
}

@test "every superblock at the ends: no room, 0.90" {
	survives_cuts 9 '5 3 --metadata 0.90' '--chunk 128K' '5 3 128' ends
}
