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

# bats test_tags=slow
@test "a GPT that mdadm left on whole disks is found, and the advice removes it; we leave none" {
	local disk
	for disk in "${DISKS[@]:0:4}"; do
		sfdisk -q --no-tell-kernel --label gpt "$disk" <<<,
	done
	ours -C /dev/md1 -q -R -l1 -n2 --assume-clean "${DISKS[@]:2:2}"
	assert_equal "$(wipefs -i -O TYPE "${DISKS[2]}")" linux_raid_member
	mdadm -C /dev/md0 -q -R -l1 -n2 --assume-clean "${DISKS[@]:0:2}"
	run mdkeep doctor
	assert_contains "${DISKS[0]} (serial DISK0) also has the stale signature of a GPT"
	sync_speed fast
	while read -r line; do
		eval "$line"
		wait_idle md0
	done < <(grep '^ *wipefs' <<<"$output")
	refute_contains stale-signature "$(mdkeep doctor)"
}
