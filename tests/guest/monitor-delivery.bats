# Alerts get out, whatever the receivers and the filesystem do.
load lib
use monitor

@test "a hung destination delays no other, and its alert outlasts a kill" {
	start_receiver slow
	local slow=$RECEIVER_DIR slow_url=$RECEIVER_URL
	echo hang >"$slow/reply"
	webhook_settings '[alert slow]' 'type = webhook' "url = $slow_url/s3cret" 'timeout = 10min'
	mdadm_create /dev/md0 1 3
	start_monitor
	fail_disk md0 1
	await Fail DISK1
	fail_disk md0 2
	await Fail DISK2
	wait_until file_contains /run/mdkeep/monitor.json '"waiting":2'
	run -0 mdkeep status
	assert_contains '2 alerts for slow are undelivered'
	refute_contains 'monitor is not running'
	run -5 mdkeep monitor

	kill_monitor
	run -0 mdkeep status
	assert_contains 'monitor is not running'
	echo 500 >"$slow/reply"
	run -1 mdkeep monitor --once
	assert_contains 'the server answered 500'
	refute_contains s3cret
	rm "$slow/reply"
	mdkeep monitor --once
	assert_equal "$(<"$slow/bodies")" "$(<"$RECEIVER_DIR/bodies")"
}

@test "Retry-After is honoured" {
	local first second
	webhook_settings
	printf '429\nRetry-After: 3\n' >"$RECEIVER_DIR/reply"
	mdadm -CqR /dev/md0 -l1 -n2 "${DISKS[0]}" missing
	start_monitor
	wait_until test -e "$RECEIVER_DIR/log"
	rm "$RECEIVER_DIR/reply"
	await DegradedArray
	{ read -r first _ && read -r second _; } <"$RECEIVER_DIR/log"
	((second - first >= 3000000)) || fail "it came again after $((second - first)) us"
	stop_monitor
}

@test "alerts go out while the state's filesystem is full, read-only or hung" {
	webhook_settings
	mdadm_create /dev/md0 1 5
	mkfs.ext4 -q -m0 "${DISKS[5]}" 2M
	mkdir -p /var/lib/mdkeep
	mount "${DISKS[5]}" /var/lib/mdkeep
	start_monitor
	wait_until test -e /var/lib/mdkeep/monitor/state.jsonl

	refute cp /dev/zero /var/lib/mdkeep/ballast 2>/dev/null
	# A kernel that writes in large folios leaves room for small ones.
	refute dd if=/dev/zero of=/var/lib/mdkeep/ballast bs=1K oflag=append,sync conv=notrunc status=none 2>/dev/null
	fail_disk md0 1
	await Fail DISK1
	await StorageFailing 'No space left'
	rm /var/lib/mdkeep/ballast
	wait_until mount -o remount,ro /var/lib/mdkeep
	fail_disk md0 2
	await Fail DISK2
	mount -o remount,rw /var/lib/mdkeep

	fsfreeze --freeze /var/lib/mdkeep
	local start=$SECONDS
	fail_disk md0 3
	await Fail DISK3
	fail_disk md0 4
	await Fail DISK4
	# Sooner than the monitor gives up on a filesystem.
	((SECONDS - start < 9)) || fail "the alerts took $((SECONDS - start)) s"
	fsfreeze --unfreeze /var/lib/mdkeep
	await Recovered 'store its state again'
	stop_monitor
	run -0 mdkeep events Fail --json
	assert_equal "${#lines[@]}" 4
}

teardown() {
	fsfreeze --unfreeze /var/lib/mdkeep 2>/dev/null || true
	standard_teardown
}

@test "a reload takes a sound file, and keeps the old settings for a bad one" {
	mdadm_create /dev/md0 1 3
	settings
	start_monitor
	fail_disk md0 1
	wait_until file_contains monitor.log Fail
	start_receiver pulse
	local pulse=$RECEIVER_DIR
	webhook_settings '[monitor]' "heartbeat_url = $RECEIVER_URL/alive" "metrics_file = $PWD/md.prom"
	kill -HUP "$MONITOR_PID"
	await DegradedArray
	wait_until file_contains "$pulse/log" 'GET /alive'

	printf '[alert other]\ntype = pigeon\n' >/etc/mdkeep/mdkeep.conf
	kill -HUP "$MONITOR_PID"
	await ConfigError '/etc/mdkeep/mdkeep.conf:2: type = pigeon'
	fail_disk md0 2
	await Fail DISK2
	wait_until file_contains md.prom 'state="faulty"} 2'
	run -0 mdkeep metrics
	assert_equal "$(<md.prom)" "$output"
	stop_monitor
	assert_contains 'mdkeep_monitor_running 0' "$(<md.prom)"
}
