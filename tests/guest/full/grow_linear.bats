# Debian's 6.12 has no linear personality.
# vm: kernel=6.1 disks=8x12M
load ../lib
use grow

@test "a linear array gains disks, with either metadata" {
	local version size
	for version in 1.2 0.90; do
		mdadm_create /dev/md0 linear 2 --metadata $version
		ARRAY_UUID=$(json '.arrays[0].uuid' "$(mdkeep status md0 --json)")
		size=$(</sys/block/md0/size)
		mount_and_churn
		mdkeep grow md0 --add "${DISKS[2]}"
		ours --grow /dev/md0 --add "${DISKS[3]}"
		assert_files_survive
		assert_equal "$(</sys/block/md0/size)" $((2 * size))
		reset_guest
	done
}
