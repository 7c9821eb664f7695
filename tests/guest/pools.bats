# Pools of disks of mixed sizes. tests/guest/full/pools.bats has the long runs.
load lib
use manual
use pools

TEST_TIMEOUT=300

@test "a pool is one array to status, scrub, stop and assemble, and mdadm and LVM alone open it" {
	sized_disks 12 12 24 24
	run -0 mdkeep create tank --level mixed "${D[@]}" --dry-run
	refute blkid --probe "${D[0]}"
	new_pool 1 4
	assert_tiers 'raid5x4 raid1x2'
	run -0 mdkeep status --json --check
	assert_json '.arrays | map([.name, .level, .path, .redundancy, .stack[0].kind])' '[["tank","mixed","/dev/tank/data",1,"lvm"]]'
	assert_matches "${D[2]} +in sync +22 MiB +1 2" "$(mdkeep status tank)"
	assert_contains '"changed": false' "$(mdkeep create tank --level mixed "${D[@]}" --json)"
	mdkeep scrub start tank --wait
	mdkeep stop tank
	assert_no_array
	assert_health tank inactive 0
	bash -c "$(json '.arrays[0].command')"
	assert_health tank ok 1
	mdkeep stop --all
	rm /etc/mdadm/mdadm.conf
	DM_DISABLE_UDEV=1 bash -ec "$(commands_of pools 'Without mdkeep')"
	verify "$V" 1 "$FILLED"
}

# bats test_tags=slow
@test "a disk fails and is replaced with all its slices, and a spare takes over in every tier" {
	sized_disks 12 24 24 12 24 24
	new_pool 1 3
	run -0 mdkeep fail tank "${D[1]}" --dry-run
	assert_matches "mdkeep replace tank ${D[1]}[p0-9]* NEW-DISK"
	mdkeep fail tank "${D[1]}" --yes
	assert_health tank degraded 0
	assert_json '.arrays[0].command' "mdkeep replace tank ${D[1]} NEW-DISK"
	refused last-copy fail tank "${D[2]}"
	refused too-small replace tank "${D[1]}" "${D[3]}"
	mdkeep replace tank "${D[1]}" "${D[4]}" --wait
	assert_health tank ok 1
	assert_contains '"changed": false' "$(mdkeep replace tank "${D[1]}" "${D[4]}" --json)"
	mdkeep add tank "${D[5]}"
	mdkeep fail tank "${D[2]}" --yes
	mdkeep remove tank "${D[2]}"
	mdkeep wait tank
	assert_health tank ok 1
	mdkeep fail tank "${D[4]}" --yes
	verify "$V" 1 "$FILLED"
}

# bats test_tags=slow
@test "it grows by a disk, and after a larger replacement, with its filesystem" {
	local before
	hurry_kernel
	sized_disks 12 24 24 24
	new_pool 1 2
	mkfs.ext4 -q -F "$V"
	mkdir mnt && mount "$V" mnt
	fill mnt/file 2 3M
	before=$(stat -f -c %b mnt)
	mdkeep grow tank --add "${D[2]}" --resize-fs --wait
	assert_tiers 'raid5x3 raid1x2'
	(($(stat -f -c %b mnt) > 3 * before))
	mdkeep replace tank "${D[0]}" "${D[3]}" --wait
	run -0 mdkeep status tank --json
	assert_json '.arrays[0].notices[0] | [.code, .command]' '["could-grow","mdkeep grow tank --size max"]'
	mdkeep grow tank --size max --wait
	assert_tiers 'raid5x3 raid5x3'
	assert_contains '"changed": false' "$(mdkeep grow tank --size max --json)"
	run -5 mdkeep stop tank
	verify mnt/file 2 3M
}

@test "what cannot be a pool is refused, with nothing written" {
	sized_disks 12 12 4
	run -2 mdkeep create tank --level mixed --redundancy 2 "${D[@]:0:2}"
	run -2 mdkeep create tank --level mixed --size 4M "${D[@]:0:2}"
	run -2 mdkeep create tank --level mixed "${D[0]}" "${D[0]}"
	refused too-small create tank --level mixed "${D[@]}"
	refused name-taken create mapper --level mixed "${D[@]:0:2}"
	mkfs.ext2 -q "${D[1]}"
	refused holds-data create tank --level mixed "${D[@]:0:2}"
	refute blkid --probe "${D[0]}"
}

# bats test_tags=slow
@test "a former disk's slice that has been put to other use is not overwritten, and a tier is never made anew" {
	sized_disks 12 24 24 12
	new_pool 1 3
	mdkeep replace tank "${D[0]}" "${D[3]}" --wait
	mdkeep wipe "${D[0]}" --yes
	mkfs.ext2 -q "${D[0]}p1"
	refused holds-data grow tank --add "${D[0]}"
	refused holds-data add tank "${D[0]}"
	mdkeep stop tank
	mdkeep assemble tank.t1
	mkdir bin && ln -s /bin/false bin/lvm
	PATH=$PWD/bin:$PATH run -0 mdkeep create tank --level mixed "${D[@]:1}" --json
	assert_json .changed false
	refused inactive replace tank "${D[1]}" "${D[0]}"
	mdkeep assemble tank
	verify "$V" 1 "$FILLED"
}
