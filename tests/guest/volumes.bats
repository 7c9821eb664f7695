# Firmware RAID in status, and the life of a disk in it. full/volumes*.bats have the rest.
# vm: disks=3x64M
load lib
use volumes

@test "a disk fails in both volumes of its container, is named, and the advice restores them" {
	filled_volumes imsm 2 1:2 1:2
	run -0 mdkeep status --check --json
	assert_json '.arrays[].level' $'container\nraid1\nraid1'
	mdkeep fail v "${DISKS[1]}" --yes
	run -4 mdkeep status --check --json
	assert_json '.arrays[].health' $'degraded\ndegraded\ndegraded'
	assert_json '.disk_faults[].serial' DISK1
	refused last-copy fail box "${DISKS[0]}"
	paste_advice w "${DISKS[2]}"
	mdkeep wait box
	mdkeep status --check
	verify_volumes
}
