# What happens while no monitor runs, and over a power cut.
# shellcheck disable=SC2016
load ../lib

@test "a disk that dropped out while the monitor was down is reported after the reboot" {
	machine_create --disks 2x32M
	machine_boot <<-'END'
		use native
		use monitor
		new_array data 1 2
		settings
		start_monitor
		stop_monitor
		drop /dev/md/data "${DISKS[1]}"
		fill /dev/md/data 1 1M
		mdkeep stop data
	END
	machine_boot <<-'END'
		use monitor
		for disk in "${DISKS[@]}"; do mdkeep incremental add $disk; done
		mdkeep wait data
		webhook_settings
		start_monitor
		await Fail DISK1
	END
}

# A RAID6 whose power goes while one file is being written. The bitmap has no bit for the other.
cut_under_writes() {
	machine_create --disks 4x64M
	machine_boot_until_cut <<-'END'
		mdkeep create md0 --level 6 --chunk 64K --bitmap-chunk 4M --assume-clean "${DISKS[@]}"
		mkfs.ext4 -q -b 4096 -O ^has_journal -E nodiscard,lazy_itable_init=0 /dev/md0
		mount /dev/md0 /mnt
		fill /mnt/padding 1 24M
		fill /mnt/quiet 2 1M
		fill /mnt/more 1 24M
		fill /mnt/busy 3 1M
		umount /mnt
		mount -o noatime /dev/md0 /mnt
		is_clean() { [[ $(</proc/mdstat) == *'bitmap: 0/'* ]]; }
		wait_until -t 30 is_clean
		churn /mnt/busy same &
		pause 1
		power_cut
	END
}

@test "a disk that goes before the resync leaves the files that were being written in doubt, until they are made anew" {
	cut_under_writes
	machine_boot <<-'END'
		mdkeep assemble md0 "${DISKS[@]:0:2}" --force --yes
		mount -o noatime /dev/md0 /mnt
		assert_json '.arrays[0].data' doubtful "$(mdkeep status md0 --json)"
		sync_speed fast
		mdkeep add md0 "${DISKS[2]}" --wait --yes || true
		mdkeep add md0 "${DISKS[3]}" --wait --yes || true
		output=$(mdkeep scrub locate md0) || true
		assert_contains /mnt/busy
		refute_contains /mnt/quiet
		pause 1.1
		rm /mnt/busy
		fill /mnt/busy 3 1M
		output=$(mdkeep scrub locate md0) || true
		refute_contains /mnt/busy
		mdkeep scrub accept md0 --yes
		mdkeep status md0 --check
	END
}

@test "the resync of stale parity gives way to no load" {
	cut_under_writes
	machine_boot <<-'END'
		use tuning
		mdkeep assemble md0 --read-only
		start_tuner
		echo 1 >/sys/block/md0/md/sync_speed_max
		echo 0 >/sys/block/md0/md/sync_max
		mdkeep mdadm --readwrite /dev/md0
		echo system >/sys/block/md0/md/sync_speed_max
		start_reads /dev/md0 512
		is_unbounded() { (($(md_get md0 sync_speed_min | cut -d' ' -f1) >= 1000000)); }
		wait_until is_unbounded
		pause 2
		runs_freely
	END
}
