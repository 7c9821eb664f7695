# An IMSM reshape meets a stop, a killed helper, a failed disk or a bad sector.
# vm: disks=6x32M,2x256M
load ../lib
use volume_grow

# begin_slowly OPTION...: returns in the reshape's second unit.
begin_slowly() {
	sync_speed 700
	run -0 mdkeep grow vol "$@" --yes
	wait_until has_passed 2048
}

assert_ends_as() {
	sync_speed fast
	run -0 mdkeep grow "$VOL" --continue --wait
	wait_until no_grow_helper
	assert_volume "$1"
	verify "$VOL" 7 "$FILLED"
}

@test "a stop: it can be read as it stands, and goes on at the next start" {
	small_volume 0 3 1
	begin_slowly --devices 4
	run -0 mdkeep status vol --check --json
	uuid=$(json '.arrays[0].uuid')
	run -5 mdkeep grow vol --chunk 64K --yes
	run -3 mdkeep grow vol --cancel --yes
	stop_containers ours
	no_grow_helper
	refute no_migration
	before=$(checksum "${DISKS[@]:0:4}")
	run -0 mdkeep assemble "$uuid" --read-only
	verify "$(volume_node)" 7 "$FILLED"
	stop_containers ours
	assert_equal "$(checksum "${DISKS[@]:0:4}")" "$before"
	start_container ours "${DISKS[@]:0:4}"
	VOL=$(volume_node)
	assert_ends_as 'raid0 4 128 32'
}

@test "writes and reads go on, and are right" {
	small_volume 5 4 1
	churn "$VOL" >/dev/null 3>&- &
	sync_speed 3000
	run -0 mdkeep grow vol --devices 5 --yes --wait
	run -0 mdkeep grow vol --chunk 64K --yes --wait
	kill $! && wait $!
	sync_speed fast
	assert_parity_holds
}

@test "a killed helper: its watchdog frees the writers, and the advice resumes it" {
	small_volume 5 3 0
	begin_slowly --chunk 64K
	kill -KILL "$(pgrep -of 'mdkeep grow')"
	wait_until no_grow_helper
	wait_until md_is "$VOL" suspend_hi 0
	fill "$VOL" 7 "$FILLED"
	run mdkeep status vol
	assert_contains '--continue'
	assert_ends_as 'raid5 3 64 16'
}

@test "a killed helper and watchdog: the next one takes up the open window" {
	small_volume 0 3 1
	begin_slowly --devices 4
	helper=$(pgrep -of 'mdkeep grow')
	kill -KILL "$(pgrep -P "$helper")" "$helper"
	refute md_is "$VOL" suspend_hi 0
	assert_ends_as 'raid0 4 128 32'
}

@test "a disk that keeps the record fails: it goes on, also after a stop, and the spare is rebuilt then" {
	small_volume 5 3 2
	begin_slowly --chunk 64K
	md_set "$VOL" "dev-${DISKS[0]##*/}/state" faulty
	wait_until has_passed 6144
	stop_containers ours
	start_container ours "${DISKS[@]:0:5}"
	VOL=$(volume_node)
	assert_ends_as 'raid5 3 64 16'
	assert_parity_holds
	verify "$VOL" 7 "$FILLED"
}

@test "a disk is absent at the next start, and does not count when it is back" {
	small_volume 5 3 1
	begin_slowly --devices 4
	stop_containers ours
	start_container ours "${DISKS[0]}" "${DISKS[@]:2:2}"
	VOL=$(volume_node)
	assert_ends_as 'raid5 4 128 24'
	stop_containers ours
	start_container ours "${DISKS[@]:0:4}"
	assert_md "$(volume_node)" degraded 1
	verify "$(volume_node)" 7 "$FILLED"
}

@test "sectors that cannot be read are computed from parity" {
	faulty_disk flaky "${DISKS[1]}"
	DISKS[1]=$flaky
	small_volume 5 3 1
	set_faults "$flaky" read:264+8 read:12296+8
	run -0 mdkeep grow vol --devices 4 --yes --wait
	set_faults "$flaky"
	verify "$VOL" 7 "$FILLED"
}

@test "a disk that stops taking writes is failed, and the reshape ends without it" {
	faulty_disk flaky "${DISKS[2]}"
	DISKS[2]=$flaky
	small_volume 5 3 0
	begin_slowly --chunk 64K
	set_faults "$flaky" write:64000+8
	sync_speed fast
	wait_until -t 60 no_grow_helper
	assert_md "$VOL" degraded 1
	set_faults "$flaky"
	mdadm_agrees 'raid5 3 64 16' 3
}

@test "a RAID0 that cannot be read stands still; its new disk is then lost, and the grow is given up" {
	faulty_disk flaky "${DISKS[1]}"
	DISKS[1]=$flaky
	small_volume 0 2 1
	set_faults "$flaky" read:1024+8
	run -1 mdkeep grow vol --devices 3 --yes --wait
	assert_contains 'cannot be read'
	set_faults "$flaky"
	fill "$VOL" 7 "$FILLED"
	stop_containers ours
	start_container ours "${DISKS[@]:0:2}"
	VOL=$(volume_node)
	run -1 mdkeep grow "$VOL" --continue --wait
	assert_contains '--cancel'
	run -0 mdkeep grow "$VOL" --cancel --yes
	mdadm_agrees 'raid0 2 128 16' 2
}

@test "the last unit is half moved: mdadm restores it" {
	SIZE=2M small_volume 5 3 0
	sync_speed 300
	run -0 mdkeep grow vol --chunk 32K --yes
	wait_until -t 60 has_passed 2560
	helper=$(pgrep -of 'mdkeep grow')
	kill -KILL "$(pgrep -P "$helper")" "$helper"
	stop_containers mdadm
	assert_matches 'Contains Data.*Current Unit : 1' "$(mdadm --examine "${DISKS[0]}")"
	sync_speed fast
	start_container mdadm "${DISKS[@]:0:3}" 3>&-
	verify "$(volume_node)" 7 "$FILLED"
	wait_until no_migration
	verify "$(volume_node)" 7 "$FILLED"
}

@test "all has moved, and only the end is not on record: either tool ends it" {
	local tool lock
	small_volume 5 3 1
	begin_slowly --devices 4
	# The helper needs this lock for the end.
	exec {lock}>/run/mdadm/map.lock
	flock "$lock"
	sync_speed fast
	wait_until md_is "$VOL" reshape_position none
	wait_until md_is "$VOL" suspend_hi 0
	kill -KILL "$(pgrep -of 'mdkeep grow')"
	exec {lock}>&-
	stop_containers ours
	refute no_migration
	for disk in "${DISKS[@]:0:4}"; do dd if="$disk" of="${disk##*/}" bs=4K skip=8191 iflag=direct status=none; done
	for tool in ours mdadm; do
		for disk in "${DISKS[@]:0:4}"; do dd if="${disk##*/}" of="$disk" bs=4K seek=8191 oflag=direct status=none; done
		start_container $tool "${DISKS[@]:0:4}" 3>&-
		VOL=$(volume_node)
		verify "$VOL" 7 "$FILLED"
		wait_until no_migration
		wait_until no_grow_helper
		assert_volume 'raid5 4 128 24'
		stop_containers ours
	done
}
