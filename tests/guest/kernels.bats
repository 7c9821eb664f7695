# What differs from kernel to kernel. Each test holds on all of them; `make check-full` runs it on each.
load lib
use kernels
use monitor

@test "a recorded block size is shown; a kernel that refuses it is told apart, and the advice mends the array" {
	stopped_mirror
	record_block_size 512 "${DISKS[@]:0:2}"
	run -0 mdkeep examine "${DISKS[0]}" --json
	assert_json '.devices[0].superblocks[0].recorded_block_bytes' 512
	if kernel_records_block_size; then
		mdkeep assemble data
		assert_contains 'recorded: kernels before Linux 6.19' "$(mdkeep detail data)"
		mdkeep stop data
		mdkeep assemble data --forget-block-size
	else
		assert_contains 'before Linux 6.19' "$(mdkeep rescue "${DISKS[@]:0:2}")"
		run -1 ours -I "${DISKS[0]}"
		assert_contains --forget-block-size
		refused kernel-too-old assemble data
		run -3 mdkeep assemble data
		paste_command
	fi
	verify /dev/md/data 1 1M
	refute_contains recorded: "$(mdkeep detail data && mdkeep examine "${DISKS[@]:0:2}")"
}

@test "forgetting a block size that is larger than the members' takes a yes" {
	stopped_mirror
	record_block_size 4096 "${DISKS[@]:0:2}"
	run -3 mdkeep assemble data --forget-block-size
	assert_contains 'partition table'
	mdkeep assemble data --forget-block-size --yes
	verify /dev/md/data 1 1M
}

@test "a lockless bitmap that the kernel lacks is explained, and dropped only with a full resync" {
	refused kernel-too-old create data --level 1 --bitmap lockless "${DISKS[@]:0:2}"
	wait_until test ! -e /sys/block/md1048575
	stopped_mirror
	set_bitmap_version 6 "${DISKS[@]:0:2}"
	fill "${DISKS[1]}" 7 4K 20M
	assert_contains 'lockless; ' "$(mdkeep examine "${DISKS[0]}")"
	run -3 mdkeep assemble data
	assert_contains 'lockless bitmap, which this kernel lacks'
	sync_speed fast
	paste_command
	mdkeep wait data
	verify /dev/md/data 1 1M
	assert_equal "$(checksum_range "${DISKS[0]}" 4K 20M)" "$(checksum_range "${DISKS[1]}" 4K 20M)"
}

@test "a failed start quotes the kernel's reason, and none of its other lines" {
	stopped_mirror
	set_bitmap_version 9 "${DISKS[@]:0:2}"
	run -1 mdkeep assemble data
	assert_contains 'unrecognized superblock version'
	refute grep -E 'upgrade to mdadm|current LBS|active with|stopped' <<<"$output"
}

@test "an array that started without a bitmap gets one, also in exchange for its PPL" {
	local version
	for version in 1.2 1.0 0.90; do
		mdadm_create /dev/md0 5 3 --metadata $version --bitmap none
		fill /dev/md0 1 1M
		[[ $version != 1.2 ]] || mdkeep grow md0 --ppl on --yes
		mdkeep grow md0 --ppl off --bitmap internal --bitmap-chunk 64K --yes
		mdkeep stop md0
		mdadm -q -A /dev/md0 "${DISKS[@]:0:3}"
		assert_md md0 bitmap/chunksize 65536
		verify /dev/md0 1 1M
		mdkeep stop md0
		blank "${DISKS[@]:0:3}"
	done
}

is_repairing() {
	md_is md0 sync_action repair && grep -q 'resync = *[1-9]' /proc/mdstat
}

@test "a repair that is interrupted, or stopped with its array, leaves the array clean" {
	mdadm_create /dev/md0 5 3 --bitmap none
	sync_speed 2000
	md_set md0 sync_action repair
	wait_until is_repairing
	ours --action=idle /dev/md0
	assert_md md0 resync_start none
	wait_until md_set md0 sync_min 0
	md_set md0 sync_action repair
	wait_until is_repairing
	mdkeep stop md0
	mdkeep assemble md0 --degraded --yes "${DISKS[@]:0:2}"
}

@test "a rebuild gets past sectors that no other member can give, and the wait ends" {
	local sick
	faulty_disk sick "${DISKS[0]}"
	mdadm -CqR /dev/md0 -l5 -n3 --assume-clean --size 8M --data-offset 2M "$sick" "${DISKS[1]}" missing
	fill /dev/md0 1 1M
	set_faults "$sick" read:8192+16
	run -4 mdkeep add md0 "${DISKS[2]}" --wait --yes
	assert_md md0 degraded 0
	assert_matches '^8192 (16|8.8200 8)$' "$(<"/sys/block/md0/md/dev-${sick##*/}/bad_blocks")"
	verify /dev/md0 1 1M
}

# md0, whose first 8 KiB only the second disk has.
raid10_with_hole() {
	mdadm -CqR /dev/md0 -l10 -n2 --assume-clean --size 8M --data-offset 2M "${DISKS[@]:0:2}"
	fill /dev/md0 1 1M
	md_set md0 dev-vda/bad_blocks '4096 16'
}

# Some kernels end such a rebuild, and others skip the hole.
assert_hole_is_no_data() {
	local advice
	sync_speed fast
	run -4 mdkeep wait md0
	refute dd if=/dev/md0 of=/dev/null bs=4K count=1 iflag=direct
	verify /dev/md0 1 512K 512K
	run -0 mdkeep status md0
	[[ $output == *'mdkeep scrub bad-blocks'* && $output != *'mdkeep remove md0 /dev/vdc'* ]]

	run mdkeep scrub bad-blocks md0
	advice=$(grep -o 'mdkeep stop .*--accept-loss.*' <<<"$output")
	eval "${advice/--accept-loss/--accept-loss --yes}"
	wait_until md_is md0 degraded 0
	assert_md md0 dev-vdc/bad_blocks ''
	md_set md0 dev-vda/state faulty
	verify /dev/md0 1 1M
}

# bats test_tags=slow
@test "what a RAID10 cannot rebuild is listed on the disk that is added" {
	raid10_with_hole
	drop md0 "${DISKS[1]}"
	mdkeep add md0 "${DISKS[2]}" --yes
	assert_md md0 dev-vdc/bad_blocks '4096 16'
	assert_hole_is_no_data
}

is_listed_or_given_up() {
	md_is md0 dev-vdc/bad_blocks '4096 16' || dmesg | grep -q 'insufficient working devices'
}

# bats test_tags=slow
@test "and by the monitor on a spare" {
	raid10_with_hole
	mdadm -q /dev/md0 --add "${DISKS[2]}"
	start_monitor
	sync_speed 100
	md_set md0 dev-vdb/state faulty
	wait_until is_listed_or_given_up
	assert_hole_is_no_data
}

@test "a node with a name takes an array with a bitmap after one without" {
	mkdir -p /etc/mdadm
	echo 'CREATE names=yes' >/etc/mdadm/mdadm.conf
	ours --create /dev/md/x --level 1 --raid-devices 2 --run --assume-clean --bitmap none "${DISKS[@]:0:2}"
	ours --stop /dev/md_x
	ours --create /dev/md/x --level 1 --raid-devices 2 --run --assume-clean --bitmap internal "${DISKS[@]:2:2}"
	assert_md md_x consistency_policy bitmap
}

@test "a raid5 whose power was cut just as a replacement took over starts whole" {
	new_array data 5 3 --size 1M
	fill /dev/md/data 1
	mdkeep stop data
	superblock "${DISKS[2]}" feature_map=$(($(superblock "${DISKS[2]}" feature_map) | 16))
	mdkeep assemble data
	assert_md /dev/md/data degraded 0
	drop /dev/md/data "${DISKS[0]}"
	verify /dev/md/data 1
}
