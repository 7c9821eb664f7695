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
	survives_cuts "$CUTS" '10 4' '--devices 6 +4 +5' '10 6' mdadm
}

@test "with room: raid10 changes its chunk" {
	survives_cuts "$CUTS" '10 4' '--chunk 128K' '10 4 128'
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

grow_with_mdadm() {
	MDADM_NO_SYSTEMCTL=1 mdadm --grow /dev/md0 --quiet --chunk 128K 3>&-
	wait_until shape_is '5 3 128'
	wait_idle md0
}

@test "the same cuts find wrong data when mdadm does the reshape" {
	local point wrong=0
	rig_create
	SIZE=2M OFFSET=512K small_array 5 3
	FILLED=4M
	fill /dev/md0 3 "$FILLED"
	record grow_with_mdadm
	for point in $(replay "$LOG" points 1 8); do
		power_returns "$point" 0
		run recover_with_mdadm
		[[ $status == 0 || ! -e /sys/block/md0/md/sync_action ]] || wrong=$((wrong + 1))
		power_off
	done
	echo "# $wrong of 8 cuts left an array that ran with wrong data" >&3
	((wrong > 0))
}
