# The metadata monitor, when disks, commands and the monitor itself fail.
# vm: disks=4x64M,1x256M
load ../lib
use mdmon
use hung
use monitor

teardown() {
	unhang
	[[ ! -e /dev/mapper/faulty-vdb ]] || dmsetup resume faulty-vdb
	standard_teardown
}

our_mirror() {
	mirror "${TOOL:-ours}" "$@"
	is_ours || mdkeep mdmon --takeover "$CONTAINER"
}

# alone_holds DISK SEED: assembled without the others.
alone_holds() {
	stop_containers ours
	start_container mdadm "$1"
	verify "$(volume_node)" "$2" 1M
}

survives_death() {
	our_mirror "$1" 2
	go_clean
	kill -KILL "$(monitor_pid)"
	fill "$VOLUME" 2 1M 3>&- &
	WRITER=$!
	wait_until md_is "$VOLUME" array_state write-pending
	verify "${DISKS[0]}" 1 1M
	"${@:2}"
	wait "$WRITER"
	is_dirty_on "${DISKS[1]}"
	alone_holds "${DISKS[1]}" 2
}

@test "imsm: without a monitor a write waits, and the next one lets it through" { survives_death imsm mdkeep mdmon --all; }
@test "ddf: without a monitor a write waits, and the next one lets it through" { survives_death ddf mdkeep mdmon --all; }

@test "mdkeep monitor starts one that has died" {
	our_mirror imsm 2
	settings
	start_monitor
	go_clean
	kill -KILL "$(monitor_pid)"
	ends fill "$VOLUME" 2 1M
	is_ours
	verify "$VOLUME" 2 1M
}

changes_hands() {
	local writer old
	mirror mdadm "$1" 3
	churn "$VOLUME" >writes 3>&- &
	writer=$!
	old=$(monitor_pid)
	mdkeep mdmon --takeover "$CONTAINER"
	is_ours
	refute grep -qs dmon "/proc/$old/cmdline"
	old=$(monitor_pid)
	mdkeep mdmon --takeover "$CONTAINER"
	refute grep -qs dmon "/proc/$old/cmdline"
	fail_member "${DISKS[0]}"
	wait_until has_member "${DISKS[2]}"
	old=$(monitor_pid)
	debian_mdmon --takeover "$CONTAINER"
	wait_until -t 30 eval "! grep -qs dmon /proc/$old/cmdline"
	monitor_is mdmon
	kill "$writer"
	wait "$writer"
	fill "$VOLUME" 2 1M
	is_dirty_on "${DISKS[2]}"
	assert_consistent "$VOLUME"
	alone_holds "${DISKS[2]}" 2
}

@test "imsm: it takes over and hands back under a steady writer" { changes_hands imsm; }
@test "ddf: it takes over and hands back under a steady writer" { changes_hands ddf; }

@test "it replaces one that has been stopped by a signal" {
	our_mirror imsm 2
	go_clean
	kill -STOP "$(monitor_pid)"
	mdkeep mdmon --takeover "$CONTAINER"
	ends fill "$VOLUME" 2 1M
	assert_success
}

@test "a change that mdadm sends is refused, and not taken for done" {
	our_mirror imsm 2
	run mdadm --create /dev/md/second --run --level 1 --raid-devices 2 --size 8M "${DISKS[@]:0:2}"
	assert_contains 'refused a change from mdadm' "$(dmesg)"
	on_record "${DISKS[0]}" 'RAID Devices : 1'
	fill "$VOLUME" 2 1M
}

rebuilds_both() {
	local second
	our_mirror "$1" 3
	new_volume ours second 1 2
	second=$(volume_node 1)
	fill "$second" 2 1M
	fail_member "${DISKS[1]}"
	wait_until -t 30 has_member "${DISKS[2]}"
	wait_until -t 30 has_member "${DISKS[2]}" "$second"
	lacks_member "${DISKS[1]}" "$second"
	alone_holds "${DISKS[2]}" 1
	verify "$(volume_node 1)" 2 1M
}

@test "imsm: a disk that fails in one volume leaves both, and the spare rebuilds both" { rebuilds_both imsm; }
@test "ddf: a disk that fails in one volume leaves both, and the spare rebuilds both" { rebuilds_both ddf; }

@test "ddf: a second volume that is half rebuilt is not whole after a stop" {
	local second
	our_mirror ddf 3
	new_volume ours second 1 2
	second=$(volume_node 1)
	fill "$second" 2 8M
	fill "$VOLUME" 1 8M
	md_set "$second" sync_max 2048
	fail_member "${DISKS[1]}" "$second"
	wait_until -t 30 eval "[[ \$(md_get $second sync_completed) == '2048 /'* ]]"
	stop_containers ours
	start_container ours "${DISKS[0]}" "${DISKS[2]}"
	for second in "$(volume_node 0)" "$(volume_node 1)"; do
		wait_synced "$second"
		assert_consistent "$second"
	done
	verify "$second" 2 8M
}

@test "imsm: a rebuild goes on from its checkpoint after a stop" {
	our_mirror imsm 3
	fill "$VOLUME" 1 8M
	md_set "$VOLUME" sync_max 8192
	fail_member "${DISKS[1]}"
	wait_until on_record "${DISKS[0]}" 'Checkpoint : 16 '
	stop_containers ours
	MDADM_NO_MDMON=1 start_container mdadm "${DISKS[0]}" "${DISKS[2]}"
	find_nodes
	assert_md "$VOLUME" "dev-${DISKS[2]##*/}/recovery_start" 8192
	mdkeep mdmon "$CONTAINER"
	wait_synced "$VOLUME"
	verify "${DISKS[2]}" 1 8M
}

with_faulty_disks() {
	faulty_disk 'DISKS[0]' "${DISKS[0]}"
	faulty_disk 'DISKS[1]' "${DISKS[1]}"
}

@test "imsm: a bad block is recorded, and forgotten once it has been written" {
	local DISKS=("${DISKS[@]}")
	with_faulty_disks
	our_mirror imsm 2
	set_faults "${DISKS[1]}" all:64+8
	ends fill "$VOLUME" 2 1M
	assert_success
	assert_md "$VOLUME" degraded 0
	assert_md "$VOLUME" "dev-${DISKS[1]##*/}/unacknowledged_bad_blocks" ''
	assert_matches ' 64 for 8 sectors' "$(mdadm --examine-badblocks "${DISKS[1]}")"
	verify "$VOLUME" 2 1M
	set_faults "${DISKS[1]}"
	md_set "$VOLUME" "dev-${DISKS[1]##*/}/state" -write_error
	fill "$VOLUME" 3 1M
	assert_md "$VOLUME" "dev-${DISKS[1]##*/}/bad_blocks" ''
	wait_until -t 10 eval "! mdadm --examine-badblocks ${DISKS[1]} | grep -q ' 64 for'"
	alone_holds "${DISKS[1]}" 3
}

fails_unwritable() {
	local DISKS=("${DISKS[@]}")
	with_faulty_disks
	our_mirror "$1" 3
	go_clean
	set_faults "${DISKS[1]}" write:65536+65536
	ends fill "$VOLUME" 2 1M
	assert_success
	wait_until has_member "${DISKS[2]}"
	wait_until lacks_member "${DISKS[1]}"
	set_faults "${DISKS[1]}"
	stop_containers ours
	start_container ours "${DISKS[@]:0:3}"
	lacks_member "${DISKS[1]}" "$(volume_node)"
	verify "$(volume_node)" 2 1M
}

@test "imsm: a disk whose metadata cannot be written is failed" { fails_unwritable imsm; }
@test "ddf: a disk whose metadata cannot be written is failed" { fails_unwritable ddf; }

@test "if no disk takes the metadata, writers do not hang and the volume fails" {
	local DISKS=("${DISKS[@]}")
	with_faulty_disks
	our_mirror imsm 2
	go_clean
	set_faults "${DISKS[0]}" write:65536+65536
	set_faults "${DISKS[1]}" write:65536+65536
	ends fill "$VOLUME" 2 4K 1M
	wait_until md_is "$VOLUME" degraded 1
	[[ $KERNEL == 5.10 ]] || wait_until eval "! fill $VOLUME 2 4K 1M 2>/dev/null"
	verify "$VOLUME" 1 1M
}

@test "a hung disk holds writers only until its time is up, and the last one is waited for" {
	local DISKS=("${DISKS[@]}") hanging
	hanging_disk hanging "${DISKS[0]}"
	DISKS[0]=/dev/dm-$(stat -Lc %Lr "$hanging")
	faulty_disk 'DISKS[1]' "${DISKS[1]}"
	our_mirror imsm 2
	MDKEEP_PROBE_TIMEOUT=1 mdkeep mdmon --takeover "$CONTAINER"
	go_clean
	hang inner
	fill "$VOLUME" 2 1M 3>&- &
	WRITER=$!
	wait_until md_is "$VOLUME" degraded 1
	wait_until -t 20 eval "! kill -0 $WRITER 2>/dev/null"
	wait "$WRITER"
	on_record "${DISKS[1]}" 'Map State : degraded'
	# A monitor with a thread in the hung disk can be replaced all the same.
	kill -KILL "$(monitor_pid)"
	MDKEEP_PROBE_TIMEOUT=1 mdkeep mdmon "$CONTAINER"
	go_clean "${DISKS[1]}"
	hang "faulty-vdb"
	fill "$VOLUME" 3 1M 3>&- &
	WRITER=$!
	wait_until md_is "$VOLUME" array_state write-pending
	refute wait_until -t 4 md_is "$VOLUME" array_state active
	dmsetup resume faulty-vdb
	wait "$WRITER"
	unhang
	stop_containers ours
	start_container ours "${DISKS[@]:0:2}"
	verify "$(volume_node)" 3 1M
}

@test "an unplugged disk is recorded, also if no monitor ran at the time" {
	our_mirror imsm 3
	go_clean
	kill -KILL "$(monitor_pid)"
	unplug 1
	mdkeep mdmon "$CONTAINER"
	fill "$VOLUME" 2 1M
	wait_until has_member "${DISKS[2]}"
	alone_holds "${DISKS[2]}" 2
}

@test "a container that is stopped under its volume is still written" {
	our_mirror imsm 2
	go_clean
	md_set "$CONTAINER" array_state clear
	fill "$VOLUME" 2 1M
	is_dirty_on "${DISKS[0]}"
	is_dirty_on "${DISKS[1]}"
	assert_md "$VOLUME" degraded 0
}

@test "a volume that is held read-only is not written to" {
	local before
	our_mirror imsm 3
	stop_containers ours
	before=$(checksum "${DISKS[@]:0:3}")
	ours --assemble /dev/md/box --quiet "${DISKS[0]}" "${DISKS[2]}"
	MDADM_NO_MDMON=1 mdadm --incremental --run --quiet /dev/md/box
	find_nodes
	md_set "$VOLUME" metadata_version "external:-${CONTAINER##*/}/0"
	mdkeep mdmon "$CONTAINER"
	assert_md "$VOLUME" array_state readonly
	verify "$VOLUME" 1 1M
	stop_containers mdadm
	assert_equal "$(checksum "${DISKS[@]:0:3}")" "$before"
}

# A command that has paused the monitor, and never goes on.
stuck_command() {
	python3 -c 'import fcntl, sys, time
lock = open(sys.argv[1], "a"); fcntl.lockf(lock, fcntl.LOCK_EX, 1, 1); open("paused", "w"); time.sleep(100)' \
		"/run/mdadm/${CONTAINER##*/}.lock" 3>&- &
	COMMAND=$!
	wait_until -t 30 test -e paused
	mdadm --wait-clean "$VOLUME" || true
	is_dirty_on "${DISKS[0]}"
}

@test "while a command changes the metadata, writes go on; after a failure the command is killed" {
	local before
	our_mirror imsm 3
	go_clean
	stuck_command
	before=$(mdadm --examine "${DISKS[@]:0:3}")
	ends fill "$VOLUME" 2 1M
	fail_member "${DISKS[1]}"
	assert_equal "$(mdadm --examine "${DISKS[@]:0:3}")" "$before"
	ends fill "$VOLUME" 3 1M
	assert_contains "killing process $COMMAND," "$(dmesg)"
	wait_until has_member "${DISKS[2]}"
	alone_holds "${DISKS[2]}" 3
}

@test "a volume is made while the state directory lies on another of the same container" {
	mirror mdadm imsm 2
	mkfs.ext4 -q "$VOLUME"
	mkdir -p /var/lib/mdkeep
	mount "$VOLUME" /var/lib/mdkeep
	sync
	go_clean
	ends new_volume ours second 1 2
	assert_success
	is_ours
	fill "$(volume_node 1)" 2 1M
	umount /var/lib/mdkeep
	stop_containers ours
	start_container mdadm "${DISKS[1]}"
	verify "$(volume_node 1)" 2 1M
}
