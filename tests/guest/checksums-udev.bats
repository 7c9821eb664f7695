# Arrays with checksums, as udev meets their disks.
# vm: udev=yes
load lib
use checksums
use monitor

setup() {
	standard_setup
	project_udev_rules
}

@test "udev opens the disks and starts the array, and takes an unplugged disk back" {
	checked_array 5 3 --size 2M --consistency bitmap
	mdkeep stop data
	settle
	assert_no_mapping
	udevadm trigger --action=add --settle "${DISKS[@]:0:3}"
	wait_until test -b "$A"
	assert_health data ok 1
	unplug 1
	wait_until md_is md127 degraded 1
	settle
	fill "$A" 2
	assert_health data degraded 0
	assert_json '.arrays[0].vacancies[0].serial' DISK1
	replug 1
	wait_until md_is md127 degraded 0
	unplug 0
	verify "$A" 2
	mdkeep stop data
	settle
	assert_no_mapping
}

@test "a spare of a plain array gets checksums when it is moved" {
	checked_array 1 2 --size 2M
	mdkeep create other --level 1 --size 2M --assume-clean "${DISKS[@]:2:2}" --spare "${DISKS[4]}"
	sed -i '/^ARRAY/s/$/ spare-group=all/' /etc/mdadm/mdadm.conf
	webhook_settings
	start_monitor
	unplug 0
	await SpareActive
	assert_health data ok 1
	assert_json '[.arrays[0].members[] | select(.state == "in_sync") | [.serial, .checksum_errors]]' '[["DISK4",0],["DISK1",0]]'
	unplug 1
	verify "$A" 1
}
