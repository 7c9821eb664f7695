# All of /var/lib/mdkeep, as the first release wrote it.
load lib
load ../fixtures/state-v1

@test "state of version 1 opens whole" {
	stage_arrays >/dev/null 2>&1
	mdkeep add data "${DISKS[3]}"
	fill /dev/md/data 1 4M
	rm -r /var/lib/mdkeep
	cp -r "$REPO/tests/fixtures/state-v1" /var/lib/mdkeep
	run -0 mdkeep undo --list
	assert_contains "Create raid5 array data"
	run -0 mdkeep scrub history data --json
	assert_contains '"mismatch'
	run -0 mdkeep events
	assert_contains SmartWarning
	sync_speed fast
	run -0 mdkeep monitor --once
	refute_contains StateUnreadable
	refute_contains SmartWarning
	assert_contains '"acknowledged":true' "$(</var/lib/mdkeep/monitor/state.jsonl)"
	mdkeep wait data
	assert_md /dev/md/data level raid6
	verify /dev/md/data 1 4M
}
