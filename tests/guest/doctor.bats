# The doctor, from a neglected machine to a valid one. The other findings are in full/doctor.bats.
load lib
use native
use monitor
use smartctl
use doctor

@test "a neglected machine gets its findings, and a valid one none" {
	run -0 mdkeep doctor
	new_array data 1 2
	rm /etc/mdadm/mdadm.conf
	md_set md127 sync_speed_max 50
	smart_says "${DISKS[1]}" "{$SMART_SOUND,$SMART_PENDING}"
	run -4 mdkeep doctor --fix --dry-run
	assert_matches 'warning: sync-limit.*50 KiB/s.*Why: .*Remedy: .*5 problems'
	assert_matches 'warning: smart.*DISK1.*warning: no-alert-route.*warning: monitor-not-running.*warning: config'
	refute test -e /etc/mdadm/mdadm.conf

	examine_machine --fix
	assert_json '.fixed[].code' $'sync-limit\nconfig'
	assert_equal "$CODES" $'smart\nno-alert-route\nmonitor-not-running'
	assert_md md127 sync_speed_max '200000 (system)'

	mdkeep replace data DISK1 "${DISKS[2]}" --wait
	mdkeep wipe "${DISKS[1]}" --yes
	webhook_settings
	start_monitor
	run -0 mdkeep doctor --json
	assert_json .findings '[]'
}
