# The comparison of levels, against figures worked out by hand.
load lib

@test "twelve disks of 4 TiB" {
	run -0 mdkeep layout --disks 12 --disk-size 4T --speed 128M --iops 100 --error-rate 15 --json
	assert_json '[.layouts[] | [.level, .capacity_bytes / pow(2; 40), .redundancy, .redundancy_at_best, .write_iops]]' \
		'[["raid0",48,0,0,1200],["raid1",4,11,11,100],["raid5",44,1,1,300],["raid6",40,2,2,200],["raid10",24,1,6,600],["raid50",40,1,2,300],["raid60",32,2,4,200]]'
	assert_json '[.layouts[].read_error_loses_data]' '[false,false,true,false,true,true,false]'
	assert_json '.layouts[2].rebuild_seconds' 32768
	# 1 - exp(-11 * 2^45 / 10^15), and the same for 1 and 5 disks.
	assert_json '[.layouts[0, 2, 4, 5].read_error_chance]' '[null,0.3209,0.03457,0.1613]'
}

@test "only levels that suit the disks are listed" {
	run -0 mdkeep layout --disks 9 --disk-size 1T
	assert_matches 'raid50 \(3\) +6 TiB +1-3 '
	refute_contains raid60
	assert_contains 'Assumed: each disk streams 150 MiB/s'
	run -2 mdkeep layout --level 6 --disks 3 --disk-size 1T
	assert_contains 'needs at least 4'
	run -2 mdkeep layout --level 60 --groups 3 --disks 9 --disk-size 1T
}

@test "unequal disks leave room unused, except in raid0" {
	cd "$BATS_TEST_TMPDIR"
	truncate -s 1G a b
	truncate -s 3G c
	run -0 mdkeep layout a b c --json
	assert_json '[.layouts[0, 2] | .capacity_bytes, .unused_bytes | . / pow(2; 30)]' '[5,0,2,2]'
	run -2 mdkeep layout a a
}

@test "figures past the limits are refused" {
	local arguments
	for arguments in '--disks 4' '--disks 1 --disk-size 1T' '--disks 1920 --disk-size 1T' '--disks 4 --disk-size 0K' \
		'--disks 4 --disk-size 2000T' '--disks 4 --disk-size 1T --speed 0M' '--disks 4 --disk-size 1T --error-rate 99'; do
		# shellcheck disable=SC2086
		run -2 mdkeep layout $arguments
	done
	run -0 mdkeep layout --disks 1919 --disk-size 1024T --level 5 --json
	assert_json '.layouts[0].read_error_chance == 1' true
}
