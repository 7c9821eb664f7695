# The commands of docs/recovery.md, each section in the state that it describes.
# vm: udev=no,yes disks=4x16M
load ../lib
use rescue
use manual

stage_double_failure() {
	mdadm_create /dev/md/data 5 4 --chunk 64
	mkfs.ext4 -q /dev/md/data
	write_files /dev/md/data 1
	drop /dev/md/data "${DISKS[0]}"
	md_set /dev/md/data "dev-${DISKS[1]##*/}/state" faulty 2>/dev/null || true
}

setup() {
	standard_setup
	mdadm_udev_rules names
}

@test "it will not start" {
	stage_double_failure
	mdkeep stop data
	follow recovery 'It will not start'
	assert_files /dev/md/data 1
}

@test "it failed while running" {
	stage_double_failure
	follow recovery 'It failed while running'
	assert_files /dev/md/rescue 1
}

@test "a mirror has split" {
	local side
	stage 1 2
	for side in 0 1; do
		stop_md0
		mdadm --assemble --quiet --run /dev/md0 "${DISKS[side]}"
		write_files /dev/md0 2
	done
	stop_md0
	follow recovery 'A mirror has split'
	assert_files /dev/md/data 1 2
}

@test "a member has lost its place" {
	stage 0 4 --chunk 64
	stop_md0
	sfdisk --quiet --wipe never --force "${DISKS[1]}" <<<'label: gpt'
	follow recovery 'A member has lost its place'
	assert_files /dev/md/data 1
}

@test "the superblocks are gone" {
	stage 6 4 --chunk 64
	stop_md0
	mdadm --zero-superblock "${DISKS[@]}"
	follow recovery 'The superblocks are gone'
	assert_files /dev/md/rescued 1
}

@test "foreign disks and images" {
	local before
	stage 5 3 --homehost nas
	stop_md0
	cp "${DISKS[0]}" sdb.img && cp "${DISKS[1]}" sdc.img && cp "${DISKS[2]}" sdd.img
	before=$(checksum ./*.img)
	follow recovery 'Foreign disks and images'
	assert_no_array
	assert_equal "$(checksum ./*.img)" "$before"
}
