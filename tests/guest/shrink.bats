# Shrinks and failed grows leave nothing broken. full/grow_endings.bats has the rest.
load lib
use grow
use native
use endings

@test "a shrink rewrites the GPT, under a mounted partition" {
	partitioned_array 5 4
	mkfs.ext4 -q /dev/md0p1
	mkdir mnt && mount /dev/md0p1 mnt
	fill mnt/file 1 1M
	mdkeep grow md0 --devices 3 --wait
	umount mnt
	assert_table_survives 4
	mount /dev/md0p1 mnt
	verify mnt/file 1 1M
}

@test "no grammar and no option cuts an open mapping" {
	small_array 5 3
	dmsetup create user --table '0 8192 linear /dev/md0 12288'
	refused cuts-user grow md0 --size 4M --truncate
	assert_contains '/dev/mapper/user reaches to 10 MiB'
	run -1 ours --grow /dev/md0 --size 4M
	run -1 ours --grow /dev/md0 --array-size 8M
	assert_equal "$(</sys/block/md0/size)" 24576
	ours --grow /dev/md0 --size 5M
	assert_equal "$(</sys/block/md0/size)" 20480
}
