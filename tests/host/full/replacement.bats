# A planned replacement across a power cut.
# shellcheck disable=SC2016
load ../lib

@test "a replacement that a reboot interrupts ends with no alert and no fault" {
	machine_create --disks 4x32M
	machine_boot_until_cut <<-'END'
		use monitor
		settings
		mdkeep create data --level 5 --size 4M --assume-clean --save "${DISKS[@]:0:3}"
		fill /dev/md/data 1 2M
		start_monitor
		sync_speed 100
		mdkeep replace data DISK1 "${DISKS[3]}"
		wait_until file_contains /var/lib/mdkeep/monitor/state.jsonl '"working":"recover"'
		stop_monitor
		sync
		power_cut
	END
	machine_boot --udev yes <<-'END'
		use monitor
		use native
		sync_speed fast
		mdkeep assemble data
		mdkeep wait data
		mdkeep status --check
		webhook_settings
		start_monitor
		await MemberReplaced DISK1
		stop_monitor
		refute grep -v '"severity":"info"' "$RECEIVER_DIR/bodies"
		drop /dev/md/data "${DISKS[0]}"
		verify /dev/md/data 1 2M
	END
}
