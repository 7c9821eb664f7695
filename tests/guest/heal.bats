# Locating mismatches, and healing them.
load lib
use scrub
use native

@test "RAID6 corruption in data, P and Q is pinned on its member and healed" {
	pins_and_heals 6 4
}

@test "three copies outvote a bad one" {
	pins_and_heals 1 3
}

@test "a heal names the right place, can be previewed, needs a yes, and can be undone" {
	small_array 6 4
	fill /dev/md0 1 1M
	spoil "${DISKS[2]}" 4
	forget_stripes
	spoilt=$(checksum_range "${DISKS[2]}" 1M 1M)
	# The exact place comes from the kernel's log, which takes ten such lines in five seconds.
	pause 5.1
	run -4 mdkeep scrub start md0 --wait
	assert_health md0 warning 0
	assert_contains parity-mismatch
	run -4 mdkeep scrub locate md0 --json
	assert_json '.mismatches[0].offset_bytes' $((20 * 1024))
	assert_json '.read_bytes' 4096
	run -0 mdkeep scrub heal md0 --dry-run
	assert_contains 'evidence, not proof'
	run -3 mdkeep scrub heal md0
	assert_equal "$(checksum_range "${DISKS[2]}" 1M 1M)" "$spoilt"
	run -0 mdkeep scrub heal md0 --yes
	verify /dev/md0 1 1M
	assert_health md0 ok 2
	run -0 mdkeep undo --yes
	assert_equal "$(checksum_range "${DISKS[2]}" 1M 1M)" "$spoilt"
	assert_health md0 warning 0
	run -0 mdkeep scrub heal md0 --yes
	fill /dev/md0 2 4K 20K
	refused data-changed undo
}

@test "two bad members in one block are refused, unless both are named" {
	small_array 6 4
	fill /dev/md0 1 1M
	spoil "${DISKS[1]}" 0
	spoil "${DISKS[2]}" 0
	spoil "${DISKS[0]}" 64
	run -4 mdkeep scrub locate md0 --json
	assert_json '.mismatches[0].suspect' null
	refused no-suspect scrub heal md0
	run -4 mdkeep scrub heal md0 --partial --yes
	refused no-suspect scrub heal md0 --distrust "${DISKS[1]}"
	run -0 mdkeep scrub heal md0 --distrust "${DISKS[1]}" --distrust "${DISKS[2]}" --yes
	verify /dev/md0 1 1M
}

@test "RAID5 cannot tell, until the admin names a member or asks for the kernel's repair" {
	small_array 5 3
	fill /dev/md0 1 1M
	spoil "${DISKS[1]}" 8
	run -4 mdkeep scrub locate md0
	assert_contains 'cannot tell which member'
	assert_contains 'READ ERRORS'
	refused no-suspect scrub heal md0
	run -0 mdkeep scrub heal md0 --distrust "${DISKS[1]}" --yes
	verify /dev/md0 1 1M
	spoil "${DISKS[2]}" 8
	forget_stripes
	run -0 mdkeep scrub heal md0 --full --kernel-repair --yes
	assert_contains 'agreement, not data'
	wait_idle md0
	run -0 mdkeep scrub locate md0 --full
}

@test "an unclean stop that was not resynced refuses a heal" {
	small_array 1 3
	spoil "${DISKS[1]}" 8
	md_set md0 sync_action frozen
	md_set md0 resync_start 0
	refused unfit scrub heal md0
	assert_contains 'unclean stop'
}

@test "a mismatch is traced to its partition and file, mounted or not" {
	mdadm_create /dev/md0 1 2 --data-offset 1M
	partition /dev/md0 4M +
	mkfs.ext4 -q -b 4096 -O ^has_journal /dev/md0p2
	mkdir mnt
	mount /dev/md0p2 mnt
	fill 'mnt/the file' 1 64K
	[[ $(filefrag -v 'mnt/the file') =~ \ 0:\ +0\.\.\ +15:\ +([0-9]+) ]]
	spoil "${DISKS[1]}" $((5 * 1024 + BASH_REMATCH[1] * 4))
	run -4 mdkeep scrub locate md0 --json
	assert_json '.mismatches[0].hits[0].path' /dev/md0p2
	assert_json '.mismatches[0].hits[0].files[0]' "$PWD/mnt/the file"
	umount mnt
	run -4 mdkeep scrub locate md0
	assert_contains '/dev/md0p2: /the file'
}

@test "stale bad-block entries are rewritten and cleared; those without a good copy only on request" {
	small_array 5 3 --name old
	fill /dev/md0 1 1M
	spoil "${DISKS[0]}" 0 8K
	md_set md0 "dev-${DISKS[0]##*/}/bad_blocks" '2048 16'
	md_set md0 "dev-${DISKS[1]##*/}/bad_blocks" '2064 8'
	md_set md0 "dev-${DISKS[2]##*/}/bad_blocks" '2064 8'
	run -4 mdkeep scrub bad-blocks md0 --json
	assert_json '.bad_blocks[].good_copy' $'true\nfalse\ntrue'
	assert_health md0 warning 0
	assert_contains no-good-copy
	refused in-use scrub bad-blocks md0 --clear
	fill /dev/md0 1 4K 512K
	mdkeep stop md0
	run -4 mdkeep scrub bad-blocks old --clear
	refused no-good-copy scrub bad-blocks old --clear
	run -0 mdkeep scrub bad-blocks old --clear --accept-loss --yes
	mdadm --assemble /dev/md0 "${DISKS[@]:0:3}"
	run -0 mdkeep scrub bad-blocks md0
	verify /dev/md0 1 1M
}
