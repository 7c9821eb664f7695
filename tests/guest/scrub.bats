# Passes: starting, stopping, going on, and giving way.
load lib
use scrub
use native
use monitor

@test "a pass goes on after a pause and a new name, and counts each mismatch once" {
	small_array 5 3 --size 8M
	for kib in 64 2000 2100 8188; do spoil "${DISKS[0]}" "$kib"; done
	forget_stripes
	sync_speed 1500
	run -0 mdkeep scrub start md0
	wait_until checked_past 2200
	run -0 mdkeep scrub pause md0 --json
	assert_json '.scrubs[0].state' paused
	assert_md md0 sync_action idle
	assert_no_limits
	done_bytes=$(json '.scrubs[0].pass.done_bytes')
	((done_bytes > 1 << 20))
	mdkeep stop md0
	rm -r /run/mdkeep
	mdadm --assemble /dev/md1 "${DISKS[@]:0:3}"
	run -0 mdkeep scrub resume md1
	assert_md md1 sync_min $((done_bytes / 512))
	sync_speed fast
	run -4 mdkeep scrub resume md1 --wait
	run -0 mdkeep scrub history md1 --json
	assert_json '.history[].mismatch_sectors' 32
}

@test "--for stops on time, cancel forgets the place, and a dry run starts nothing" {
	small_array 1 2 --size 30M
	sync_speed 1000
	run -0 mdkeep scrub start md0 --dry-run
	assert_md md0 sync_action idle
	run -0 mdkeep scrub start md0 --for 1
	assert_md md0 sync_action check
	wait_until -t 5 md_is md0 sync_action idle
	scrub_is md0 paused
	run -0 mdkeep scrub cancel md0
	run -0 mdkeep scrub history md0 --json
	assert_json '.history[].outcome' cancelled
	assert_no_limits
}

@test "a member fails after the scrubbing process was killed, and the rebuild finishes" {
	small_array 5 3 --size 8M
	fill /dev/md0 1 2M
	mdadm -q /dev/md0 --add "${DISKS[3]}"
	sync_speed 1500
	mdkeep scrub start md0 --wait 3>&- &
	scrubber=$!
	wait_until checked_past 1000
	kill -KILL "$scrubber"
	md_set md0 "dev-${DISKS[0]##*/}/state" faulty
	sync_speed fast
	wait_until md_is md0 "dev-${DISKS[3]##*/}/state" in_sync
	wait_idle md0
	verify /dev/md0 1 2M
	scrub_is md0 interrupted
	run -0 mdkeep scrub resume md0 --wait
	assert_no_limits
	drop md0 "${DISKS[1]}"
	refused degraded scrub start md0
}

@test "a check that ended with nobody watching counts, and a mirror's difference is no fault until it is located" {
	small_array 1 2 --size 8M
	spoil "${DISKS[0]}" 8000
	sync_speed 1500
	mdkeep scrub start md0 --wait 3>&- &
	scrubber=$!
	wait_until checked_past 1000
	kill -KILL "$scrubber"
	sync_speed fast
	wait_idle md0
	assert_health md0 ok 1
	assert_contains mirror-mismatch
	assert_contains 'Last scrubbed in full'
	run -4 mdkeep scrub locate md0
	assert_health md0 warning 0
}

@test "--due keeps to the window and the period" {
	small_array 1 2
	printf -v hour '%(%-H)T' -1
	scrub_config "window = $(((hour + 2) % 24)):00-$(((hour + 3) % 24)):00"
	run -0 mdkeep scrub start --due --wait
	assert_contains 'No scrub is due'
	scrub_config 'window = always' '[array md0]' 'scrub.every = never'
	run -0 mdkeep scrub start --due --wait
	assert_contains 'No scrub is due'
	scrub_config 'window = always'
	run -0 mdkeep scrub start --due --wait --json
	assert_json '.scrubs[0].last_full.origin' scheduled
	run -0 mdkeep scrub start --due
	assert_contains 'No scrub is due'
}

@test "the monitor scrubs arrays on shared disks in turn, and alerts by level" {
	partition "${DISKS[0]}" 6M 6M
	partition "${DISKS[1]}" 6M 6M
	mdadm -q --create /dev/md0 --run -l 1 -n 2 --assume-clean --data-offset 1M "${DISKS[0]}1" "${DISKS[1]}1"
	mdadm -q --create /dev/md1 --run -l 5 -n 3 --assume-clean --data-offset 1M --size 4M "${DISKS[0]}2" "${DISKS[1]}2" "${DISKS[2]}"
	spoil "${DISKS[0]}1" 64
	spoil "${DISKS[2]}" 3000
	scrub_config 'window = always' '[tune]' 'mode = off'
	sync_speed 1000
	start_monitor --json
	wait_until md_is md0 sync_action check
	wait_until scrub_is md1 waiting
	assert_md md1 sync_action idle
	sync_speed fast
	wait_until grep -q '"ScrubMismatch","severity":"critical".*Parity does not match' monitor.out
	wait_until grep -q '"ScrubMismatch","severity":"critical".*The copies differ' monitor.out
}

@test "the monitor adopts a check of someone else's" {
	small_array 1 2 --size 8M
	scrub_config 'every = never' '[tune]' 'mode = off'
	start_monitor --json
	sync_speed 1000
	md_set md0 sync_action check
	wait_until grep -qr '"run_foreign":true' /run/mdkeep/scrub-live
	sync_speed fast
	wait_until file_contains monitor.out ScrubFinished
	run -0 mdkeep scrub history md0 --json
	assert_json '.history[].origin' adopted
}
