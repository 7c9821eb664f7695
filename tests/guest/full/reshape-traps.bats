# Stops inside a stripe, bad sectors and other programs' reshapes, in more shapes than ../reshape-traps.bats.
# vm: disks=8x12M,2x256M,1x320M
load ../lib
use traps

finish_and_verify() {
	sync_speed fast
	wait_until md_is md0 reshape_position none
	wait_idle md0
	verify /dev/md0 1 12M
}

# stops_at_rest OLD_STRIPE_KIB DISK_COUNT STOP_COMMAND...: three times over.
stops_at_rest() {
	local position
	for _ in 1 2 3; do
		"${@:3}"
		recorded_position position
		assert_equal $((position % $1)) 0
		mdkeep assemble md0 "${DISKS[@]:0:$2}" --read-only
		verify /dev/md0 1 12M
		mdkeep stop md0
		mdkeep assemble md0 "${DISKS[@]:0:$2}"
		wait_until has_moved
	done
	finish_and_verify
	assert_parity_agrees
}

filled_array() {
	SIZE=9M small_array "$@"
	fill /dev/md0 1 12M
}

mdadm_reshapes() {
	MDADM_NO_SYSTEMCTL=1 mdadm --quiet --grow /dev/md0 "$@" 3>&-
}

@test "stop --all leaves a shrink at rest" {
	filled_array 5 5
	slow_reshape --devices 4 --truncate
	sync_speed 100
	stops_at_rest 256 5 mdkeep stop --all
}

@test "mdadm's grammar leaves another program's reshape at rest" {
	filled_array 6 5
	mdadm --quiet /dev/md0 --add "${DISKS[5]}"
	sync_speed 100
	mdadm_reshapes --raid-devices 6
	wait_until md_is md0 sync_max max
	stops_at_rest 192 6 ours --stop /dev/md0
}

@test "a stop in place leaves nothing to restore" {
	small_array 5 3 --metadata 0.90
	fill /dev/md0 1 12M
	slow_reshape --chunk 128K
	mdkeep stop md0
	mdkeep assemble md0 "${DISKS[@]:0:3}" --read-only
	verify /dev/md0 1 12M
}

@test "a stop that is refused lets the reshape go on" {
	filled_array 5 4
	slow_reshape --add "${DISKS[4]}"
	run -5 mdkeep stop md0 4</dev/md0
	finish_and_verify
}

@test "a reshape that is made read-only, or frozen for a shutdown, can be read" {
	filled_array 5 4
	slow_reshape --add "${DISKS[4]}"
	sync_speed 100
	ours --readonly /dev/md0
	verify /dev/md0 1 12M
	ours --readwrite /dev/md0
	wait_until has_moved
	sh "$REPO/systemd/mdkeep.shutdown" 3>&-
	assert_md md0 sync_action frozen
	verify /dev/md0 1 12M
	ours --action=idle /dev/md0
	finish_and_verify
}

@test "inside a stripe: a shrink, with a member missing" {
	local disk
	filled_array 6 6
	mdadm --quiet --grow /dev/md0 --array-size 27M
	# mdadm 4.2 cannot move the data offset for a shrink on this kernel.
	md_set md0 sync_action frozen
	md_set md0 reshape_direction backwards
	for disk in "${DISKS[@]:0:6}"; do
		md_set md0 "dev-${disk##*/}/new_offset" 5120
	done
	md_set md0 raid_disks 5
	md_set md0 sync_max 128
	md_set md0 sync_action idle
	md_set md0 sync_action reshape
	wait_until is_stalled
	run_into_stripe 23 256
	run -0 mdkeep assemble md0 "${DISKS[0]}" "${DISKS[@]:2:4}" --degraded --yes
	assert_contains 'stopped inside a stripe'
	sync_speed fast
	# The member that the shrink sets free is rebuilt into the empty slot.
	mdkeep wait md0
	finish_and_verify
	assert_parity_agrees
}

@test "a shrink that loses a member rebuilds it on the one that it sets free" {
	filled_array 5 5
	slow_reshape --devices 4 --truncate
	md_set md0 "dev-${DISKS[1]##*/}/state" faulty
	sync_speed fast
	run mdkeep wait md0
	assert_md md0 degraded 0
	verify /dev/md0 1 12M
	assert_parity_agrees
}

@test "inside a stripe: the members arrive one by one" {
	local disk position
	filled_array 5 4
	mdadm --quiet /dev/md0 --add "${DISKS[4]}"
	stop_inside_stripe 22 192 --raid-devices 5
	sync_speed 1
	for disk in "${DISKS[@]:0:5}"; do
		ours --incremental "$disk" 3>&-
	done
	recorded_position position
	((position >= 24 * 256))
	verify /dev/md0 1 12M
	finish_and_verify
	assert_parity_agrees
}

@test "a bad sector: more disks, under a reader" {
	weak_array 5 3 4224
	mdkeep grow md0 --add "${DISKS[3]}" --yes
	verify /dev/md0 1 12M
	finish_and_verify
	assert_whole_with_weak_member
}

@test "a bad sector: in place" {
	weak_array 5 3 4224 --metadata 1.0
	mdkeep grow md0 --chunk 32K --yes
	finish_and_verify
	assert_whole_with_weak_member
}

@test "a bad sector: in the last stripe, on the way to raid6" {
	weak_array 5 3 12160
	mdkeep grow md0 --level 6 --add "${DISKS[3]}" --yes
	finish_and_verify
	assert_whole_with_weak_member
}

@test "a bad sector: on two members of a raid5" {
	local other
	faulty_disk other "${DISKS[1]}"
	local DISKS=("${DISKS[0]}" "$other" "${DISKS[@]:2}")
	weak_array 5 3 4224
	set_faults "$other" read:$((4096 + 8448))+64
	mdkeep grow md0 --chunk 32K --yes
	finish_and_verify
	set_faults "$other"
	assert_whole_with_weak_member
}

@test "a bad sector in another program's reshape: status shows no estimate, and its advice frees it" {
	weak_array 5 3 4224
	mdadm_reshapes --chunk 32
	wait_until status_has reshape-stuck
	run mdkeep status md0
	assert_contains 'stuck'
	refute_contains ' left'$'\n'
	assert_contains 'Next:  mdkeep wait md0'
	run mdkeep wait md0
	assert_whole_with_weak_member
}

@test "a bad sector just before a checkpoint, where the kernel hides its position, is passed" {
	local disks=() disk
	for _ in 1 2 3 4; do
		loop_disk disk 32M
		disks+=("$disk")
	done
	faulty_disk WEAK "${disks[0]}"
	sync_speed fast
	mdkeep create data --level 5 --consistency bitmap --chunk 64K --assume-clean --yes "$WEAK" "${disks[@]:1:2}"
	fill /dev/md/data 1 32M
	set_faults "$WEAK" "read:$(($(md_get /dev/md/data "dev-${WEAK##*/}/offset") + 16512))+64"
	run -0 mdkeep grow data --add "${disks[3]}" --wait
	refute_contains 'Any one disk can fail'
	assert_md /dev/md/data reshape_position none
	verify /dev/md/data 1 32M
}

@test "a bad sector in another program's reshape: what a killed wait owes is on record" {
	weak_array 5 3 4224
	mdadm_reshapes --chunk 32
	wait_until status_has reshape-stuck
	# The first write to the members comes after the bad sector has been passed.
	run -137 strace -f -o /dev/null -P "$(realpath "$WEAK")" -e inject=openat:signal=KILL mdkeep wait md0
	wait_until md_is md0 reshape_position none
	wait_idle md0
	run mdkeep status md0
	assert_contains 'Data is damaged'
	assert_contains 'Next:  mdkeep wait md0'
	run mdkeep wait md0
	assert_whole_with_weak_member
}

@test "a bad sector in another program's reshape: the monitor frees it" {
	weak_array 5 3 4224
	mdkeep monitor 3>&- &
	local monitor=$!
	sync_speed 2000
	mdadm_reshapes --chunk 32
	wait_until md_is md0 chunk_size 32768
	wait_idle md0
	kill $monitor
	wait $monitor
	assert_whole_with_weak_member
}

@test "a bad sector in another program's reshape: a stop frees it first" {
	weak_array 5 3 4224
	mdadm --quiet /dev/md0 --add "${DISKS[3]}"
	sync_speed 1000
	mdadm_reshapes --raid-devices 4
	wait_until is_listed_bad "$WEAK"
	mdkeep stop md0
	mdkeep assemble md0 "$WEAK" "${DISKS[@]:1:3}"
	finish_and_verify
	assert_whole_with_weak_member
}

@test "a reshape is held before data that no member can give, and can be reverted" {
	small_array 5 3
	fill /dev/md0 1 12M
	OFFSET=$(md_get md0 "dev-${DISKS[1]##*/}/offset")
	md_set md0 "dev-${DISKS[1]##*/}/bad_blocks" "$((OFFSET + 8192)) 8"
	md_set md0 "dev-${DISKS[2]##*/}/bad_blocks" "$((OFFSET + 8192)) 8"
	run mdkeep grow md0 --add "${DISKS[3]}" --despite-faults --yes
	run -4 mdkeep wait md0
	assert_contains 'Next:  mdkeep grow md0 --revert'
	verify /dev/md0 1 8M
	mdkeep grow md0 --revert
	wait_until shape_is '5 3'
	verify /dev/md0 1 8M
}

# All of so small an array is still in the stripe cache when its reshape ends.
cached_array() {
	SIZE=1M small_array 5 3
	fill /dev/md0 1 2M
	mdadm --quiet /dev/md0 --add "${DISKS[3]}"
}

assert_rebuilt_whole() {
	wait_until md_is md0 degraded 0
	wait_idle md0
	verify /dev/md0 1 2M
}

@test "after another program's reshape, fail has a spare rebuilt whole" {
	cached_array
	mdadm_reshapes --chunk 32
	wait_until md_is md0 chunk_size 32768
	wait_idle md0
	mdkeep fail md0 "${DISKS[1]}" --yes
	assert_rebuilt_whole
}

spare_failed_once() {
	[[ $(dmesg) == *"Disk failure on ${DISKS[3]##*/}"* ]]
}

@test "the monitor has a spare that waited for another program's reshape rebuilt whole" {
	cached_array
	dmesg -C
	mdkeep monitor >monitor.log 2>&1 3>&- &
	sync_speed 1
	mdadm_reshapes --chunk 32
	md_set md0 "dev-${DISKS[1]##*/}/state" faulty
	# The event depends on whether the monitor was there to see the failure.
	wait_until grep -qwE 'DegradedArray|Fail' monitor.log
	sync_speed fast
	wait_until spare_failed_once
	assert_rebuilt_whole
}

@test "a command that hangs in one array blocks none on another" {
	local slow stuck
	faulty_disk slow "${DISKS[0]}"
	mdadm --create /dev/md0 --quiet --run -l1 -n2 -e1.2 --assume-clean "$slow" "${DISKS[1]}"
	mdadm --create /dev/md1 --quiet --run -l1 -n2 -e1.2 --assume-clean "${DISKS[@]:2:2}"
	# The first open reads the partition table, and would hang before the command has its lock.
	: </dev/md0
	dmsetup suspend --nolockfs "faulty-${DISKS[0]##*/}"
	ours /dev/md0 --fail "${DISKS[1]}" --remove "${DISKS[1]}" 3>&- &
	stuck=$!
	wait_until compgen -G '/run/mdadm/map.lock.*'
	run mdkeep fail md1 "${DISKS[2]}" --yes
	kill -0 "$stuck" || stuck=''
	dmsetup resume "faulty-${DISKS[0]##*/}"
	assert_success
	[[ $stuck ]]
	wait "$stuck"
	assert_md md1 degraded 1
}
