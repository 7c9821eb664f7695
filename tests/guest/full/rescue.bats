# Rescue, case by case.
# vm: udev=no,yes disks=5x32M
load ../lib
use rescue

setup() {
	standard_setup
	mdadm_udev_rules names
}

@test "dirty and degraded" {
	stage 5 3
	stop_md0
	superblock "${DISKS[0]}" resync_offset=0
	superblock "${DISKS[1]}" resync_offset=0
	blank --all "${DISKS[2]}"
	rescued dirty-degraded 1
}

@test "each side of a split mirror can be read, and one must be chosen" {
	stage 1 2
	stop_md0
	mdadm --assemble --quiet --run /dev/md0 "${DISKS[0]}"
	write_files /dev/md0 2
	stop_md0
	mdadm --assemble --quiet --run /dev/md0 "${DISKS[1]}"
	write_files /dev/md0 3
	write_files /dev/md0 4
	# The side with more events comes first, and how many a write makes depends on timing.
	for _ in 1 2 3 4 5 6; do
		dd if=/dev/zero of=/dev/md0 bs=512 count=1 oflag=direct status=none
		wait_until md_is md0 array_state clean
	done
	stop_md0
	refused needs-choice rescue data --commit
	try_first split '1 3 4' data
	try_first split '1 2' data --plan 2
	commit_trial 1 2
}

start_slow_rebuild() {
	drop md0 "${DISKS[0]}"
	blank --all "${DISKS[0]}"
	md_set md0 sync_max 4096
	mdadm --quiet /dev/md0 --add "${DISKS[3]}"
	wait_until file_contains /sys/block/md0/md/sync_completed '4096 /'
}

@test "a half-rebuilt member is passed over for the one that dropped out during its rebuild" {
	STAGE_MIB=12 stage 5 3 --chunk 64
	start_slow_rebuild
	kill_member "${DISKS[1]}"
	stop_md0
	STAGE_MIB=12 rescued forced 1 data
}

@test "a half-rebuilt member gives what it has when nothing else is left" {
	stage 5 3 --chunk 64
	local start
	start=$(checksum_range /dev/md0 4M)
	start_slow_rebuild
	stop_md0
	blank --all "${DISKS[1]}"
	run -0 mdkeep rescue data --try --json
	assert_json '.arrays[0].plans[0].code' partial
	assert_equal "$(checksum_range /dev/md/rescue 4M)" "$start"
}

@test "a member that was wrongly added as a spare goes before one that is long stale" {
	stage 5 4 --chunk 64
	drop md0 "${DISKS[0]}"
	write_files /dev/md0 2
	kill_member "${DISKS[2]}"
	stop_md0
	superblock "${DISKS[2]}" dev_number=4 role.4=0xffff events=0
	rescued placed '1 2' data
}

@test "two members that mdadm added again as spares find their slots" {
	stage 6 5 --chunk 64
	drop md0 "${DISKS[1]}"
	drop md0 "${DISKS[3]}"
	md_set md0 sync_action frozen
	mdadm --quiet /dev/md0 --add-spare "${DISKS[3]}" "${DISKS[1]}"
	stop_md0
	blank --all "${DISKS[0]}" "${DISKS[4]}"
	rescued placed 1 data
}

@test "a spare that holds something else does not make a hopeless case look better" {
	stage 5 4 --chunk 64
	fill "${DISKS[4]}" 9
	mdadm --quiet /dev/md0 --add "${DISKS[4]}"
	stop_md0
	run -4 mdkeep rescue "${DISKS[@]:0:2}" "${DISKS[4]}"
	run -4 mdkeep rescue "${DISKS[0]}"
}

@test "a reshape goes on after two members dropped out of it" {
	STAGE_MIB=12 stage 5 3 --chunk 64
	mdadm --quiet /dev/md0 --add "${DISKS[3]}"
	sync_speed 1000
	mdadm --grow /dev/md0 --raid-devices 4
	wait_until md_is md0 sync_action reshape
	wait_until refute md_is md0 reshape_position 0
	stop_md0
	mdadm --assemble --quiet --readonly /dev/md0 "${DISKS[@]:0:4}"
	md_set md0 sync_action frozen
	md_set md0 array_state active
	kill_member "${DISKS[0]}"
	kill_member "${DISKS[1]}"
	stop_md0
	sync_speed fast
	STAGE_MIB=12 rescued forced 1 data
	wait_idle /dev/md/data
	STAGE_MIB=12 assert_files /dev/md/data 1
}

@test "a reshape that never began, and has no backup, is given up" {
	local disk
	stage 5 3 --chunk 64 --metadata 1.0
	stop_md0
	for disk in "${DISKS[@]:0:3}"; do
		superblock "$disk" feature_map=4 new_level=5 new_layout=2 new_chunk=256 reshape_position=0
	done
	rescued reshape-cancelled 1 data
}

@test "the layout of an uneven RAID0 is found" {
	local small disk
	loop_disk small 6M
	mdadm --create /dev/md0 --quiet --run --name data --level 0 --chunk 64 --layout alternate -n 4 "$small" "${DISKS[@]:0:3}"
	mkfs.ext4 -q /dev/md0
	write_files /dev/md0 1 30
	stop_md0
	for disk in "$small" "${DISKS[@]:0:3}"; do
		superblock "$disk" feature_map=0 layout=0
	done
	STAGE_MIB=30 try_first raid0-layout 1 data
	assert_json '.arrays[0].plans[0].layout' alternate
	STAGE_MIB=30 commit_trial 1
}

@test "superblocks lost to a GPT repair are made anew, and the GPT is erased" {
	stage 5 4 --chunk 64 --bitmap internal
	stop_md0
	sfdisk --quiet --wipe never --force "${DISKS[1]}" <<<'label: gpt'
	sfdisk --quiet --wipe never --force "${DISKS[2]}" <<<'label: gpt'
	rescued placed 1 data
	refute_contains gpt "$(wipefs "${DISKS[1]}" "${DISKS[2]}")"
}

@test "a NAS box's disks: an image with partitions, a vendor's error mark, and the other byte order" {
	partition "${DISKS[0]}" 8M +
	partition "${DISKS[1]}" 8M +
	mdadm --create /dev/md0 --quiet --run --metadata 0.90 --level 1 -n 4 "${DISKS[0]}1" missing missing missing
	mkfs.ext4 -q /dev/md0
	write_files /dev/md0 2
	stop_md0
	mdadm --create /dev/md0 --quiet --run --assume-clean --homehost nas --name 2 --level 5 -n 3 "${DISKS[0]}2" "${DISKS[1]}2" missing
	mkfs.ext4 -q /dev/md0
	write_files /dev/md0 1
	stop_md0
	superblock "${DISKS[0]}1" swap
	superblock "${DISKS[0]}2" role.1=0x8001
	superblock "${DISKS[1]}2" role.1=0x8001
	refused ambiguous rescue "${DISKS[@]:0:2}" --try
	try_first mended 2 "${DISKS[0]}1"
	dd if="${DISKS[1]}" of=/scratch/nas.img bs=1M conv=sparse iflag=direct status=none
	try_first mended 1 nas:2 "${DISKS[0]}" /scratch/nas.img
	rescued mended 1 nas:2 "${DISKS[@]:0:2}"
}

@test "image files" {
	local index before
	stage 6 4
	stop_md0
	for index in 0 1; do
		dd if="${DISKS[index]}" of="$index.img" bs=1M conv=sparse iflag=direct status=none
	done
	blank --all "${DISKS[@]}"
	superblock 1.img events+=-2
	before=$(checksum ./*.img)
	try_first forced 1 0.img 1.img
	assert_equal "$(checksum ./*.img)" "$before"
	commit_trial 1
}

@test "a wipe is restored from the undo log" {
	stage 10 4 --bitmap internal
	stop_md0
	mdkeep wipe "${DISKS[@]:0:4}" --yes
	rescued restored 1 data
	assert_health data ok 1
}

@test "a wiped disk that was put to another use is not taken back unasked" {
	stage 1 2
	stop_md0
	mdkeep wipe "${DISKS[@]:0:2}" --yes
	mkswap "${DISKS[1]}"
	refused needs-choice rescue data --commit
	assert_contains swap
}

@test "a mistaken create is restored from the undo log" {
	stage 5 4 --chunk 64
	stop_md0
	ours --create /dev/md0 --quiet --run --assume-clean --name oops --level 5 -n 4 "${DISKS[@]:1:3}" "${DISKS[0]}"
	stop_md0
	rescued restored 1 "${DISKS[@]:0:4}"
	assert_health data ok 1
}

@test "a mistaken create with no record is seen through" {
	stage 5 4 --chunk 64
	stop_md0
	mdadm --create /dev/md0 --quiet --run --assume-clean --name oops --level 5 -n 4 "${DISKS[@]:1:3}" "${DISKS[0]}"
	stop_md0
	rescued inferred 1 "${DISKS[@]:0:4}"
}

@test "superblocks are restored from the monitor's copy" {
	stage 6 5 --chunk 64
	mdkeep monitor --once
	write_files /dev/md0 2
	stop_md0
	mdadm --zero-superblock "${DISKS[@]}"
	rescued restored '1 2' data
	assert_health data ok 2
}

@test "a lost journal" {
	stage 5 3 --chunk 64 --write-journal "${DISKS[4]}"
	stop_md0
	blank --all "${DISKS[4]}"
	rescued no-journal 1 data
}

@test "of LUKS it says what it cannot know" {
	mdadm_create /dev/md0 5 3 --chunk 64
	fill /dev/md0 1 24M
	cryptsetup luksFormat --batch-mode --type luks1 --pbkdf-force-iterations 1000 /dev/md0 <<<secret
	stop_md0
	mdadm --zero-superblock "${DISKS[@]:0:3}"
	run -4 mdkeep rescue "${DISKS[@]:0:3}"
	assert_contains 'RAID5'
	assert_contains 'LUKS, in which nothing shows the disk order'
	refute_contains 'Plan 1'
}

@test "an inactive array that udev began is cleared away, and udev keeps off the overlays" {
	local disk
	stage 5 3 --chunk 64
	kill_member "${DISKS[0]}"
	kill_member "${DISKS[1]}"
	stop_md0
	mdadm_udev_rules all
	for disk in "${DISKS[@]:0:3}"; do
		mdadm --incremental --quiet "$disk" || true
	done
	file_contains /proc/mdstat inactive
	rescued forced 1
}

@test "an array of our own making is inferred with its size" {
	local size
	new_array data 10 4 --layout f2 --chunk 64K
	mkfs.ext4 -q /dev/md/data
	write_files /dev/md/data 1
	size=$(md_get /dev/md/data component_size)
	mdkeep stop data
	mdadm --zero-superblock "${DISKS[@]:0:4}"
	rm -r /var/lib/mdkeep/metadata
	rescued inferred 1 data "${DISKS[@]:1:3}"
	assert_md /dev/md/data component_size "$size"
}

# inference_reads VARIABLE SIZE: on a RAID5 of three such disks.
inference_reads() {
	local a b c before after
	loop_disk a "$2" && loop_disk b "$2" && loop_disk c "$2"
	mdadm --create /dev/md0 --quiet --run --assume-clean --level 5 -n 3 --bitmap none "$b" "$c" "$a"
	mkfs.xfs -q -K -l size=64m /dev/md0 2>/dev/null
	write_files /dev/md0 1 8
	stop_md0
	mdadm --zero-superblock "$a" "$b" "$c"
	settle
	count_io before reads "$a" "$b" "$c"
	run -0 mdkeep rescue "$a" "$b" "$c"
	count_io after reads "$a" "$b" "$c"
	assert_contains "Slots: $b $c $a"
	printf -v "$1" %d $((after - before))
	losetup --detach "$a" "$b" "$c"
}

@test "inference reads no more of large disks than of small ones" {
	local small large
	inference_reads small 300G
	inference_reads large 7T
	echo "reads: $small and $large"
	((large < small * 5 / 4 && large < 9000))
}

@test "--infer passes over the superblocks, and --overlay-dir takes the trial's writes" {
	stage 5 3 --chunk 64
	stop_md0
	mkdir overlays
	try_first inferred 1 "${DISKS[@]:0:3}" --infer --overlay-dir overlays
	assert_contains "$PWD/overlays/" "$(cat /sys/block/loop*/loop/backing_file)"
	mdkeep rescue --abort
	assert_equal "$(ls -A overlays)" ''
}

@test "a clone of a member does not stand in the way" {
	stage 5 3 --chunk 64
	stop_md0
	cp "${DISKS[1]}" "${DISKS[3]}"
	run -3 mdkeep assemble data
	run -0 mdkeep rescue data --try
	assert_files /dev/md/rescue 1
}

@test "a truncated member is named, and the rest carry the data" {
	local short
	stage 5 3 --chunk 64
	stop_md0
	loop_disk short 16M
	dd if="${DISKS[1]}" of="$short" bs=1M count=16 status=none
	run -0 mdkeep rescue "${DISKS[0]}" "$short" "${DISKS[2]}" --try
	assert_matches 'short|truncated'
	assert_files /dev/md/rescue 1
}
