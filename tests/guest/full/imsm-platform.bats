# Intel's RAID controller and its firmware, as a mock.
# vm: disks=6x32M,2x256M mdadm=old,new
TEST_TIMEOUT=400
load ../lib
use containers
use platform

MDKEEP=$(type -P mdkeep)

sata_platform() {
	mock_controller ahci 0x010400
	mock_variable RstSataV "$(firmware_table "${1:-0x17}" 0x1e 3 2)"
}

limits_of() {
	on_platform "$@" --detail-platform | sed '/ I\/O Controller/q; s/ *$//'
	on_platform "$@" --detail-platform --export | sed 's/ *$//' | grep -v '^IMSM_VERSION=0'
}

# mdadm 4.2 knows no license, and has the levels in another order.
assert_as_mdadm() {
	run -0 limits_of "$MDKEEP" mdadm
	assert_contains 'RAID Levels'
	[[ $MDADM == new ]] || output=$(sed '/License :/d; s/raid5 raid10/raid10 raid5/' <<<"$output")
	assert_equal "$output" "$(limits_of mdadm)"
}

@test "--detail-platform says what mdadm says" {
	mock_controller isci 0x010700
	mock_variable RstScuV "$(firmware_table 0x3 0x7e 8 2 0x4 4)"
	assert_as_mdadm
	mock_controller vmd 0x010400
	for features in 0x404 0x104 0x2204 0x304 0x804 0x1004; do
		mock_variable RstUefiV "$(firmware_table 0x17 0xffe 24 2 $features 6)"
		assert_as_mdadm
	done
	mock_controller nvme 0x010802
	run -0 limits_of "$MDKEEP" mdadm
	assert_contains 'IMSM_MAX_DISKS=12'
}

@test "the table is found in a variable or in the option ROM, and only in RAID mode" {
	run -2 ours --detail-platform
	sata_platform
	run -0 on_platform mdkeep disks --platform --json
	assert_json '.controllers[0].firmware.most_volume_disks' 3
	assert_json '.controllers[0].disks[0]' /dev/vda
	mock_controller ahci 0x010400
	mock_option_rom 0x2826 "$(firmware_table 0x17 0x1e 5 2)"
	run -2 on_platform mdkeep mdadm --detail-platform
	mock_option_rom 0x2822 "$(firmware_table 0x17 0x1e 5 2)"
	run -0 on_platform mdkeep disks --platform
	assert_contains '5 in a volume'
	echo 0x010601 >platform/bus/class
	run -2 on_platform mdkeep mdadm --detail-platform
}

@test "create and grow keep within the firmware's limits" {
	sata_platform 0x3
	run -0 on_platform mdkeep mdadm --create /dev/md/box --run --metadata imsm --raid-devices 4 "${DISKS[@]:0:4}"
	run -1 on_platform mdkeep mdadm --create /dev/md/vol --run --level 5 --raid-devices 3 "${DISKS[@]:0:3}"
	assert_contains 'no raid5'
	run -0 on_platform mdkeep mdadm --create /dev/md/vol --run --level 0 --raid-devices 3 --size 8M "${DISKS[@]:0:3}"
	assert_md "$(volume_node)" chunk_size 32768
	run -3 on_platform mdkeep grow vol --devices 4 --yes
	assert_contains 'at most 3 disks'
	run -3 on_platform mdkeep grow vol --chunk 64K --yes
	assert_contains 'no chunk of 64 KiB'
}

@test "nothing starts unasked without the controller" {
	new_container ours imsm 2
	new_volume ours vol 1 2
	fill /dev/md/vol 7 1M
	stop_containers ours
	before=$(checksum "${DISKS[@]:0:2}")
	IMSM_NO_PLATFORM=0 run mdkeep assemble --all
	IMSM_NO_PLATFORM=0 run ours --assemble --scan
	IMSM_NO_PLATFORM=0 run ours --incremental --run "${DISKS[0]}"
	IMSM_NO_PLATFORM=0 run mdkeep incremental add "${DISKS[1]}"
	refute container_node
	assert_equal "$(checksum "${DISKS[@]:0:2}")" "$before"
	sata_platform
	run -0 on_platform mdkeep mdadm --assemble --scan
	verify "$(volume_node)" 7 1M
	stop_containers ours
	echo 'quiet mdadm.imsm.test=1' >words
	IMSM_NO_PLATFORM=0 run -0 unshare --mount sh -c 'mount --bind words /proc/cmdline && mdkeep assemble --all'
	verify "$(volume_node)" 7 1M
}
