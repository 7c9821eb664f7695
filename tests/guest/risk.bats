# The verdict, the guard and the exit codes, where a second fault lies on top of the first.
load lib
use native

A=/dev/md/data

# assert_verdict HEALTH DATA REDUNDANCY: status, its exit code and the metrics say so.
assert_verdict() {
	local code=4
	[[ $1 != ok ]] || code=0
	run "-$code" mdkeep status data --check --json
	assert_json '.arrays[0].health' "$1"
	assert_json '.arrays[0].data' "$2"
	assert_json '.arrays[0].redundancy' "$3"
	run -0 mdkeep metrics
	assert_matches "mdkeep_array_health\{array=\"data\",[^}]*health=\"$1\"\} 1"
	assert_matches "mdkeep_array_redundancy\{array=\"data\",[^}]*\} $3"
}

# A mirror of $WEAK and disk 1, whose first leg missed some writes and works again.
mirror_with_bad_blocks() {
	faulty_disk WEAK "${DISKS[0]}"
	mdkeep create data --level 1 --size 4M --assume-clean --yes "$WEAK" "${DISKS[1]}" >/dev/null
	set_faults "$WEAK" "all:$(($(md_get $A dev-vdb/offset) + 1024))+64"
	fill $A 1 2M
	set_faults "$WEAK"
}

# A RAID5 whose resync after an unclean stop crawls.
start_unclean() {
	local disk
	new_array data 5 3 --size 16M --consistency resync
	mdkeep stop data >/dev/null
	for disk in "${DISKS[@]:0:3}"; do superblock "$disk" resync_offset=0; done
	sync_speed 100
	mdkeep assemble data >/dev/null
}

# corrupt DISK: one block of its data, and a scrub that finds it.
corrupt() {
	fill "$1" 9 4K $((($(md_get $A "dev-${1#/dev/}/offset") + 16) * 512))
	# The stripe cache would hide it.
	mdkeep stop data >/dev/null
	mdkeep assemble data --degraded >/dev/null
	run -4 mdkeep scrub start data --wait
}

@test "bad blocks cost redundancy, and no verb gives up the other copy" {
	sync_speed fast
	mirror_with_bad_blocks
	assert_verdict warning intact 0
	refused last-copy fail data "${DISKS[1]}"
	refused last-copy grow data --level 0
	refused last-copy grow data --devices 1 --degraded
	run ours $A --fail "${DISKS[1]}"
	assert_contains --accept-loss
	run -1 ours --grow $A --raid-devices=1 --force
	assert_md $A degraded 0
	run -0 mdkeep replace data "$WEAK" "${DISKS[2]}" --wait
	assert_verdict ok intact 1
	drop $A "${DISKS[1]}"
	verify $A 1 2M
}

@test "a loss that is accepted is stated, and then shown for what it is" {
	mirror_with_bad_blocks
	run -3 mdkeep fail data "${DISKS[1]}" --accept-loss
	run -0 mdkeep fail data "${DISKS[1]}" --accept-loss --yes --json
	assert_json '.plans[0].risk' data
	assert_contains '"data-loss"'
	assert_verdict degraded lost 0
	refute verify $A 1 2M
	run -0 mdkeep status data
	refute_contains intact
	sync_speed fast
	run -4 mdkeep replace data "${DISKS[1]}" "${DISKS[2]}" --wait
	assert_verdict warning lost 0
	run -4 mdkeep wait data
}

@test "udev's removal of a disk is never held up" {
	mirror_with_bad_blocks
	run -0 ours -If "${DISKS[1]#/dev/}"
	assert_md $A degraded 1
}

@test "known damage is healed before anything may make it permanent" {
	sync_speed fast
	new_array data 6 4 --size 4M --chunk 64K
	fill $A 2 2M
	corrupt "${DISKS[1]}"
	assert_verdict warning damaged 0
	refused known-damage grow data --add "${DISKS[4]}"
	assert_contains 'mdkeep scrub heal data'
	refused known-damage fail data "${DISKS[0]}"
	run -1 ours --grow $A --chunk=32
	assert_contains mismatch
	run ours --action=repair $A
	assert_contains 'mdkeep scrub heal data'
	assert_md $A last_sync_action check
	run -0 mdkeep scrub heal data --yes
	assert_verdict ok intact 2
	run -0 mdkeep grow data --add "${DISKS[4]}" --yes --wait
	verify $A 2 2M
}

@test "after an unclean stop, parity is no redundancy until the resync ends" {
	start_unclean
	assert_verdict ok intact 0
	refused not-synced fail data "${DISKS[0]}"
	sync_speed fast
	wait_idle $A
	drop $A "${DISKS[0]}"
	assert_verdict degraded intact 0
}

@test "a disk that goes before that resync ends leaves the data in doubt, until that is accepted" {
	start_unclean
	md_set $A "dev-${DISKS[0]#/dev/}/state" faulty
	sync_speed fast
	wait_until md_is $A resync_start none
	assert_verdict degraded doubtful 0
	run -4 mdkeep replace data "${DISKS[0]}" "${DISKS[3]}" --wait
	assert_verdict warning doubtful 0
	run -0 mdkeep scrub accept data --yes
	assert_verdict ok intact 1
}

@test "members on one disk count as one" {
	partition "${DISKS[0]}" 8M 8M
	mdadm -C $A -q -R -e1.2 -l1 -n3 --assume-clean "${DISKS[0]}"{1,2} "${DISKS[1]}"
	assert_verdict ok intact 1
	drop $A "${DISKS[1]}"
	assert_verdict degraded intact 0
}

@test "a stripe over mirrors is judged by the disks beneath" {
	mdadm -C /dev/md1 -q -R -e1.2 -l1 -n2 --assume-clean "${DISKS[@]:0:2}"
	mdadm -C /dev/md2 -q -R -e1.2 -l1 -n2 --assume-clean "${DISKS[@]:2:2}"
	mdkeep create data --level 0 /dev/md1 /dev/md2 >/dev/null
	assert_verdict ok intact 1
	drop /dev/md2 "${DISKS[3]}"
	assert_verdict degraded intact 0
	run -0 mdkeep status data
	assert_contains 'mdkeep add md2 NEW-DISK'
}

@test "a mirror with spare slots by design is ok with the members that it expects" {
	mdadm -C $A -q -R -e1.0 -l1 -n8 --assume-clean "${DISKS[@]:0:2}" missing missing missing missing missing missing
	run -4 mdkeep status data --check
	assert_contains '6 slots are empty'
	assert_contains 'mdkeep expect data 2'
	refused too-many-members expect data 9
	run -2 mdkeep expect data two
	run -0 mdkeep expect data 2
	rm -r /run/mdkeep/intent
	run -0 mdkeep monitor --once
	refute_contains Degraded
	assert_verdict ok intact 1
	sync_speed fast
	fill $A 4 1M
	run -0 mdkeep scrub start data --wait
	fill "${DISKS[0]}" 9 4K 8192
	run -0 mdkeep scrub heal data --distrust "${DISKS[0]}" --yes
	verify "${DISKS[0]}" 4 1M
	drop $A "${DISKS[1]}"
	assert_verdict degraded intact 0
	run -0 mdkeep replace data "${DISKS[1]}" "${DISKS[2]}" --wait
	assert_verdict ok intact 1
	run -0 mdkeep expect data all
	assert_verdict degraded intact 1
}

# bats test_tags=slow
@test "the empty slots that a grow passes through are no fault, and a disk lost meanwhile is" {
	mdkeep create data --level 0 --chunk 64K "${DISKS[@]:0:2}" >/dev/null
	sync_speed 500
	run -0 mdkeep grow data --add "${DISKS[2]}" --yes
	assert_verdict ok intact 0
	run -0 mdkeep monitor --once
	refute_contains Degraded

	mdkeep create more --level 1 --size 16M --assume-clean --yes "${DISKS[@]:3:2}" >/dev/null
	run -0 mdkeep grow more --devices 3 --add "${DISKS[5]}" --yes
	assert_health more ok 1
	drop /dev/md/more "${DISKS[5]}"
	assert_health more degraded 1
	run -4 mdkeep wait more
}

# unclean_half_rebuilt BITMAP: a RAID10 whose new member in slot 0 was being rebuilt when it crashed.
unclean_half_rebuilt() {
	new_array data 10 4 --size 4M --chunk 64K --bitmap "$1"
	fill /dev/md/data 1 8M
	drop /dev/md/data "${DISKS[0]}"
	sync_speed 1
	mdkeep add data "${DISKS[4]}"
	wait_until md_is /dev/md/data sync_action recover
	mdkeep stop data
	mdadm --assemble /dev/md0 --quiet --readonly --update resync "${DISKS[@]:1:4}"
	mdadm --quiet --stop /dev/md0
	sync_speed fast
}

@test "a raid10 that crashed in a rebuild fills all of its new member" {
	unclean_half_rebuilt internal
	mdkeep assemble data "${DISKS[@]:1:4}"
	run -0 mdkeep wait data
	drop /dev/md/data "${DISKS[1]}"
	verify /dev/md/data 1 8M
}

# bats test_tags=slow
@test "so does one whose members arrive one by one" {
	local disk
	unclean_half_rebuilt none
	for disk in "${DISKS[@]:1:4}"; do
		ours --incremental "$disk"
	done
	run -0 mdkeep wait data
	drop /dev/md/data "${DISKS[1]}"
	verify /dev/md/data 1 8M
}
