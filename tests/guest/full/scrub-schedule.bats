# The schedule against the real clock, signals, and the files that run it without the monitor.
load ../lib
use scrub
use monitor

WANTS=/etc/systemd/system/mdmonitor.service.wants

setup() {
	standard_setup
	read -r uptime _ </proc/uptime
	BOOT_TIME=$((EPOCHSECONDS - ${uptime%.*}))
}

teardown() {
	read -r uptime _ </proc/uptime
	date -s "@$((BOOT_TIME + ${uptime%.*}))" >/dev/null
	rm -f "$WANTS/mdcheck_start.timer"
	standard_teardown
}

@test "the monitor stops at the end of the window, goes on the next night, and tells when a pass is overdue" {
	small_array 5 3 --size 30M
	scrub_config 'window = 01:00-02:00' 'every = weekly' '[tune]' 'mode = off'
	sync_speed 1000
	date -s '2030-01-01 01:59:54' >/dev/null
	start_monitor --json
	wait_until md_is md0 sync_action check
	wait_until -t 8 md_is md0 sync_action idle
	wait_until scrub_is md0 waiting
	assert_no_limits
	date -s '2030-01-20 12:00' >/dev/null
	kill -HUP "$MONITOR_PID"
	wait_until file_contains monitor.out ScrubOverdue
	assert_md md0 sync_action idle
	date -s '2030-01-21 01:00' >/dev/null
	kill -HUP "$MONITOR_PID"
	wait_until md_is md0 sync_action check
	refute md_is md0 sync_min 0
	stop_monitor
	assert_md md0 sync_action idle
	sync_speed fast
	start_monitor --json
	wait_until file_contains monitor.out ScrubFinished
}

@test "the monitor's scrub steps aside for a replacement, and goes on after it" {
	small_array 1 2 --size 30M
	mdadm -q /dev/md0 --add "${DISKS[2]}"
	scrub_config 'window = always' '[tune]' 'mode = off'
	sync_speed 1000
	start_monitor --json
	wait_until checked_past 500
	md_set md0 "dev-${DISKS[0]##*/}/state" want_replacement
	wait_until -t 10 md_is md0 sync_action recover
	sync_speed fast
	wait_until file_contains monitor.out ScrubFinished
	assert_no_limits
}

@test "after a hang-up the scrub goes on in the background, and after SIGTERM it stops" {
	small_array 1 2 --size 30M
	sync_speed 1000
	mdkeep scrub start md0 --wait 3>&- &
	scrubber=$!
	wait_until checked_past 1500
	kill -TERM "$scrubber"
	wait "$scrubber" || true
	assert_md md0 sync_action idle
	assert_no_limits
	mdkeep scrub resume md0 --wait 3>&- &
	scrubber=$!
	wait_until checked_past 3500
	kill -HUP "$scrubber"
	wait "$scrubber" || true
	sync_speed fast
	wait_until grep -qr '"history"' /var/lib/mdkeep/scrub
}

@test "the cron line says nothing unless a scrub finds something" {
	small_array 5 3
	line=$(sed -n 's/^[^#].* root //p' "$REPO/conf/mdkeep.cron")
	scrub_config 'every = never'
	run -0 sh -c "$line"
	assert_equal "$output" ''
	scrub_config 'window = always'
	spoil "${DISKS[0]}" 3000
	run -0 sh -c "$line"
	assert_contains 'That is damage'
}

@test "beside mdadm's own schedule, nothing is due unless a period is set" {
	small_array 1 2
	mkdir -p "$WANTS"
	ln -s "$MDADM_DIR/lib/systemd/system/mdcheck_start.timer" "$WANTS"
	scrub_config 'window = always'
	run -0 mdkeep scrub start --due
	assert_contains 'No scrub is due'
	scrub_config 'window = always' 'every = monthly'
	run -0 mdkeep scrub start --due --wait --json
	assert_json .changed true
}
