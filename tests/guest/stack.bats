# Members on mappings are known by the disks beneath.
load lib
use native

# mapping NAME TABLE [OPTION]...
mapping() {
	dmsetup create "$1" "${@:3}" <<<"$2"
	dmsetup mknodes "$1"
}

@test "a member under any mapping is named by its disk, also once that is unplugged" {
	partition "${DISKS[0]}" +
	mapping lower "0 32768 linear ${DISKS[0]}1 0"
	mapping secret "0 32768 crypt cipher_null-ecb - 0 /dev/mapper/lower 0"
	mapping span "0 16384 linear ${DISKS[1]} 0"$'\n'"16384 16384 linear ${DISKS[2]} 0"
	mapping paths "0 16384 linear ${DISKS[3]} 0"$'\n'"16384 16384 linear ${DISKS[4]} 0" --uuid mpath-1
	mdkeep create data --level 1 --assume-clean --yes /dev/mapper/{secret,span,paths} "${DISKS[5]}"
	run -0 mdkeep status data --json
	assert_json '.arrays[0].members[].serial' $'DISK0\nDISK1+DISK2\nDISK3\nDISK5'
	run -0 mdkeep fail data DISK2 --dry-run
	assert_contains 'serial DISK1+DISK2'

	unplug 0
	unplug 2
	unplug 3
	run -0 mdkeep status data --json
	assert_json '.arrays[0].members[].state' $'missing\nmissing\nin_sync\nin_sync'
	assert_json '.arrays[0].members[].serial' $'DISK0\nDISK1+DISK2\nDISK4\nDISK5'
	run -0 mdkeep fail data DISK0 --yes
	run -0 mdkeep remove data /dev/mapper/secret --yes
	unplug 4
	run -0 mdkeep status data --json
	assert_json '[.arrays[0].members[] | select(.state == "in_sync").serial]' '["DISK5"]'
}

@test "undo does not take a mapping for the disk beneath it, or for its twin" {
	mapping one "0 16384 linear ${DISKS[0]} 0"
	mapping two "0 16384 linear ${DISKS[0]} 16384"
	mkswap -q /dev/mapper/two
	mdkeep wipe /dev/mapper/two --all --yes
	dmsetup remove two
	run mdkeep undo --yes
	assert_contains 'is not connected'
	refute blkid -p /dev/mapper/one
}
