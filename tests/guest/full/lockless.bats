# The lockless bitmap, on a kernel that has it.
# vm: kernel=new-lockless mdadm=new disks=5x96M
load ../lib
use kernels

# lockless_array LEVEL COUNT: data, holding seed 1 in its first 4 MiB, on disks that disagree near their ends. Writes mark
# up to 512 chunks at once, so the disks must be larger than that.
lockless_array() {
	local i
	sync_speed fast
	for ((i = 0; i < $2; i++)); do
		fill "${DISKS[i]}" $((10 + i)) 1M 80M
	done
	mdkeep create data --level "$1" --bitmap lockless --wipe --yes --wait "${DISKS[@]:0:$2}"
	fill /dev/md/data 1 4M
	wait_until is_settled
	assert_matches '^unwritten [1-9]' "$(</sys/block/md127/md/llbitmap/bits)"
}

is_settled() {
	md_is /dev/md/data sync_action idle && grep -q '^need sync 0' /sys/block/md127/md/llbitmap/bits &&
		grep -q '^syncing 0' /sys/block/md127/md/llbitmap/bits
}

@test "it is created, shown, and assembled by both tools" {
	local level
	for level in 1 5 10; do
		lockless_array $level 3
		assert_json '.arrays[0].bitmap_lockless' true "$(mdkeep detail data --json)"
		assert_json '.devices[0].superblocks[0].bitmap.chunk_bytes' 65536 "$(mdkeep examine "${DISKS[0]}" --json)"
		mdkeep stop data
		mdkeep assemble data
		assert_contains '[llbitmap]' "$(</sys/block/md127/md/bitmap_type)"
		mdkeep stop data
		ours -I "${DISKS[0]}" && ours -I "${DISKS[1]}" && ours -I "${DISKS[2]}"
		verify /dev/md/data 1 4M
		mdkeep stop data
		mdadm -q -As
		verify /dev/md/data 1 4M
		mdkeep stop data
		reset_guest
	done
}

@test "members are replaced and added, and then carry the data and the bitmap alone" {
	lockless_array 5 3
	mdkeep replace data "${DISKS[0]}" "${DISKS[3]}" --yes --wait
	drop /dev/md/data "${DISKS[1]}"
	fill /dev/md/data 2 1M 8M
	mdkeep add data "${DISKS[4]}" --yes --wait
	mdkeep stop data
	mdkeep assemble data --degraded --yes "${DISKS[@]:3:2}"
	verify /dev/md/data 1 4M
	verify /dev/md/data 2 1M 8M
	assert_matches '^unwritten [1-9]' "$(</sys/block/md127/md/llbitmap/bits)"
}

@test "what was never written is no mismatch, and what was written is" {
	lockless_array 5 3
	mdkeep scrub start data --wait
	mdkeep scrub locate data --full
	mdkeep status data --check
	fill "${DISKS[0]}" 9 4K $(($(superblock "${DISKS[0]}" data_offset) * 512))
	run mdkeep scrub locate data --full --json
	run -4 mdkeep status data --check
}

@test "a grow that would touch it is refused, and without it the parity is made whole" {
	lockless_array 5 3
	refused unsupported grow data --add "${DISKS[3]}"
	refused unsupported grow data --ppl on --bitmap none
	mdkeep stop data
	ours -A /dev/md/data --update no-bitmap "${DISKS[@]:0:3}"
	mdkeep wait data
	mdkeep scrub start data --wait
	assert_md /dev/md/data mismatch_cnt 0
	verify /dev/md/data 1 4M
}

@test "an array that mdadm made takes a new member" {
	sync_speed fast
	mdadm -C /dev/md0 -q -R -l1 -n2 --bitmap=lockless "${DISKS[0]}" missing
	fill /dev/md0 1 4M
	mdkeep add md0 "${DISKS[1]}" --yes --wait
	mdkeep stop md0
	mdkeep assemble md0 --degraded --yes "${DISKS[1]}"
	verify /dev/md0 1 4M
}
