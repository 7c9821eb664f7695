# Stored state of version 1: all that the first release wrote, and later records that only a real array can open.
load lib
load ../fixtures/state-v1
use hung

teardown() {
	unhang
	standard_teardown
}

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

# sample FIXTURE PATH
sample() {
	install -D -m 644 "$REPO/tests/fixtures/$1" "$2"
}

@test "SMART readings and published settings of version 1 open" {
	new_array home 1 2
	sample smart-readings-v1 /run/mdkeep/smart/readings.json
	run -0 mdkeep metrics
	assert_matches 'celsius\{[^}]*DISK0[^}]*\} 41'
	sample public-settings-v1 /var/lib/mdkeep/settings/public.conf
	install -D -m 600 /dev/null /etc/mdkeep/mdkeep.conf
	run -0 setpriv --reuid 65534 --regid 65534 --clear-groups /usr/sbin/mdkeep scrub status home --json
	assert_json '.scrubs[0].schedule.every_seconds' 604800
}

@test "a note of version 1 says at once that a disk hangs" {
	local disk name counts
	hanging_disk disk "${DISKS[1]}"
	mdadm --create /dev/md0 --quiet --run --level 1 --raid-devices 2 --assume-clean "${DISKS[0]}" "$disk"
	hang inner
	stuck_write md0
	name=dm-$(stat -Lc %T "$disk")
	read -ra counts <"/sys/block/$name/stat"
	sample hung-v1 "/run/mdkeep/hung/$name"
	sed -i "s/:0}/:$((counts[0] + counts[4] + counts[11] + counts[15]))}/" "/run/mdkeep/hung/$name"
	MDKEEP_PROBE_TIMEOUT=1h ends mdkeep status md0 --json
	assert_json '.arrays[0].faults[0].code' member-hung
}

@test "a note of version 1 says that a resync is of new space" {
	local note=/run/mdkeep/intent/md127
	new_array data 5 3 --size 2M --consistency bitmap
	sync_speed 1
	mdkeep grow data --size max --yes
	sample first-sync-v1 "$note"
	sed -i "s|BOOT/INODE|$(</proc/sys/kernel/random/boot_id)/$(stat -c %i /sys/block/md127/md/sync_action)|" "$note"
	mdadm --quiet /dev/md127 --fail "${DISKS[0]}"
	assert_json '.arrays[0].data' intact "$(mdkeep status data --json)"
	rm "$note"
	assert_json '.arrays[0].data' doubtful "$(mdkeep status data --json)"
}
