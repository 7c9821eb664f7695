# Seeded corruption at each level, and odd disks. CORRUPTION_SEED picks other corruptions.
# vm: udev=no disks=8x24M timeout=3600
TEST_TIMEOUT=1200
load ../lib
use checksums

# Forty rounds of five corruptions. Every other round comes while the array is stopped, when tags are spoilt too.
survives_corruption() {
	local round seed=${CORRUPTION_SEED:-0} disk=${DISKS[0]} first count=0 made
	hurry_kernel
	checked_array "$@"
	read -r first < <(cat /sys/block/md*/md/"dev-$(basename "$(mapping_of "$disk")")"/offset)
	for ((round = 0; round < 40; round++)); do
		((round % 2)) || mdkeep stop data >/dev/null
		for ((made = 0; made < 5; seed++)); do
			((round % 2 && seed % 6 == 0)) || { corrupt "$disk" "$seed" $((first * 512 + 65536)) && made=$((made + 1)); }
		done
		((round % 2)) || mdkeep assemble data >/dev/null
		forget_stripes
		((round % 4 > 1)) || verify "$A" 1
		mdkeep scrub start data --wait
		checksum_range "$(mapping_of "$disk")" 20M >/dev/null
		verify "$A" 1
		run -0 mdkeep status --json --check
		assert_json "[.arrays[].members[] | select(.read_errors > 0 or .state != \"in_sync\" or (.checksum_errors // 0) > 0) |
			[.device, .state, .read_errors, .checksum_errors > $count]]" "[[\"$disk\",\"in_sync\",0,true]]"
		count=$(errors_of "$disk")
	done
}

# On one member more than the redundancy covers.
fails_to_read() {
	local disk
	for disk in "${DISKS[@]:0:$1}"; do spoil_at "$disk" 4096 2048; done
	forget_stripes
	run -1 verify "$A" 1
	assert_contains 'Input/output error'
	run -4 mdkeep status data --json --check
	assert_json '.arrays[0].data' lost
}

@test "raid1" {
	survives_corruption 1 2
	fails_to_read 2
}

@test "raid4" {
	survives_corruption 4 3
	fails_to_read 2
}

@test "raid5" {
	survives_corruption 5 3
	fails_to_read 2
}

@test "raid6" {
	survives_corruption 6 4
	fails_to_read 3
}

@test "raid10" {
	survives_corruption 10 4
	fails_to_read 2
}

@test "raid50" {
	survives_corruption 50 6
	fails_to_read 2
}

@test "raid60" {
	survives_corruption 60 8
	fails_to_read 3
}

@test "4Kn disks keep their block size, and a huge one is usable at once" {
	local one two
	loop_disk one 32M 4096
	loop_disk two 32M 4096
	mdkeep create native --level 1 --checksums --wait "$one" "$two"
	assert_equal "$(blockdev --getss /dev/md/native)" 4096
	fill /dev/md/native 1
	fill "$one" 9 1M 8M
	run -0 mdkeep scrub start native --wait
	assert_contains "repaired corrupt data on $one"
	verify /dev/md/native 1

	loop_disk one 4T
	loop_disk two 4T
	mdkeep create huge --level 1 --checksums --assume-clean "$one" "$two"
	assert_equal "$(blockdev --getss /dev/md/huge)" 512
	fill /dev/md/huge 1 1M 3T
	assert_contains 'still being computed' "$(mdkeep status huge)"
	run -5 mdkeep wait huge --timeout 1
	mdkeep stop huge
	mdkeep assemble huge
	verify /dev/md/huge 1 1M 3T
}
