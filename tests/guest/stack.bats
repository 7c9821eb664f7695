# What lies on an array and beneath it: showing it, and growing it.
load lib
use native

A=/dev/md/data
TEST_TIMEOUT=240
export DM_DISABLE_UDEV=1

blocks() {
	stat -f -c %b "$1"
}

# bats test_tags=slow
@test "a mounted ext4 on LVM on LUKS on a partitioned mirror grows after two replaces and one grow" {
	local one two before
	loop_disk one 16M
	loop_disk two 16M
	partition "$one" 1M +
	partition "$two" 1M +
	mdkeep create data --level 1 --assume-clean "${one}p2" "${two}p2"
	echo secret >key
	cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 --luks2-keyslots-size 256K --offset 1024 $A key
	cryptsetup open -d key $A vault
	vgcreate -q -s 1M group /dev/mapper/vault
	lvcreate -q -l 100%FREE -n home group
	mkfs.ext4 -q /dev/group/home
	mkdir mnt && mount /dev/group/home mnt
	fill mnt/file 1 4M
	before=$(blocks mnt)
	run -0 mdkeep status data --json
	assert_json '.arrays[0].stack | map([.kind] + .mount_points)' "[[\"array\"],[\"luks\"],[\"lvm\",\"$PWD/mnt\"]]"
	assert_matches "/dev/mapper/group-home +lvm .* ext4 +$PWD/mnt" "$(mdkeep detail data)"

	mdkeep replace data "$one" DISK0 --wait
	run -0 mdkeep grow data --size max
	assert_contains "${two}p2 limits the size"
	mdkeep replace data "$two" DISK1 --wait
	assert_contains '"changed": false' "$(mdkeep replace data "$two" DISK1 --json)"
	assert_contains 'mdkeep grow data --size max' "$(mdkeep status data)"
	run -0 mdkeep grow data --size max --resize-fs --dry-run
	assert_contains "Enlarge the partition ${DISKS[1]}2"
	assert_contains 'cryptsetup resize vault && mdkeep grow data --resize-fs'
	mdkeep grow data --size max --resize-fs --key-file key --wait
	(($(blocks mnt) > 2 * before))
	verify mnt/file 1 4M
	assert_contains '"changed": false' "$(mdkeep grow data --size max --resize-fs --key-file key --json)"
	refute_contains 'have room' "$(mdkeep status data)"
	sfdisk --verify "${DISKS[0]}"
	refused data-changed undo
}

# bats test_tags=slow
@test "it goes through a partition table, and stops where there is a choice" {
	local before
	new_array data 1 2 --size 12M
	partition $A 1M +
	wait_until test -b /dev/md127p2
	vgcreate -q -s 1M group /dev/md127p2
	lvcreate -q -L 4M -n one group
	lvcreate -q -L 4M -n two group
	mkfs.ext4 -q /dev/group/two
	mkdir mnt && mount /dev/group/two mnt
	before=$(blocks mnt)
	run -0 mdkeep grow data --size max --resize-fs --wait
	assert_equal "$(blocks mnt)" "$before"
	assert_matches 'lvextend [^'$'\n'']*group/two'
	bash -c "${BASH_REMATCH[0]}"
	(($(blocks mnt) > 4 * before))
}

@test "a physical volume that has grown is not cut by a shrink, though its label has the old size" {
	new_array data 1 2 --size 12M
	vgcreate -q group $A
	lvcreate -q -l 100%FREE -n one group
	mdkeep grow data --size max --wait
	pvresize $A
	lvextend -q -l +100%FREE group/one
	vgchange -q -an group
	refused cuts-data grow data --size 16M
}

@test "a read-only bind mount is no obstacle, and a cut is resumed" {
	local before
	new_array data 1 2 --size 8M
	mkfs.ext4 -q $A
	mkdir mnt export bin && mount $A mnt && mkdir mnt/public
	mount --bind -o ro mnt/public export
	before=$(blocks mnt)
	# shellcheck disable=SC2016
	printf '#!/bin/sh\nkill -KILL $PPID\n' >bin/resize2fs
	chmod +x bin/resize2fs
	PATH=$PWD/bin:$PATH run -137 mdkeep grow data --size max --resize-fs
	mdkeep wait data
	(($(blocks mnt) > 3 * before))
}

# bats test_tags=slow
@test "a serial number works wherever a disk does, and a whole disk wherever its partitions do" {
	partition "${DISKS[0]}" 4M 4M
	partition "${DISKS[1]}" 4M 4M
	mdkeep create plain --level 1 --size 1M DISK2 DISK3 --spare DISK4 --wait
	mdkeep create data --level 1 --assume-clean "${DISKS[0]}1" "${DISKS[1]}1"
	mdkeep create other --level 1 --assume-clean --metadata 1.0 "${DISKS[0]}2" "${DISKS[1]}2"
	mdkeep stop data
	mdkeep assemble data DISK0 "${DISKS[1]}"
	mdkeep fail data "${DISKS[0]}" --yes
	assert_md $A "dev-${DISKS[0]##*/}1/state" faulty
	mdkeep stop --all
	assert_json '.devices | length' 2 "$(mdkeep examine DISK0 --json)"
	assert_contains other "$(mdkeep rescue DISK0 DISK1)"
	mdkeep wipe DISK0 "${DISKS[1]}" --yes
	assert_json '.arrays | length' 1 "$(mdkeep examine --all --json)"
}
