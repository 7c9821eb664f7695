# Trouble that is seen before a disk fails: SMART, growing errors, patrol reads, heat. Muting, and Nagios.
# vm: disks=5x24M
load lib
use native
use monitor
use smartctl

A=/dev/md/data
FAILING='{"smart_status":{"passed":false}}'

is_in_sync() { [[ $(md_get $A "dev-${1##*/}/state" 2>/dev/null) == in_sync ]]; }
has_left() { [[ $(md_get $A "dev-${1##*/}/state" 2>/dev/null) != *in_sync* ]]; }

@test "a failing disk is copied to a spare, but not to one that is no better, and no redundancy is lost" {
	webhook_settings '[monitor]' 'smart_every = 1h'
	new_array data 5 3
	fill $A 1 4M
	mdkeep add data "${DISKS[3]}" --spare
	smart_says "${DISKS[1]}" "$FAILING"
	smart_says "${DISKS[3]}" "$FAILING"
	sync_speed 1
	start_monitor
	await SmartFailing
	sleep 2
	refute find_event PredictiveReplace
	mdkeep add data "${DISKS[4]}" --spare
	await PredictiveReplace DISK4
	assert_json .member.serial DISK1
	assert_equal "$(md_get $A degraded)" 0
	stop_monitor
	start_monitor
	sync_speed fast
	wait_until has_left "${DISKS[1]}"
	mdkeep wait data
	is_in_sync "${DISKS[4]}"
	assert_equal "$(md_get $A degraded)" 0
	refute find_event DegradedArray
	stop_monitor
	mdkeep stop data
	mdadm --assemble --quiet --run /dev/md0 "${DISKS[0]}" "${DISKS[4]}"
	verify /dev/md0 1 4M
}

# bats test_tags=slow
@test "bad blocks that keep growing have the disk copied; one burst does not; and a cancelled copy stays so" {
	local sector offset
	webhook_settings
	new_array data 1 2
	fill $A 1 4M
	mdkeep add data "${DISKS[2]}" --spare
	offset=$(md_get $A "dev-${DISKS[1]##*/}/offset")
	sync_speed 1
	start_monitor
	for sector in 1000 2000 3000; do
		refute find_event PredictiveReplace
		md_set $A "dev-${DISKS[1]##*/}/bad_blocks" "$((offset + sector)) 8"
		kill -HUP "$MONITOR_PID"
		sleep 7
	done
	await PredictiveReplace 'keeps getting more errors'
	forget_events
	mdkeep replace data --cancel --yes
	sleep 4
	refute find_event PredictiveReplace
	assert_equal "$(md_get $A sync_action)" idle
	verify $A 1 4M
}

@test "replace_failing = no leaves the spare waiting" {
	webhook_settings '[monitor]' 'smart_every = 1h' 'replace_failing = no'
	new_array data 1 2
	mdkeep add data "${DISKS[2]}" --spare
	smart_says "${DISKS[1]}" "$FAILING"
	start_monitor
	await SmartFailing
	sleep 2
	assert_equal "$(md_get $A "dev-${DISKS[2]##*/}/state")" spare
	refute find_event PredictiveReplace
}

@test "a patrol read finds bad sectors of a spare and of a raid0, which a restart does not forget" {
	local spare leg
	webhook_settings '[scrub]' 'every = 30d' 'window = always'
	faulty_disk spare "${DISKS[2]}"
	faulty_disk leg "${DISKS[3]}"
	new_array data 1 2
	mdkeep add data "$spare" --spare
	mdkeep create fast --level 0 --yes "$leg" "${DISKS[4]}"
	set_faults "$spare" read:20000+8
	set_faults "$leg" read:30000+8
	start_monitor
	await PatrolFinished 'Array data'
	assert_contains 'with 8 unreadable sectors'
	await PatrolFinished 'Array fast'
	assert_contains 'with 8 unreadable sectors'
	stop_monitor
	rm -r /run/mdkeep
	run -4 mdkeep status data --check
	run -0 mdkeep status data
	assert_contains 'The data is intact'
	run -4 mdkeep status fast --check
	run -0 mdkeep status fast
	refute_contains 'The data is intact'
	run -0 mdkeep metrics
	assert_matches 'mdkeep_member_unreadable_bytes\{[^}]*"fast"[^}]*\} 4096'
}

@test "heat has its own alert, and one disk at a time runs a long self-test" {
	webhook_settings '[monitor]' 'smart_every = 1h' '[scrub]' 'every = 30d' 'window = always'
	new_array data 0 3
	smart_says "${DISKS[0]}" '{"smart_status":{"passed":true},"temperature":{"current":71,"op_limit_max":60}}'
	smart_says "${DISKS[1]}" "{$SMART_SOUND}"
	smart_says "${DISKS[2]}" "{$SMART_SOUND}"
	start_monitor
	await DiskHot
	assert_json .member.serial DISK0
	refute find_event SmartWarning
	assert_equal "$(grep -o 'DISK.) has begun a long self-test' monitor.log)" 'DISK1) has begun a long self-test'
	run -0 mdkeep metrics
	assert_matches 'mdkeep_member_temperature_celsius\{[^}]*\} 71'
	stop_monitor
	start_monitor
	wait_until grep -q 'DISK2) has begun a long self-test' monitor.log
}

@test "a muted array sends nothing, and its open fault is told when the mute ends" {
	webhook_settings
	new_array data 1 2
	mdkeep create other --level 1 --assume-clean --yes "${DISKS[@]:2:2}"
	run -2 mdkeep alert mute data --for soon
	mdkeep alert mute data --for 1h
	start_monitor
	mdkeep fail data "${DISKS[1]}" --yes
	mdkeep fail other "${DISKS[3]}" --yes
	wait_until received 'Array other'
	refute received 'Array data'
	run -0 mdkeep status data
	assert_matches '[Mm]uted'
	mdkeep alert mute data --off
	wait_until -t 30 received 'Array data'
}

@test "status --nagios gives that convention's line and exit codes" {
	new_array data 6 4
	run -0 mdkeep status --nagios
	assert_equal "$output" "RAID OK - data ok | arrays=1;;;0 'data_redundancy'=2;;;0"
	drop $A "${DISKS[0]}"
	run -1 mdkeep status --nagios
	assert_matches '^RAID WARNING - data degraded'
	drop $A "${DISKS[1]}"
	run -2 mdkeep status data --nagios
	assert_matches '^RAID CRITICAL - data degraded'
	run -3 mdkeep status absent --nagios
	assert_matches '^RAID UNKNOWN - '
	run -3 mdkeep status --nagios --bogus
}

@test "disks --test proves a blank disk, fails a bad one, and spares data" {
	local bad blank before
	blank=$(checksum "${DISKS[0]}")
	run -0 mdkeep disks --test "${DISKS[0]}"
	assert_contains 'Passed:'
	assert_equal "$(checksum "${DISKS[0]}")" "$blank"
	faulty_disk bad "${DISKS[1]}"
	set_faults "$bad" read:30000+8
	run -4 mdkeep disks --test "$bad"
	assert_contains 'it cannot be read'
	dmsetup create forgetful --table "0 40960 flakey ${DISKS[4]} 0 0 1 1 drop_writes"
	run -4 mdkeep disks --test "/dev/dm-$(dmsetup info --columns --noheadings -o minor forgetful | tr -d ' ')"
	assert_contains 'it returns other data than was written'
	fill "${DISKS[0]}" 1 4K 13M
	before=$(checksum "${DISKS[0]}")
	refused holds-data disks --test "${DISKS[0]}"
	assert_equal "$(checksum "${DISKS[0]}")" "$before"
	mdkeep disks --test "${DISKS[0]}" --wipe --yes
	assert_equal "$(checksum "${DISKS[0]}")" "$blank"
	mdkeep create data --level 1 --assume-clean --yes "${DISKS[@]:2:2}"
	run -3 mdkeep disks --test "${DISKS[2]}" --wipe --yes
	mdkeep stop data
	refused holds-data disks --test "${DISKS[2]}" --wipe
}

@test "top gives one sample a line, with the array's own reads" {
	new_array data 5 3
	while :; do dd if=$A of=/dev/null bs=64K iflag=direct status=none; done 3>&- &
	local reader=$!
	run -0 mdkeep top --json --count 2
	kill "$reader"
	assert_equal "${#lines[@]}" 2
	output=${lines[1]}
	assert_json '.arrays[0].read_bytes_per_second > 0 and .arrays[0].write_iops == 0' true
	assert_json '.arrays[0].members | length' 3
	run -0 mdkeep top data --count 1
	assert_contains "${DISKS[2]##*/}"
}
