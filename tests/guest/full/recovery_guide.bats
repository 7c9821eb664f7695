# The commands of docs/recovery.md, each section in the state that it describes.
# vm: udev=no,yes disks=4x16M
load ../lib
use rescue

# follow HEADING: runs the section's commands on the test's disks, as someone who answers yes.
follow() {
	local line words section='' in_block='' count=0
	while IFS= read -r line; do
		case $line in
		'## '*) section=${line#'## '} ;;
		'```sh') in_block=1 ;;
		'```') in_block='' ;;
		*)
			[[ $in_block && $section == "$1" ]] || continue
			line=${line/\/dev\/sdb/${DISKS[0]}} line=${line/\/dev\/sdc/${DISKS[1]}}
			line=${line/\/dev\/sdd/${DISKS[2]}} line=${line/\/dev\/sde/${DISKS[3]}}
			read -ra words <<<"${line/--commit/--commit --yes}"
			"${words[@]}" </dev/null
			count=$((count + 1))
			;;
		esac
	done <"$REPO/docs/recovery.md"
	((count > 0))
}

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

@test "every section with commands has a test here" {
	local heading
	while IFS= read -r heading; do
		file_contains "$BATS_TEST_FILENAME" "follow '$heading'"
	done < <(awk '/^## / { heading = substr($0, 4) } /^```sh/ { print heading }' "$REPO/docs/recovery.md")
}

@test "it will not start" {
	stage_double_failure
	mdkeep stop data
	follow 'It will not start'
	assert_files /dev/md/data 1
}

@test "it failed while running" {
	stage_double_failure
	follow 'It failed while running'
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
	follow 'A mirror has split'
	assert_files /dev/md/data 1 2
}

@test "a member has lost its place" {
	stage 0 4 --chunk 64
	stop_md0
	sfdisk --quiet --wipe never --force "${DISKS[1]}" <<<'label: gpt'
	follow 'A member has lost its place'
	assert_files /dev/md/data 1
}

@test "the superblocks are gone" {
	stage 6 4 --chunk 64
	stop_md0
	mdadm --zero-superblock "${DISKS[@]}"
	follow 'The superblocks are gone'
	assert_files /dev/md/rescued 1
}

@test "foreign disks and images" {
	local before
	stage 5 3 --homehost nas
	stop_md0
	cp "${DISKS[0]}" sdb.img && cp "${DISKS[1]}" sdc.img && cp "${DISKS[2]}" sdd.img
	before=$(checksum ./*.img)
	follow 'Foreign disks and images'
	assert_no_array
	assert_equal "$(checksum ./*.img)" "$before"
}
