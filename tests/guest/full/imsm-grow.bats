# Reshapes, takeovers and new sizes of IMSM volumes. mdadm must then find the same shape and data.
# vm: disks=6x32M,4x32M:4kn mdadm=old,new
load ../lib
use volume_grow

grow() {
	run -0 mdkeep grow "$@" --yes --wait
	wait_until no_grow_helper
}

@test "shape: a RAID5 gets a disk that is not in the container yet" {
	small_volume 5 3 0
	run -0 mdkeep grow vol --add "${DISKS[3]}" --dry-run
	assert_contains 'raid5 of 4 disks'
	assert_volume 'raid5 3 128 16'
	grow vol --add "${DISKS[3]}"
	assert_volume 'raid5 4 128 24'
	assert_parity_holds
	run -0 mdkeep status vol --check
	mdadm_agrees 'raid5 4 128 24' 4
}

@test "shape: both volumes of a container get two disks, in mdadm's grammar" {
	small_volume 0 2 2
	new_volume ours second 0 2 --chunk 64
	fill /dev/md/second 8 16M
	run -0 ours --grow /dev/md/box --raid-devices 4
	grow box
	assert_volume 'raid0 4 128 32'
	assert_volume 'raid0 4 64 32' "$(volume_node 1)"
	mdadm_agrees 'raid0 4 128 32' 4
	verify "$(volume_node 1)" 8 16M
}

@test "shape: a RAID0 gets a new chunk, becomes a RAID5, and gets another" {
	small_volume 0 3 1
	grow vol --chunk 32K
	assert_volume 'raid0 3 32 24'
	grow vol --level 5
	assert_volume 'raid5 4 32 24'
	assert_parity_holds
	grow vol --chunk 512K
	assert_parity_holds
	run -0 mdkeep status vol --check
	mdadm_agrees 'raid5 4 512 24' 4
}

@test "shape: on 4Kn disks" {
	DISKS=("${DISKS[@]:6}")
	small_volume 5 3 1
	grow vol --devices 4
	grow vol --chunk 64K
	assert_parity_holds
	mdadm_agrees 'raid5 4 64 24' 4
}

@test "level: a RAID10 becomes a RAID0, and a RAID10 again" {
	small_volume 10 4 0
	run -3 mdkeep grow vol --level 0
	grow vol --level 0
	assert_volume 'raid0 2 128 16'
	mdadm_agrees 'raid0 2 128 16' 4
	grow "$VOL" --level 10
	wait_synced "$VOL"
	stop_containers ours
	start_container mdadm "${DISKS[1]}" "${DISKS[3]}"
	verify "$(volume_node)" 7 "$FILLED"
}

@test "level: a mirror becomes a RAID0, which takes its other disk back" {
	small_volume 1 2 0
	run -0 ours --grow /dev/md/vol --level 0
	assert_volume 'raid0 1 64 8'
	grow box --devices 2
	mdadm_agrees 'raid0 2 64 16' 2
}

@test "size: each level grows into the free space" {
	local level disks shape
	for shape in 'raid0 2 128 52' 'raid1 2 0 26' 'raid5 3 128 52' 'raid10 4 128 52'; do
		read -r level disks _ <<<"$shape"
		small_volume "$level" "$disks" 0
		grow vol --size 12M
		grow vol --size max
		wait_synced "$VOL"
		assert_volume "$shape"
		assert_parity_holds
		mdadm_agrees "${shape/ 0 / 64 }" "$disks"
		reset_guest
	done
}

@test "size: the filesystem follows a reshape" {
	small_volume 5 3 1
	mkfs.ext4 -q "$VOL"
	grow vol --devices 4 --resize-fs
	assert_matches 'Block count: +24576' "$(dumpe2fs -h "$VOL" 2>/dev/null)"
}

@test "log: a PPL and a bitmap come and go, and keep a reshape off" {
	small_volume 5 3 1
	grow vol --ppl on
	assert_md "$VOL" consistency_policy ppl
	run -3 mdkeep grow vol --devices 4 --yes
	assert_contains '--ppl off'
	mdadm_agrees 'raid5 3 128 16' 4
	assert_md "$VOL" consistency_policy ppl
	grow "$VOL" --bitmap internal
	assert_md "$VOL" consistency_policy bitmap
	fill "$VOL" 7 "$FILLED"
	mdadm_agrees 'raid5 3 128 16' 4
	assert_md "$VOL" consistency_policy bitmap
	grow "$VOL" --bitmap none
	mdadm_agrees 'raid5 3 128 16' 4
	assert_md "$VOL" consistency_policy resync
}

@test "refusals: what IMSM cannot do changes nothing" {
	local before options
	small_volume 0 3 1
	before=$(checksum "${DISKS[@]:0:5}")
	for options in '--devices 2' '--devices 5' '--level 6' '--level 10' '--level 1' '--size 4M' '--size 1G' \
		'--chunk 2M' '--chunk 64K --devices 4' '--level 5 --layout left-symmetric' '--ppl on' '--revert' \
		"--add ${DISKS[0]}" "--add ${DISKS[6]}" '--size max --chunk 64K' '--checksums on'; do
		# shellcheck disable=SC2086
		run -3 mdkeep grow vol $options --yes
	done
	run -3 mdkeep grow box --chunk 64K --yes
	assert_equal "$(checksum "${DISKS[@]:0:5}")" "$before"
}

# Each tool's monitor records a run, which the other gives to the kernel. Only a change of state wakes it.
bad_blocks_pass_both_ways() {
	local member=dev-${DISKS[1]##*/}
	small_volume 1 2 0
	md_set "$VOL" "$member/unacknowledged_bad_blocks" '4096 16'
	md_set "$VOL" "$member/state" -write_error
	wait_until md_is "$VOL" "$member/unacknowledged_bad_blocks" ''
	mdadm_agrees 'raid1 2 64 8' 2
	assert_md "$VOL" "$member/bad_blocks" '4096 16'
	md_set "$VOL" "$member/unacknowledged_bad_blocks" '8192 8'
	md_set "$VOL" "$member/state" -write_error
	wait_until md_is "$VOL" "$member/unacknowledged_bad_blocks" ''
	stop_containers mdadm
	start_container ours "${DISKS[@]:0:2}"
	assert_equal "$(xargs <"/sys/block/$(basename "$(volume_node)")/md/$member/bad_blocks")" '4096 16 8192 8'
}

@test "log: bad blocks" { bad_blocks_pass_both_ways; }

@test "log: bad blocks on 4Kn disks" {
	DISKS=("${DISKS[@]:6}")
	bad_blocks_pass_both_ways
}
