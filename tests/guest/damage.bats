# What a scrub's findings mean, and how each ends.
load lib
use scrub
use native
use monitor

@test "a difference between mirrors is a fault in a file, for any user and after a restart, and none in free space" {
	small_array 1 2
	with_file
	spoil "${DISKS[1]}" 4000
	run -0 mdkeep scrub start md0 --wait
	assert_contains 'free space or swap'
	spoil "${DISKS[1]}" "$FILE_KIB"
	run -4 mdkeep scrub start md0 --wait
	umount mnt
	mdkeep stop md0
	rm -r /run/mdkeep
	mdadm --assemble /dev/md0 "${DISKS[@]:0:2}"
	assert_verdict 4
	run -0 mdkeep scrub heal md0 --distrust "${DISKS[1]}" --yes
	assert_verdict 0
}

@test "a rebuild over a mismatch leaves a doubt that names the file, outlasts a scrub, and ends when it is accepted" {
	small_array 1 2
	with_file
	spoil "${DISKS[1]}" "$FILE_KIB"
	run -4 mdkeep scrub start md0 --wait
	refused still-differ scrub accept md0
	rebuild_onto "${DISKS[0]}" "${DISKS[0]}"
	run -0 mdkeep scrub start md0 --wait
	assert_verdict 4
	run -0 mdkeep scrub locate md0
	assert_contains "$PWD/mnt/thesis"
	run -3 mdkeep scrub accept md0
	paste_next mdkeep scrub locate md0
	assert_verdict 0
}

@test "a sector that md rewrote and still cannot read fails the scrub, until one reads it" {
	faulty_disk bad "${DISKS[0]}"
	mdadm -q --create /dev/md0 --run -l 5 -n 3 --assume-clean --data-offset 1M --size 4M "$bad" "${DISKS[@]:1:2}"
	set_faults "$bad" read:4096+16
	run -4 mdkeep scrub start md0 --wait
	assert_matches 'DISK0.*cannot read 8 KiB'
	assert_verdict 4
	set_faults "$bad"
	forget_stripes
	run -0 mdkeep scrub start md0 --wait
}

@test "--distrust outweighs a majority, and the healed file reads right at once" {
	small_array 1 3
	with_file
	fill "${DISKS[0]}" 9 4K $((DATA_START + FILE_KIB * 1024))
	fill "${DISKS[1]}" 9 4K $((DATA_START + FILE_KIB * 1024))
	fill right 1 64K
	md_set md0 "dev-${DISKS[2]##*/}/state" writemostly
	dd if=mnt/thesis iflag=nocache count=0 status=none
	refute cmp -s mnt/thesis right
	refused no-suspect scrub heal md0 --distrust "${DISKS[0]}"
	run -0 mdkeep scrub heal md0 --distrust "${DISKS[0]}" --distrust "${DISKS[1]}" --yes
	cmp mnt/thesis right
}

# The kernel logs ten such errors in five seconds, so the old ones are written to its log by hand.
@test "a stripe that two members cannot read fails the scrub, however many old errors the log holds" {
	local a b c sector
	null_disk a 8 && null_disk b 8 && null_disk c 8
	mdadm -q --create /dev/md0 --run -l 5 -n 3 --assume-clean --data-offset 1M --size 4M "$a" "$b" "$c"
	echo on >/proc/sys/kernel/printk_devkmsg
	for ((sector = 2048; sector < 2048 + 20 * 8; sector += 8)); do
		echo "I/O error, dev ${a##*/}, sector $sector op 0x0:(READ) flags 0x0" >/dev/kmsg
	done
	echo +4096-4103 | tee /sys/kernel/config/nullb/nullb[01]/badblocks
	run -4 mdkeep scrub start md0 --wait
	assert_json '.arrays[0].data' lost "$(mdkeep status md0 --json)"
}

with_weak_member() {
	faulty_disk WEAK "${DISKS[1]}"
	mdkeep create data --level "$1" --chunk 64K --size 3M --data-offset 1M --consistency bitmap --assume-clean --yes \
		"${DISKS[0]}" "$WEAK" "${DISKS[@]:2:2}"
}

# Sector 4136 lies inside a chunk, in the part of the array that the stripe cache no longer holds.
lose_a_batched_write() {
	fill /dev/md/data 1
	set_faults "$WEAK" write:4136+8
	fill /dev/md/data 2
	set_faults "$WEAK"
}

@test "a write error that md does not record is told, is not copied, and its advice gives the right data" {
	with_weak_member 6
	lose_a_batched_write
	assert_health data warning 0
	assert_json '.arrays[0].data' damaged
	assert_json '.arrays[0].command' "mdkeep fail data $WEAK"
	refused known-damage replace data 1 "${DISKS[4]}"
	mdkeep fail data 1 --yes
	verify /dev/md/data 2
	mdkeep replace data 1 "${DISKS[4]}" --wait
	assert_health data ok 2
	verify /dev/md/data 2
}

@test "a stop fails a member after such a write error, of which md would keep no mark" {
	with_weak_member 5
	lose_a_batched_write
	run -0 mdkeep stop data
	assert_contains 'may hold old data'
	mdkeep assemble data --degraded
	assert_health data degraded 0
	verify /dev/md/data 2
}

@test "the monitor fails a member after a write error that md does not record" {
	with_weak_member 5
	webhook_settings '[monitor]' 'interval = 1s'
	start_monitor
	lose_a_batched_write
	await Fail
	verify /dev/md/data 2
}
