# An array other than the root's lacks a disk at boot.
# shellcheck disable=SC2016
load ../lib

@test "under systemd, a timer starts it degraded and its spare is rebuilt" {
	machine_create --disks 4x32M
	machine_boot --init systemd <<-'END'
		mdkeep create data --level 5 --assume-clean --spare "${DISKS[3]}" "${DISKS[@]:0:3}"
		fill /dev/md/data 1 2M
		mdkeep stop data
		unplug 1
		cp "$REPO"/systemd/mdkeep-last-resort@.* /etc/systemd/system/
		systemctl daemon-reload
		project_udev_rules
		udevadm trigger --action=add --sysname-match='vd*' --settle
		assert_md md127 array_state inactive
		wait_until -t 90 md_is md127 degraded 0 2>/dev/null
		assert_contains "RAID array md127" "$(dmesg)"
		verify /dev/md/data 1 2M
	END
}
