# Healing under load and under kills, and naming what is hit through other layers.
load ../lib
use scrub
use native

suspended() {
	local high
	read -r high </sys/block/md0/md/suspend_hi
	((high > 0))
}

@test "healing while fio writes and verifies loses no write" {
	for level in 6 1; do
		small_array "$level" 4 --size 8M
		fill /dev/md0 1 8M
		fio --name load --filename /dev/md0 --offset 4M --size 4M --rw randwrite --bs 4k --direct 1 --ioengine libaio \
			--iodepth 8 --verify crc32c --verify_backlog 64 --verify_fatal 1 --time_based --runtime 15 --output fio.log 3>&- &
		load=$!
		wait_until refute verify /dev/md0 1 4M 4M 2>/dev/null
		rounds=0
		while kill -0 "$load" 2>/dev/null; do
			spoil "${DISKS[rounds % 4]}" $((rounds * 64)) 64K
			# The first member holds Q in this row of the RAID6, among fio's stripes.
			((level == 1)) || spoil "${DISKS[0]}" 2048 16K
			run mdkeep scrub heal md0 --full --partial --yes
			((status == 0 || status == 4)) || fail "$output"
			rounds=$((rounds + 1))
		done
		wait "$load" || fail "$(<fio.log)"
		((rounds >= 2))
		verify /dev/md0 1 4M
		run -0 mdkeep scrub heal md0 --full --yes
		bare_check
		assert_md md0 mismatch_cnt 0
		reset_guest
	done
}

@test "a killed heal releases the writers, and leaves no stale stripe to poison the parity" {
	small_array 6 4 --size 1M
	fill /dev/md0 1 2M
	for delay in 0 0.05 0.15 0.3; do
		spoil "${DISKS[1]}" 0 1M
		forget_stripes
		bare_check
		mdkeep scrub heal md0 --full --yes >/dev/null 2>&1 3>&- &
		healer=$!
		until suspended; do kill -0 "$healer" && pause 0.005; done
		pause "$delay"
		kill -KILL "$healer" 2>/dev/null || true
		wait_until -t 5 md_is md0 suspend_hi 0
		wait_until -t 5 md_is md0 stripe_cache_size 256
		wait "$healer" || true
		run -0 mdkeep scrub heal md0 --full --yes
		fill /dev/md0 1 4K 16K
		run -0 mdkeep scrub locate md0 --full
		verify /dev/md0 1 2M
	done
}

@test "if the guard is killed too, the next command releases the writers" {
	small_array 1 3
	spoil "${DISKS[1]}" 0 2M
	mdkeep scrub heal md0 --yes >/dev/null 2>&1 3>&- &
	healer=$!
	until suspended && kill -STOP "$healer" && suspended; do kill -CONT "$healer" && pause 0.005; done
	read -r guard <"/proc/$healer/task/$healer/children" || true
	kill -KILL "$guard" "$healer"
	wait "$healer" || true
	suspended
	run -0 mdkeep scrub heal md0 --yes
	assert_no_limits
	fill /dev/md0 1 4K
}

@test "a mismatch is traced through LVM and LUKS to a file on XFS, mounted or not" {
	loop_disk left 400M
	loop_disk right 400M
	mdadm -q --create /dev/md0 --run -l 1 -n 2 --assume-clean --data-offset 1M "$left" "$right"
	vgcreate -qq vg /dev/md0
	lvcreate -qq -Zn -L 8M -n first vg
	lvcreate -qq -Zn -L 320M -n second vg
	vgmknodes
	printf %032d 0 >key
	cryptsetup open --type plain --cipher aes-xts-plain64 --key-size 256 --key-file key --offset 2048 /dev/mapper/vg-second secret
	mkfs.xfs -q /dev/mapper/secret
	mkdir mnt
	mount /dev/mapper/secret mnt
	mkdir mnt/folder
	fill mnt/folder/file 1 64K
	[[ $(filefrag -v mnt/folder/file) =~ \ 0:\ +0\.\.\ +15:\ +([0-9]+) ]]
	spoil "$right" $((10 * 1024 + BASH_REMATCH[1] * 4))
	spoil "$right" 4096
	spoil "$right" $((300 * 1024))
	sync_speed fast
	run -4 mdkeep scrub start md0 --wait
	run -4 mdkeep scrub locate md0
	assert_contains /dev/mapper/vg-first
	assert_contains "/dev/mapper/secret: $PWD/mnt/folder/file"
	assert_contains '/dev/mapper/secret: free space'
	umount mnt
	run -4 mdkeep scrub locate md0
	assert_contains '/dev/mapper/secret: /folder/file'
	assert_contains '/dev/mapper/secret: free space'
}

@test "a mismatch in a group of a RAID60 is traced to the array on top" {
	small_array 6 4
	mdadm -q --create /dev/md1 --run -l 6 -n 4 --assume-clean --size 4M --chunk 16 "${DISKS[@]:4:4}"
	mdadm -q --create /dev/md2 --run -l 0 -n 2 --chunk 64 --data-offset 1M /dev/md1 /dev/md0
	fill /dev/md2 1 1M
	spoil "${DISKS[1]}" 576
	run -4 mdkeep scrub locate md0 --json
	assert_json '.mismatches[0].hits[0].path' /dev/md2
	offset=$(json '.mismatches[0].hits[0].offset_bytes')
	refute verify /dev/md2 1 4K "$offset"
	verify /dev/md2 1 "$offset"
}

@test "a listed sector that really cannot be read stays listed" {
	faulty_disk weak "${DISKS[0]}"
	mdadm -q --create /dev/md0 --run -l 1 -n 2 --assume-clean --data-offset 1M "$weak" "${DISKS[1]}"
	uuid=$(md_get md0 uuid)
	md_set md0 "dev-${weak##*/}/bad_blocks" '4096 16'
	fill /dev/md0 1 4K
	mdkeep stop md0
	set_faults "$weak" read:4096+8
	printf 'DEVICE %s\n' "$weak ${DISKS[1]}" >mdadm.conf
	run -4 mdkeep scrub bad-blocks "$uuid" --clear --mdadm-conf mdadm.conf
	run -4 mdkeep scrub bad-blocks "$uuid" --json --mdadm-conf mdadm.conf
	assert_json '.bad_blocks[].length_bytes' 4096
	assert_json '.bad_blocks[].member_offset_bytes' $((4096 * 512))
}
