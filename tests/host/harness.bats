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

@test "mending one long suite repeats it and the short ones, and a change to the source repeats all" {
	source "$REPO/tests/vm/resume.bash"
	is_quick() { false; }
	records() {
		BUILD=build filter='' find_passed
		for suite in full/mended full/other short; do file_of_job "run_host tests/host/$suite.bats 6.12 all"; done
	}
	git init -q "$BATS_TEST_TMPDIR/checkout"
	cd "$BATS_TEST_TMPDIR/checkout"
	mkdir -p tests/host/full
	touch main.c tests/host/{full/mended,full/other,short}.bats
	records >../first
	echo change >tests/host/full/mended.bats
	assert_equal "$(records | grep -nFf ../first | cut -d: -f1)" 2
	echo change >main.c
	refute grep -Ff ../first <(records)
}
