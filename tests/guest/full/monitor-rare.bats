# Events and options that the short suites leave out.
# vm: udev=yes
load ../lib
use monitor
use native

@test "an array that has failed, and one that is inactive, are told at the start" {
	webhook_settings
	mdadm_create /dev/md0 5 3
	fail_disk md0 0
	fail_disk md0 1 2>/dev/null || true
	mdadm -CqR /dev/md1 -l5 -n3 --assume-clean "${DISKS[@]:3:3}"
	mdkeep config save md1 --yes
	mdadm --stop /dev/md1
	ours --incremental "${DISKS[3]}"
	mdkeep monitor --once
	await ArrayFailed md0
	assert_json .severity critical
	await ArrayInactive md1
	assert_json .severity critical
}

@test "a write error is told" {
	webhook_settings '[monitor]' 'interval = 1s'
	mdadm_create /dev/md0 1 2
	start_monitor
	md_set md0 "dev-${DISKS[1]##*/}/state" write_error
	await WriteError DISK1
}

@test "a spare moves within its POLICY domain, and not out of it" {
	webhook_settings
	mdadm -CqR /dev/md0 -l1 -n2 -x2 --assume-clean "${DISKS[@]:0:4}"
	mdadm -CqR /dev/md1 -l1 -n2 "${DISKS[4]}" missing
	mdadm -CqR /dev/md2 -l1 -n2 "${DISKS[5]}" missing
	fill /dev/md1 1 1M
	mkdir /etc/mdadm
	local disk
	for disk in "${DISKS[@]:0:5}"; do
		echo "POLICY domain=shelf path=$(udevadm info --query=property --property=ID_PATH --value "$disk")"
	done >/etc/mdadm/mdadm.conf
	start_monitor
	await Recovered md1
	stop_monitor
	assert_md md2 degraded 1
	fail_disk md1 4
	verify /dev/md1 1 1M
}

@test "mdadm's --syslog reaches /dev/log" {
	mdadm -CqR /dev/md0 -l1 -n2 "${DISKS[0]}" missing
	rm -f /dev/log
	busybox syslogd -n -O "$PWD/syslog" 3>&- &
	wait_until test -S /dev/log
	ours --monitor --oneshot --syslog /dev/md0
	wait_until file_contains syslog 'DegradedArray event detected on md device /dev/md0'
}
