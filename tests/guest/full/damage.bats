# Every way in which a known mismatch, an unreadable sector or a marked block comes to an end.
load ../lib
use scrub
use native
use monitor

TEST_TIMEOUT=300

# known_mismatch LEVEL COUNT [OPTION]...: the second member is wrong in a block of data.
known_mismatch() {
	small_array "$@"
	fill /dev/md0 1 1M
	spoil "${DISKS[1]}" 0
	forget_stripes
	run -4 mdkeep scrub start md0 --wait
}

@test "the fault ends if the wrong member is the one that goes, and is a doubt if another does" {
	local shape
	for shape in '6 4' '1 3' '10 3 --layout n3'; do
		# shellcheck disable=SC2086
		known_mismatch $shape
		mdkeep fail md0 "${DISKS[1]}" --yes
		run -0 mdkeep replace md0 "${DISKS[1]}" "${DISKS[5]}" --wait --yes
		assert_verdict 0
		verify /dev/md0 1 1M
		reset_guest
	done
	known_mismatch 6 4
	rebuild_onto "${DISKS[2]}" "${DISKS[5]}"
	run mdkeep wait md0
	assert_verdict 4
	refute verify /dev/md0 1 1M
	assert_finding doubtful-data
}

@test "a wrong copy that a rebuild has made the majority does not get the right one overwritten" {
	small_array 1 3
	fill /dev/md0 1 1M
	spoil "${DISKS[0]}" 0
	run -4 mdkeep scrub start md0 --wait
	rebuild_onto "${DISKS[1]}" "${DISKS[5]}"
	refused no-suspect scrub heal md0
	run -0 mdkeep scrub heal md0 --distrust "${DISKS[0]}" --distrust "${DISKS[5]}" --yes
	verify /dev/md0 1 1M
	assert_verdict 0
}

@test "a mismatch that has no suspect ends by pasting each next command" {
	local shape
	for shape in '5 3' '1 2' '10 4'; do
		# shellcheck disable=SC2086
		known_mismatch $shape
		paste_next mdkeep status md0
		run mdkeep wait md0
		assert_finding doubtful-data
		assert_verdict 4
		paste_next mdkeep scrub locate md0
		assert_verdict 0
		run -0 mdkeep scrub start md0 --wait
		reset_guest
	done
}

@test "a reshape or a takeover by another program makes a mismatch a doubt" {
	known_mismatch 6 4
	mdadm -q /dev/md0 --add "${DISKS[4]}"
	mdadm -q --grow /dev/md0 --raid-devices 5
	wait_until md_is md0 reshape_position none
	wait_idle md0
	run -0 mdkeep scrub locate md0 --json
	assert_json '.doubtful[].offset_bytes' 0
	assert_json '.doubtful[].length_bytes' 4096
	refute verify /dev/md0 1 4K
	verify /dev/md0 1 1020K 4K
	reset_guest
	known_mismatch 1 2
	drop md0 "${DISKS[0]}"
	md_set md0 level raid0
	assert_verdict 4
	paste_next mdkeep scrub locate md0
	assert_verdict 0
}

@test "overwriting ends a mismatch, deleting the file ends a doubt, and a write beside wrong data makes one" {
	known_mismatch 1 2
	fill /dev/md0 2 4K
	run -0 mdkeep scrub start md0 --wait
	assert_verdict 0
	with_file
	spoil "${DISKS[1]}" "$FILE_KIB"
	run -4 mdkeep scrub start md0 --wait
	rebuild_onto "${DISKS[0]}" "${DISKS[0]}"
	mdkeep scrub locate md0
	assert_finding doubtful-data
	rm mnt/thesis
	sync mnt
	mdkeep scrub locate md0
	assert_verdict 0
	umount mnt
	reset_guest
	known_mismatch 5 3
	fill /dev/md0 2 4K
	run -0 mdkeep scrub start md0 --wait
	refute verify /dev/md0 1 4K 16K
	assert_finding doubtful-data
}

@test "free space and swap are harmless: unmounted, in a partition, in a mapping, and in a swap file" {
	small_array 10 2 --size 24M
	partition /dev/md0 4M 4M +
	mkswap -q /dev/md0p1
	mkfs.ext4 -q -b 4096 -O ^has_journal /dev/md0p2
	dmsetup create --noudevsync volume --table '0 16384 linear /dev/md0p3 0'
	dmsetup mknodes
	with_file /dev/mapper/volume
	fill mnt/swap 2 1M
	chmod 600 mnt/swap
	mkswap -q mnt/swap
	swapon mnt/swap
	[[ $(filefrag -sv mnt/swap) =~ \ 0:\ +0\.\.\ +[0-9]+:\ +([0-9]+) ]]
	for kib in 2048 $((9 * 1024 - 64)) $((9 * 1024 + BASH_REMATCH[1] * 4 + 8)) $((17 * 1024 - 64)); do
		spoil "${DISKS[1]}" "$kib"
	done
	run mdkeep scrub start md0 --wait --json
	swapoff mnt/swap
	assert_status 0
	assert_json '.scrubs[0].harmless_bytes' 16384
	rm mnt/swap
	sync mnt
	assert_verdict 0
	# The header of the swap area, and the bitmap of the filesystem that is not mounted.
	spoil "${DISKS[1]}" 1024 512
	spoil "${DISKS[1]}" $((5 * 1024 + 8))
	run -4 mdkeep scrub start md0 --wait
	run -4 mdkeep scrub locate md0 --json
	assert_json '.mismatches[0].harmless' false
	assert_json '.mismatches[2].harmless' false
}

@test "any amount of free space may differ" {
	loop_disk a 100M
	loop_disk b 100M
	fill "$a" 5 90M 2M
	mdadm -q --create /dev/md0 --run -l 1 -n 2 --assume-clean --data-offset 1M "$a" "$b"
	mkfs.ext4 -q -b 4096 -N 64 -O ^has_journal,^resize_inode -E nodiscard,lazy_itable_init=0 /dev/md0
	mkdir mnt
	mount /dev/md0 mnt
	run -0 mdkeep scrub start md0 --wait --json
	(($(json '.scrubs[0].harmless_bytes') > 80 << 20))
}

@test "writes in flight to a slow mirror are no mismatch" {
	dmsetup create --noudevsync slow --table "0 32768 delay ${DISKS[1]} 0 0 ${DISKS[1]} 0 0"
	dmsetup mknodes
	mdadm -q --create /dev/md0 --run -l 1 -n 2 --assume-clean --data-offset 1M --size 4M "${DISKS[0]}" /dev/mapper/slow
	echo 0 >/sys/block/md0/md/safe_mode_delay
	fill /dev/md0 1 4K
	dmsetup reload slow --table "0 32768 delay ${DISKS[1]} 0 0 ${DISKS[1]} 0 6000"
	dmsetup resume --noudevsync slow
	fill /dev/md0 2 4K 3>&- &
	fill new 2 4K
	wait_until cmp -s -n 4096 new <(dd if="${DISKS[0]}" bs=4k skip=256 count=1 iflag=direct status=none)
	run -0 mdkeep scrub locate md0
	wait $!
}

@test "the advice for a member that is wrong all over rebuilds it, in spite of a bitmap" {
	loop_disk a 80M
	loop_disk b 80M
	loop_disk c 80M
	mdadm -q --create /dev/md0 --run -l 1 -n 3 --assume-clean --bitmap internal --data-offset 1M "$a" "$b" "$c"
	fill /dev/md0 1 1M
	fill "$a" 9 70M 1M
	refused too-many scrub heal md0
	assert_contains "mdkeep add md0 $a --spare"
	paste_next mdkeep scrub locate md0
	assert_equal "$(checksum_range "$a" 70M 1M)" "$(checksum_range "$b" 70M 1M)"
	verify /dev/md0 1 1M
	assert_verdict 0
}

@test "--distrust is refused where P and Q accuse another member, and with the kernel's repair" {
	known_mismatch 6 5
	refused no-suspect scrub heal md0 --distrust "${DISKS[0]}"
	assert_contains "accuse ${DISKS[1]}"
	refused no-suspect scrub heal md0 --distrust "${DISKS[0]}" --distrust "${DISKS[2]}"
	refused no-suspect scrub heal md0 --distrust "${DISKS[0]}" --kernel-repair
	run -0 mdkeep scrub heal md0 --distrust "${DISKS[1]}" --yes
	verify /dev/md0 1 1M
}

@test "after a heal, a plain read is right through a partition, a mapping, and a filesystem that cannot be searched" {
	small_array 1 3 --size 24M
	md_set md0 "dev-${DISKS[1]##*/}/state" writemostly
	md_set md0 "dev-${DISKS[2]##*/}/state" writemostly
	partition /dev/md0 4M 4M +
	dmsetup create --noudevsync volume --table '0 16384 linear /dev/md0p3 0'
	dmsetup mknodes
	with_file /dev/mapper/volume
	fill /dev/md0p1 1 64K
	fill right 1 64K
	spoil "${DISKS[0]}" 1024
	spoil "${DISKS[0]}" $((9 * 1024 + FILE_KIB))
	exec 7</dev/md0p1
	echo 1 >/proc/sys/vm/drop_caches
	refute cmp -s mnt/thesis right
	refute cmp -s -n 64K /dev/md0p1 right
	run -0 mdkeep scrub heal md0 --yes
	cmp mnt/thesis right
	cmp -n 64K /dev/md0p1 right
	run -0 mdkeep undo --yes
	refute cmp -s mnt/thesis right
	assert_verdict 4
	exec 7<&-
	umount mnt
	mount -o loop,ro /dev/mapper/volume mnt
	refute cmp -s mnt/thesis right
	run -0 mdkeep scrub heal md0 --yes
	cmp mnt/thesis right
}

@test "a RAID1 member that cannot read what a scrub rewrote is named, until it goes" {
	faulty_disk bad "${DISKS[0]}"
	mdadm -q --create /dev/md0 --run -l 1 -n 2 --assume-clean --data-offset 1M --size 4M "$bad" "${DISKS[1]}"
	set_faults "$bad" read:4096+16
	run -4 mdkeep scrub start md0 --wait
	assert_matches 'DISK0.*cannot read 8 KiB'
	assert_verdict 4
	rebuild_onto "$bad" "${DISKS[2]}"
	assert_verdict 0
}

@test "the monitor locates what it finds, alerts only for a file, and sends the all-clear after a heal" {
	small_array 1 3
	with_file
	spoil "${DISKS[1]}" 4000
	scrub_config 'window = always' '[tune]' 'mode = off' '[monitor]' "metrics_file = $PWD/metrics"
	start_monitor --json
	wait_until file_contains monitor.out ScrubFinished
	refute grep -q '"Scrub[A-Za-z]*","severity":"\(warning\|critical\)"' monitor.out
	spoil "${DISKS[1]}" "$FILE_KIB"
	mdkeep scrub start md0
	wait_until file_contains monitor.out '"ScrubMismatch","severity":"critical"'
	wait_until file_contains metrics 'health="warning"} 1'
	stop_monitor
	rm -r /run/mdkeep metrics
	start_monitor --json
	wait_until file_contains metrics 'health="warning"} 1'
	mdkeep scrub heal md0 --yes
	wait_until file_contains metrics 'health="ok"} 1'
}

@test "the count of a check that nobody watched outlasts a stop, and a record for root alone is opened to all" {
	small_array 5 3
	spoil "${DISKS[1]}" 0
	forget_stripes
	bare_check
	assert_verdict 4
	mdkeep stop md0
	rm -r /run/mdkeep
	chmod -R go= /var/lib/mdkeep
	mdadm --assemble /dev/md0 "${DISKS[@]:0:3}"
	run -4 mdkeep status md0 --check
	assert_verdict 4
}

@test "marked blocks end by pasting the next command, and those with no good copy are named by file" {
	small_array 1 2 --name kept
	with_file
	md_set md0 "dev-${DISKS[0]##*/}/bad_blocks" "$((2048 + FILE_KIB * 2)) 8"
	fill /dev/md0 1 4K 4000K
	umount mnt
	paste_next mdkeep scrub bad-blocks md0
	run -0 mdkeep status kept --check
	mount /dev/md/kept mnt
	verify mnt/thesis 1 64K
	for disk in "${DISKS[@]:0:2}"; do
		md_set /dev/md/kept "dev-${disk##*/}/bad_blocks" "$((2048 + FILE_KIB * 2)) 8"
	done
	fill /dev/md/kept 1 4K 4000K
	run -4 mdkeep scrub bad-blocks kept --json
	assert_json '.lost[].offset_bytes' $((FILE_KIB * 1024))
	assert_json '.lost[0].hits[0].files[0]' "$PWD/mnt/thesis"
	umount mnt
	paste_next mdkeep scrub bad-blocks kept
	run -0 mdkeep status kept --check
}
