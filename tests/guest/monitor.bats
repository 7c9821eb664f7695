# What the monitor notices, and what it says of it.
# vm: udev=no,yes
load lib
use monitor

@test "a failure, the rebuild and the recovery reach a webhook" {
	webhook_settings
	mdadm_create /dev/md0 1 2
	start_monitor --json
	run -0 mdkeep fail md0 "${DISKS[1]}" --yes
	await Fail
	assert_json .severity critical
	assert_json .array.device /dev/md0
	assert_json .array.redundancy 0
	assert_json .member.serial DISK1
	assert_json .advice "mdkeep replace md0 ${DISKS[1]} NEW-DISK"
	assert_contains 'No redundancy is left'
	local sent=$output

	run -0 mdkeep replace md0 "${DISKS[1]}" "${DISKS[2]}" --yes
	await Recovered 'is intact again'
	await SpareActive DISK2
	assert_matches '^Fail (RebuildStarted )?(Rebuild[0-9]+ )*RebuildFinished SpareActive Recovered$' "$(event_names)"
	stop_monitor
	assert_equal "$(<monitor.out)" "$(<"$RECEIVER_DIR/bodies")"
	run -0 mdkeep events --json
	assert_equal "$output" "$(<monitor.out)"
	run -0 mdkeep events md0 --severity critical --json
	assert_equal "$output" "$sent"
	run -0 mdkeep events --last 1
	assert_contains 'Array md0 is intact again'
	assert_contains 'critical: Fail: Array md0' "$(<monitor.log)"
}

@test "an unplugged disk is named though no I/O has revealed it" {
	webhook_settings
	mdadm_create /dev/md0 6 4
	start_monitor
	unplug 2
	await MemberUnplugged
	assert_json .severity warning
	assert_json .array.redundancy 1
	assert_json .member.serial DISK2
	assert_contains 'serial DISK2'
	stop_monitor
}
