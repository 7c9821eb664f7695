# What a person does on purpose raises no alert, and one dead disk raises one.
load lib

setup() {
	standard_setup
	use native
	use monitor
	webhook_settings
}

alerts() { grep -v '"severity":"info","array"' "$RECEIVER_DIR/bodies" || true; }

@test "a replacement is no alert, though it is cancelled, or nobody sees it under way" {
	new_array data 1 2 --size 4M
	start_monitor
	sync_speed 100
	mdkeep replace data "${DISKS[0]}" "${DISKS[2]}"
	await RebuildStarted
	mdkeep replace data --cancel
	await ReplaceCancelled DISK2
	stop_monitor
	mdkeep replace data "${DISKS[0]}" "${DISKS[3]}"
	mdkeep stop data
	mdkeep assemble data
	sync_speed fast
	run -0 mdkeep wait data
	run -0 mdkeep status --check
	mdkeep replace data "${DISKS[1]}" "${DISKS[4]}" --wait
	# As after a reboot.
	rm -r /run/mdkeep
	sed -i '1s/"boot":"[^"]*"/"boot":"earlier"/' /var/lib/mdkeep/monitor/state.jsonl
	start_monitor
	await MemberReplaced DISK0
	await MemberReplaced DISK1
	stop_monitor
	assert_equal "$(alerts)" ''
}

@test "an expected array that a command stops is no fault, but one that vanishes is" {
	new_array data 1 2 --size 4M --save
	start_monitor
	ours --stop /dev/md/data
	await DeviceDisappeared
	run -0 mdkeep status --check
	assert_contains 'mdkeep assemble data'
	# At its start the monitor tells every fault at once.
	stop_monitor
	start_monitor
	mdkeep assemble data
	assert_equal "$(alerts)" ''
	md_set /dev/md/data array_state clear
	await ArrayMissing
	run -4 mdkeep status --check
}

# bats test_tags=slow
@test "one dead disk under two arrays is one alert, and one recovery" {
	local name
	partition "${DISKS[0]}" 6M 6M
	partition "${DISKS[1]}" 6M 6M
	for name in 1 2; do
		mdkeep create "a$name" --level 1 --assume-clean "${DISKS[0]}$name" "${DISKS[1]}$name" >/dev/null
	done
	start_monitor
	md_set /dev/md/a1 "dev-${DISKS[1]##*/}1/state" faulty
	await Fail 'also under a2'
	md_set /dev/md/a2 "dev-${DISKS[1]##*/}2/state" faulty
	run -0 mdkeep status --json
	assert_json '.disk_faults[0].arrays | length' 2
	run mdkeep doctor
	assert_equal "$(grep -c 'mdkeep replace' <<<"$output")" 1
	sync_speed fast
	mdkeep replace a1 "${DISKS[1]}" "${DISKS[2]}" --wait
	await Recovered
	stop_monitor
	assert_equal "$(alerts | wc -l) $(grep -c '"event":"Recovered"' "$RECEIVER_DIR/bodies")" '1 1'
	assert_contains 'Array a2: /dev/vdb2' "$(<monitor.log)"
}
