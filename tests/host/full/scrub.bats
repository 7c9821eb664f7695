# A pass that is cut again and again, and the timer under systemd.
load ../lib

@test "a pass cut ten times covers every sector, repeats little and finds each mismatch once" {
	machine_create --disks 3x64M
	for boot in 1 2 3 4 5; do
		machine_boot_until_cut -e BOOT="$boot" <<-'END'
			use scrub
			if ((BOOT == 1)); then
				small_array 5 3 --size 60M
				for ((mib = 0; mib < 60; mib += 2)); do spoil "${DISKS[mib % 3]}" $((mib * 1024 + mib * 16)); done
				spoil "${DISKS[0]}" $((60 * 1024 - 4))
				mdkeep stop md0
			fi
			mdadm -q --assemble /dev/md0 "${DISKS[@]}"
			sync_speed 1200
			mdkeep scrub start md0 --wait >/dev/null 2>&1 &
			scrubber=$!
			wait_until checked_past $((BOOT * 10000 - 5000))
			echo "began $(($(md_get md0 sync_min) / 2))" >>/out/runs
			kill -KILL "$scrubber"
			wait_until checked_past $((BOOT * 10000 - 3000))
			mdkeep scrub resume md0 >/dev/null
			wait_until checked_past $((BOOT * 10000))
			position at
			echo "cut $at" >>/out/runs
			power_cut
		END
	done
	machine_boot <<-'END'
		use scrub
		mdadm -q --assemble /dev/md0 "${DISKS[@]}"
		sync_speed 1200
		mdkeep scrub start --due >/dev/null
		echo "began $(($(md_get md0 sync_min) / 2))" >>/out/runs
		sync_speed fast
		mdkeep scrub resume md0 --wait >/dev/null 2>&1 || (($? == 4))
		assert_json '.history[].mismatch_sectors' $((31 * 8)) "$(mdkeep scrub history md0 --json)"
		assert_json '.mismatches | length' 31 "$(mdkeep scrub locate md0 --json)"
	END
	cut=0 repeated=0
	while read -r what kib; do
		if [[ $what == cut ]]; then cut=$kib; else repeated=$((repeated + cut - kib)); fi
	done <"$MACHINE_OUT/runs"
	echo "# repeated $repeated KiB of 61440" >&3
	((repeated < 61440 / 6))
}

@test "the timer's unit scrubs what is due, and fails if there are mismatches" {
	machine_create --disks 3x32M
	machine_boot --init systemd <<-'END'
		use scrub
		small_array 5 3
		scrub_config 'window = always'
		cp "$REPO"/systemd/mdkeep-scrub.* /run/systemd/system/
		systemctl daemon-reload
		systemctl start mdkeep-scrub.timer
		unit_is() { [[ $(systemctl show --value -p "$1" mdkeep-scrub.service) == "$2" ]]; }
		systemctl start mdkeep-scrub.service
		wait_until unit_is ActiveState inactive
		assert_json '.history[].origin' scheduled "$(mdkeep scrub history md0 --json)"
		spoil "${DISKS[0]}" 64
		scrub_config 'window = always' 'every = 1s'
		sleep 2
		systemctl start mdkeep-scrub.service
		wait_until unit_is ActiveState failed
		unit_is ExecMainStatus 4
	END
}
