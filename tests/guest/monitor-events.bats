# Events beyond a plain failure.
load lib
use monitor
use native
use smartctl

@test "a failure and a rebuild are reported though the monitor was stopped" {
	webhook_settings
	mdadm_create /dev/md0 5 3 --bitmap internal
	mdkeep monitor --once
	drop md0 "${DISKS[1]}"
	mdadm -q /dev/md0 --add "${DISKS[3]}"
	wait_idle md0
	mdkeep monitor --once
	assert_equal "$(event_names)" 'Fail RebuildFinished SpareActive'
	await Fail 'while the monitor was not running'
	assert_json .member.serial DISK1
	assert_json .severity warning

	# The same disk in the same slot leaves nothing in a snapshot to differ.
	forget_events
	drop md0 "${DISKS[0]}"
	mdadm -q /dev/md0 --re-add "${DISKS[0]}"
	wait_idle md0
	mdkeep monitor --once
	assert_equal "$(event_names)" 'Fail RebuildFinished SpareActive'
	await Fail DISK0

	forget_events
	mdadm -q --stop /dev/md0
	mdadm -q --assemble /dev/md7 "${DISKS[0]}" "${DISKS[@]:2:2}"
	mdkeep monitor --once
	assert_equal "$(event_names)" ''

	fail_disk md7 0
	mdkeep monitor --once
	forget_events
	wait_until md_set md7 "dev-${DISKS[0]#/dev/}/state" remove 2>/dev/null
	mdadm -q /dev/md7 --re-add "${DISKS[0]}"
	fail_disk md7 0
	mdkeep monitor --once
	await FailSpare 'DISK0) was added again and failed'
}

@test "faults at the start are told, repeated until acknowledged, and then mended" {
	webhook_settings '[monitor]' 'remind = 1s'
	mdadm_create /dev/md0 1 2
	mdadm -CqR /dev/md1 -l1 -n2 "${DISKS[2]}" missing
	mkdir /etc/mdadm
	printf '%s\n' "$(mdadm --detail --brief /dev/md0) spares=1" \
		'ARRAY /dev/md/gone UUID=11111111:22222222:33333333:44444444' >/etc/mdadm/mdadm.conf
	start_monitor
	await ArrayMissing
	assert_json .severity critical
	assert_json .advice 'mdkeep assemble gone'
	await SparesMissing
	await DegradedArray '"reminder":true'

	run -0 mdkeep alert ack md1
	assert_contains DegradedArray
	refute_contains ArrayMissing
	run -0 mdkeep alert ack gone
	forget_events
	await SparesMissing
	forget_events
	await SparesMissing
	assert_matches '^SparesMissing( SparesMissing)*$' "$(event_names)"

	mdadm -q /dev/md1 --add "${DISKS[3]}"
	await Recovered md1
	assert_json '.resolves[0].event' DegradedArray
	echo '# nothing' >/etc/mdadm/mdadm.conf
	await FaultClosed gone
	stop_monitor
}

@test "a first sync, a check and a replacement are no alarm" {
	webhook_settings
	start_monitor
	sync_speed 1000
	mdadm -CqR /dev/md0 -l5 -n3 --size 8M "${DISKS[@]:0:3}"
	await RebuildStarted 'first sync'
	# Longer than a fault needs to be told.
	pause 2.2
	sync_speed fast
	await SpareActive
	sync_speed 1000
	md_set md0 sync_action check
	await RebuildStarted 'routine check'
	sync_speed fast
	await RebuildFinished 'routine check'
	mdkeep replace md0 "${DISKS[0]}" "${DISKS[3]}" --yes
	await MemberReplaced DISK0
	wait_until test ! -e "/sys/block/md0/md/dev-${DISKS[0]#/dev/}"
	mdkeep stop md0
	await DeviceDisappeared
	stop_monitor
	refute grep -v '"severity":"info"' "$RECEIVER_DIR/bodies"
}

@test "read errors, bad blocks, and a rebuild that leaves holes" {
	local sick
	webhook_settings '[monitor]' 'interval = 1s'
	faulty_disk sick "${DISKS[0]}"
	mdadm -CqR /dev/md0 -l5 -n3 --assume-clean --size 8M --data-offset 2M "$sick" "${DISKS[@]:1:2}"
	start_monitor
	md_set md0 "dev-${DISKS[1]#/dev/}/errors" 8
	await ReadErrors DISK1
	drop md0 "${DISKS[2]}"
	await Fail
	set_faults "$sick" read:8192+8
	mdadm -q /dev/md0 --add "${DISKS[3]}"
	await BadBlocks "$sick"
	await RebuildHoles DISK3
	assert_json .severity critical
	stop_monitor
	refute_contains RebuildFinished "$(event_names)"
	refute_contains Recovered "$(event_names)"
}

@test "a rebuild that stalls, and then does not finish" {
	webhook_settings '[monitor]' 'stall_after = 1s' 'interval = 1s'
	mdadm -CqR /dev/md0 -l1 -n2 "${DISKS[0]}" missing
	start_monitor
	md_set md0 sync_max 2048
	mdadm -q /dev/md0 --add "${DISKS[1]}"
	await SyncStalled
	assert_json .severity critical
	fail_disk md0 1
	await FailSpare DISK1
	# The kernel does not end a sync that waits at its limit.
	md_set md0 sync_max max
	await RebuildIncomplete
	stop_monitor
	refute_contains RebuildFinished "$(event_names)"
	# The monitor may see it move once more, and say that it is no longer stalled.
	refute received 'intact again'
}

@test "SMART is told when it worsens, and a sleeping disk is not" {
	webhook_settings '[monitor]' 'smart_every = 1h'
	mdadm_create /dev/md0 1 2
	smart_says "${DISKS[0]}" "{$SMART_SOUND,$SMART_PENDING}"
	smart_says "${DISKS[1]}" '{"smartctl":{"messages":[{"string":"Device is in STANDBY mode, exit(2)"}]}}'
	mdkeep monitor --once
	await SmartWarning 'pending sectors: 8'
	assert_json .member.serial DISK0
	smart_says "${DISKS[1]}" '{"smart_status":{"passed":false}}'
	mdkeep monitor --once
	assert_equal "$(event_names)" 'SmartWarning SmartFailing'
}

@test "a spare goes to the array of its group that needs it most, if it fits" {
	local tiny
	webhook_settings
	loop_disk tiny 12M
	mdadm -CqR /dev/md0 -l1 -n2 -x2 --assume-clean --size 4M "${DISKS[@]:0:3}" "$tiny"
	mdadm -CqR /dev/md1 -l1 -n3 --assume-clean "${DISKS[@]:3:2}" missing
	mdadm -CqR /dev/md2 -l1 -n2 "${DISKS[5]}" missing
	mdadm -CqR /dev/md3 -l1 -n2 --size 4M "${DISKS[6]}" missing
	fill /dev/md2 1 1M
	mkdir /etc/mdadm
	mdadm --detail --scan | sed 's/ spares=[0-9]//; /md3/!s/$/ spare-group=pool/' >/etc/mdadm/mdadm.conf
	start_monitor
	await MoveSpare DISK2
	assert_json .array.device /dev/md2
	assert_json .subject /dev/md0
	await Recovered md2
	stop_monitor
	assert_md md0 "dev-${tiny#/dev/}/state" spare
	assert_md md1 degraded 1
	assert_md md3 degraded 1
	fail_disk md2 5
	verify /dev/md2 1 1M
}

@test "an idle monitor asks the disks nothing, not even their serial numbers" {
	mdadm_create /dev/md0 1 2
	settings 'interval = 1s'
	start_monitor
	run -124 timeout 3 strace -e trace=openat -p "$MONITOR_PID"
	assert_contains '"diskseq"'
	refute_contains '"serial"'
}
