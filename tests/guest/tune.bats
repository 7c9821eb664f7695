# The tuner, `mdkeep tune`, and what create picks. The longer stories are in full/tuner.bats.
load lib
use tuning

@test "a check is held back under load, runs freely after it, and a stop restores everything" {
	slow_disks 3
	quick_array /dev/md0 5 "${SLOW[@]}"
	start_tuner
	md_set md0 sync_action check
	wait_until runs_freely
	start_reads /dev/md0
	wait_until is_held
	wait_until file_contains monitor.log 'applications are using it'
	run -0 mdkeep status md0
	assert_contains 'check is held back'
	stop_load
	wait_until runs_freely
	run -0 mdkeep status md0
	refute_contains 'held back'
	stop_monitor
	is_untouched
}

@test "a killed tuner leaves no limit, and the admin's value stays" {
	slow_disks 2
	quick_array /dev/md0 1 "${SLOW[@]}"
	md_set md0 sync_speed_min 77
	md_set md0 sync_action check
	start_reads /dev/md0
	start_tuner
	wait_until is_held
	kill -KILL "$MONITOR_PID"
	wait_until md_is md0 sync_speed_max '200000 (system)'
	assert_md md0 sync_speed_min '77 (local)'
}

@test "tune shows its advice and sets it only with --apply" {
	mdadm_create /dev/md0 5 3
	run -0 mdkeep tune md0 --apply --dry-run
	assert_md md0 stripe_cache_size 256
	printf '[tune]\nstripe_cache_budget = 12M\nsync_speed_max = 300M\n' >tune.conf
	run -0 mdkeep tune --config tune.conf
	assert_matches 'stripe_cache_size +256 +kernel +1024 '
	run -0 mdkeep tune md0 --config tune.conf --apply --json
	assert_json '.arrays[0].knobs[].set_by' $'kernel\nadmin\nadmin\nkernel\nkernel'
	assert_md md0 stripe_cache_size 1024
	assert_md md0 sync_speed_max '307200 (local)'
}

@test "create picks the chunk for the media and gives the alignment" {
	slow_disks 3
	run -0 mdkeep create fast --level 5 "${SLOW[@]}" --dry-run
	assert_contains 'stride=16,stripe_width=32 /dev/md/fast'
	run -0 mdkeep create slow --level 6 "${DISKS[@]:0:5}" --dry-run
	assert_contains 'mkfs.xfs -d su=512k,sw=3 /dev/md/slow'
}
