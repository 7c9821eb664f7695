# Machines that outlive a boot, shown with Debian's mdadm.
load lib

@test "disks and flushed state survive a power cut" {
	machine_create --disks 2x16M
	machine_boot_until_cut <<-'END'
		mdadm_create /dev/md0 1 2
		fill /dev/md0 7
		mdadm --detail --scan >/etc/mdadm/mdadm.conf
		sync /etc/mdadm/mdadm.conf
		echo unflushed >/var/lib/mdkeep/note
		power_cut
	END
	machine_boot <<-'END'
		mdadm --assemble /dev/md0
		verify /dev/md0 7
		refute file_is /var/lib/mdkeep/note unflushed
	END
}

@test "a run that resumes repeats only what has not passed on the same files and choices" {
	local suite=$REPO/tests/unit/feature/status/test_bay.c
	export CUT_SEED=$EPOCHREALTIME
	run -0 "$REPO/tests/run" --resume "$suite"
	assert_matches '^ok ' "$(grep test_bay <<<"$output")"
	run -0 "$REPO/tests/run" --resume "$suite"
	assert_matches '^earlier .* [1-9][0-9]* passed' "$(grep test_bay <<<"$output")"
	CUT_SEED=other$CUT_SEED run -0 "$REPO/tests/run" --resume "$suite"
	refute_contains earlier
}
