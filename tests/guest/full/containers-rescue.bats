# Firmware RAID disks with no controller: examining, wiping and reading them without a write.
# vm: disks=7x48M
load ../lib
use containers-interop

TEST_TIMEOUT=300
A=${DISKS[0]} B=${DISKS[1]} C=${DISKS[2]} D=${DISKS[3]}

# made FORMAT LEVEL COUNT [OPTION]...: by mdadm, with data, and still running.
made() {
	new_container mdadm "$1" "$3"
	new_volume mdadm data "${@:2}"
	VOLUME=$(volume_node) VOLUME_BYTES=$(blockdev --getsize64 /dev/md/data)
	fill_ends 1
}

# reads_unchanged SEED DEVICE...: a trial with these arguments has the data, and a write to it reaches no disk.
reads_unchanged() {
	local before
	before=$(checksum "${@:2}")
	run -0 env -u IMSM_NO_PLATFORM mdkeep rescue "${@:2}" --try --yes
	refute_contains --commit
	VOLUME=/dev/md/rescue
	assert_equal "$(blockdev --getsize64 "$VOLUME")" "$VOLUME_BYTES"
	verify_ends "$1"
	fill_ends 9
	run -3 mdkeep rescue --commit --yes
	mdkeep rescue --abort --yes
	assert_equal "$(checksum "${@:2}")" "$before"
}

@test "a trial reads each level, whole and degraded, and writes nothing" {
	local words format level count
	for words in 'ddf 0 2' 'ddf 6 4' 'ddf 10 4' 'imsm 0 2' 'imsm 1 2' 'imsm 5 3'; do
		read -r format level count <<<"$words"
		made "$format" "$level" "$count"
		stop_containers mdadm
		reads_unchanged 1 "${DISKS[@]:0:level ? count - 1 : count}"
		reset_guest
	done
}

@test "a trial takes back the disk that failed last" {
	local format
	for format in ddf imsm; do
		made "$format" 5 3
		fail_disk mdadm "$A"
		fill_ends 2
		mdadm --wait-clean "$VOLUME"
		stop_containers mdadm
		take_up mdadm "$B" "$C"
		# The kernel calls the loss of its last redundancy busy, and fails the disk all the same.
		md_set "$VOLUME" "dev-${B#/dev/}/state" faulty 2>/dev/null || true
		wait_until nudged mdadm has_left_volume "$B"
		stop_containers mdadm
		run mdkeep rescue data --json
		assert_json '.arrays[0].plans[0].order' "[\"missing\",\"$B\",\"$C\"]"
		reads_unchanged 2 "$A" "$B" "$C"
		run -4 mdkeep rescue "$C"
		reset_guest
	done
}

@test "images of IMSM disks are put in order by their data" {
	made imsm 5 3 --chunk 32
	mkfs.ext4 -q -b 1024 -d /usr/share/common-licenses "$VOLUME"
	local sum
	sum=$(checksum "$VOLUME")
	stop_containers mdadm
	cp --sparse=always "$A" z.img && cp --sparse=always "$B" x.img && cp --sparse=always "$C" y.img
	run -0 mdkeep rescue x.img y.img z.img --try --fsck --yes
	assert_contains 'Slots: z.img x.img y.img'
	assert_equal "$(checksum /dev/md/rescue)" "$sum"
	mdkeep rescue --abort --yes
}

@test "each side of a split can be tried" {
	local format
	for format in ddf imsm; do
		made "$format" 1 2
		stop_containers mdadm
		take_up mdadm "$A" && fill_ends 2 && stop_containers mdadm
		take_up mdadm "$B" && fill_ends 3 && stop_containers mdadm
		run -3 mdkeep assemble data "$A" "$B" --yes
		run -0 mdkeep rescue data --json
		assert_json '[.arrays[0].plans[].order] | sort' "[[\"$A\",\"missing\"],[\"missing\",\"$B\"]]"
		mdkeep rescue data --try --yes --plan "$(json ".arrays[0].plans[] | select(.order[1] == \"$B\") | .number")"
		VOLUME=/dev/md/rescue verify_ends 3
		mdkeep rescue --abort --yes
		reset_guest
	done
}

# half_rebuilt TOOL: the mirror is being rebuilt onto a disk that serves another volume, and is then stopped.
half_rebuilt() {
	new_container "$1" ddf 3
	new_volume "$1" data 1 2
	"$1" --create /dev/md/other --quiet --run --level 1 --raid-devices 2 --size 1M "$A" "$C"
	wait_synced /dev/md/other
	VOLUME=$(volume_node) VOLUME_BYTES=$(blockdev --getsize64 /dev/md/data)
	fill_ends 1
	md_set "$VOLUME" sync_max 4096
	"$1" "$VOLUME" --quiet --fail "$B"
	wait_until nudged "$1" is_part_rebuilt
	stop_containers "$1"
}

# finishes_rebuild TOOL DISK...
finishes_rebuild() {
	sync_speed 1
	take_up "$@"
	assert_md "$VOLUME" degraded 1
	sync_speed fast
	wait_synced "$VOLUME"
	stop_containers "$1"
	take_up "$1" "$C"
	verify_ends 1
}

@test "a DDF mirror that we half rebuilt onto a shared disk is whole to nobody" {
	local tool
	for tool in ours mdadm; do
		half_rebuilt ours
		finishes_rebuild "$tool" "$A" "$C"
		reset_guest
	done
}

@test "nor is one that mdadm half rebuilt whole to us" {
	half_rebuilt mdadm
	run -0 mdkeep examine --brief "$A" "$C"
	assert_contains 'a rebuild was interrupted'
	run -0 mdkeep rescue data "$A" "$C" --json
	assert_json '[.arrays[0].plans[].order | select(index("missing"))] | length' 2
	run -3 mdkeep assemble data "$A" "$C" --force --yes
	refute volume_node
	stop_containers ours
	mdkeep assemble data "$A" --force --yes
	VOLUME=$(volume_node) verify_ends 1
}

@test "examine shows a container, and the damage of a disk" {
	local format sectors
	for format in ddf imsm; do
		made "$format" 5 3
		stop_containers mdadm
		run -0 mdkeep examine --all --json
		assert_json '[.containers[0] | .metadata, .volumes[0].name, .volumes[0].redundancy, .volumes[0].members[2].device]' "[\"$format\",\"data\",1,\"$C\"]"
		run -0 mdkeep examine "$A" "$B"
		assert_contains 'slot 1, in sync'
		assert_contains 'it would start degraded'
		echo "$output"
		run -0 mdkeep disks
		assert_matches 'DISK0 .* array named data'
		sectors=$(blockdev --getsz "$A")
		[[ $format == ddf ]] || sectors=$((sectors - 1))
		printf X | dd of="$A" bs=1 seek=$(((sectors - 1) * 512 + 100)) conv=fsync status=none
		run -4 mdkeep examine "$A"
		assert_contains 'metadata is damaged'
		mdkeep wipe "$A" --yes
		run -1 mdkeep examine "$A"
		reset_guest
	done
}

@test "a wipe leaves no header, and undo or a dump puts all back" {
	local format before
	for format in ddf imsm; do
		made "$format" 1 2
		run ! mdkeep wipe "$A" --yes
		stop_containers mdadm
		before=$(checksum "$A")
		mkdir "$format" && ours --dump="$format" "$A"
		run -0 mdkeep wipe "$A" --metadata 1.2 --yes
		assert_equal "$(checksum "$A")" "$before"
		mdkeep wipe "$A" --yes
		refute blkid -p "$A"
		refute mdadm --examine "$A"
		refute env LC_ALL=C grep -qaP '\xde\x11\xde\x11|Intel Raid' "$A"
		mdkeep undo --yes
		assert_equal "$(checksum "$A")" "$before"
		ours --zero-superblock "$A"
		refute mdadm --examine "$A"
		ours --restore="$format" "$A"
		assert_equal "$(checksum "$A")" "$before"
		reset_guest
	done
}

@test "undo takes back a new container, though not under a running volume" {
	local format before
	for format in ddf imsm; do
		before=$(checksum "$A" "$B")
		new_container ours "$format" 2
		mdkeep undo --yes
		assert_equal "$(checksum "$A" "$B")" "$before"
		refute container_node
		new_container ours "$format" 2
		new_volume ours data 0 2
		run -3 mdkeep undo --yes
		stop_containers ours
		reset_guest
	done
}

@test "a scan finds an odd last sector, and nothing through a partition" {
	local odd
	truncate -s $((40 * 1024 * 1024 + 512)) odd.img
	odd=$(losetup --find --show odd.img)
	mdadm --create /dev/md/box --quiet --run --force --metadata ddf --raid-devices 1 "$odd"
	stop_containers mdadm
	assert_equal "$(ours --examine --scan)" "$(mdadm --examine --brief "$odd")"
	assert_equal "$(MDKEEP_NO_AIO=1 ours --examine --scan)" "$(mdadm --examine --brief "$odd")"
	losetup --detach "$odd"
	made imsm 1 2
	stop_containers mdadm
	addpart "$A" 1 2048 $(($(blockdev --getsz "$A") - 2048))
	run -0 ours --examine --scan --verbose
	assert_contains "devices=$B,$A"
	refute_contains "${A}1"
	delpart "$A" 1
}

@test "a bad last sector hides no 1.0 superblock" {
	local faulty
	faulty_disk faulty "$D"
	mdadm --create /dev/md0 --quiet --run --force --level 1 --raid-devices 1 --metadata 1.0 "$faulty"
	mdadm --stop --quiet /dev/md0
	set_faults "$faulty" "read:$(($(blockdev --getsz "$D") - 8))+8"
	run -0 ours --examine --export "$faulty"
	assert_contains MD_LEVEL=raid1
}
