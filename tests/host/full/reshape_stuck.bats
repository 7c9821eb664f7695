# Reshapes from which only a restart frees the kernel, and the way back that status gives.
load ../lib

@test "a failure too many: wait ends, stop is refused, other arrays go on, and rescue brings all back" {
	machine_create --disks 6x12M
	machine_boot_until_cut <<-'END'
		use traps
		mdadm --create /dev/md1 --quiet --run -l1 -n2 -e1.2 --assume-clean "${DISKS[@]:4:2}"
		faulty_disk first "${DISKS[0]}"
		faulty_disk second "${DISKS[1]}"
		DISKS[0]=$first DISKS[1]=$second
		small_array 5 3 --bitmap none
		fill /dev/md0 1 12M
		slow_reshape --add "${DISKS[3]}"
		set_faults "$first" all:0+24576
		wait_until md_is md0 degraded 1
		set_faults "$second" all:0+24576
		sync_speed fast
		wait_until status_has reshape-stuck

		mdkeep wait md0 >said 2>&1 && status=0 || status=$?
		assert_equal "$status" 4
		refute file_contains said 'mdkeep stop'
		refute file_contains said 'is safe'
		refute file_contains said ' left'$'\n'
		grep -o 'mdkeep rescue [0-9a-f:]*' <(mdkeep status md0 --json) | head -n1 >/out/advice
		mdkeep stop md0 && status=0 || status=$?
		assert_equal "$status" 3

		mdkeep fail md1 "${DISKS[4]}" --yes
		power_cut
	END
	machine_boot <<-'END'
		use traps
		sync_speed fast
		$(</out/advice) --commit --plan 1 --yes
		mdkeep wait /dev/md0 || (($? == 4))
		wait_until md_is md0 reshape_position none
		verify /dev/md0 1 12M
	END
}

@test "a bad sector with no other copy: after the restart the array works, and the advice ends its reshape" {
	machine_create --disks 4x12M
	machine_boot_until_cut <<-'END'
		use traps
		weak_array 5 3 8320
		slow_reshape --add "${DISKS[3]}"
		mdkeep fail md0 "${DISKS[1]}" --yes
		sync_speed fast
		mdkeep wait md0 >said 2>&1 && status=0 || status=$?
		assert_equal "$status" 4
		status_has reshape-stuck
		power_cut
	END
	machine_boot <<-'END'
		use traps
		sync_speed fast
		mdkeep assemble md0 "${DISKS[0]}" "${DISKS[@]:2:2}" --degraded --force --yes
		mdkeep wait md0 >said 2>&1 && status=0 || status=$?
		assert_equal "$status" 4
		verify /dev/md0 1 8M
		eval "$(json '.arrays[0].command' "$(mdkeep status md0 --json)")"
		mdkeep wait md0 >said 2>&1 || true
		assert_md md0 reshape_position none
		status_has doubtful-data
		verify /dev/md0 1 8M
		verify /dev/md0 1 3M 9M
		mdkeep stop md0
	END
}
