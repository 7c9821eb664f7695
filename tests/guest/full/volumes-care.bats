# Status, alerts, scrubs and the tuner on containers and volumes.
# vm: disks=6x64M
load ../lib
use monitor
use volumes

alerts_tell_of_volumes() {
	webhook_settings
	filled_volumes "$1" 3 1:2
	mdkeep config save --yes
	mdkeep monitor --once
	refute test -s "$RECEIVER_DIR/bodies"
	start_monitor
	md_set /dev/md/v "dev-${DISKS[1]#/dev/}/state" faulty
	await Fail DISK1
	await SpareActive DISK2
	mdkeep remove box "${DISKS[1]}"
	await Recovered
	refute grep -Eq '"array":\{"name":"box"|FailSpare' "$RECEIVER_DIR/bodies"
	mdadm --stop --quiet /dev/md/v
	await ArrayMissing
	paste_advice v
	mdkeep status --check
}

@test "IMSM: alerts tell of the volume, and not of its container" {
	alerts_tell_of_volumes imsm
}

@test "DDF: alerts tell of the volume, and not of its container" {
	alerts_tell_of_volumes ddf
}

spare_moves() {
	webhook_settings
	filled_volumes "$1" 2 1:2
	ours --create /dev/md/other --quiet --run --metadata "$1" --raid-devices 3 "${DISKS[@]:2:3}"
	ours --create /dev/md/x --quiet --run --level 1 --raid-devices 2 --size 8M "${DISKS[@]:2:2}"
	wait_synced /dev/md/x
	mkdir -p /etc/mdadm
	ours --detail --scan | sed '/metadata=/s/$/ spare-group=shared/' >/etc/mdadm/mdadm.conf
	start_monitor
	md_set /dev/md/v "dev-${DISKS[0]#/dev/}/state" faulty
	await MoveSpare DISK4
	await SpareActive DISK4
	stop_monitor
	mdkeep status other --check
	restart_volumes mdadm "${DISKS[4]}"
}

@test "IMSM: a spare moves between the containers of a spare-group" {
	spare_moves imsm
}

@test "DDF: a spare moves between the containers of a spare-group" {
	spare_moves ddf
}

scrub_and_heal() {
	local options=()
	[[ $1 == ddf ]] || options=(--consistency-policy ppl)
	new_container ours "$1" 3
	new_volume ours v 5 3 "${options[@]}"
	fill /dev/md/v 1 4M
	mdkeep scrub start box --wait
	dd if=/dev/urandom of="${DISKS[0]}" bs=4k count=1 seek=2 oflag=direct status=none
	run -4 mdkeep scrub start v --wait
	run -4 mdkeep status box --check
	refused known-damage fail v "${DISKS[1]}"
	mdkeep scrub heal v --distrust "${DISKS[0]}" --yes
	mdkeep scrub start v --wait
	mdkeep status --check
	run -0 mdkeep tune v
	restart_volumes mdadm "${DISKS[@]:0:3}"
}

@test "IMSM: a scrub finds a mismatch, which guards the disks until it is healed" {
	scrub_and_heal imsm
}

@test "DDF: a scrub finds a mismatch, which guards the disks until it is healed" {
	scrub_and_heal ddf
}

pause_and_resume() {
	filled_volumes "$1" 3 1:2
	sync_speed 100
	mdkeep fail v "${DISKS[0]}" --yes
	wait_until md_is /dev/md/v sync_action recover
	mdkeep pause box
	sync_speed fast
	fill /dev/md/v 1 4M
	run -0 mdkeep status v --json
	assert_json '.arrays[0].command' 'mdkeep resume v'
	mdkeep resume v
	mdkeep wait v
	restart_volumes mdadm "${DISKS[2]}"
}

@test "IMSM: a rebuild is paused and resumed" {
	pause_and_resume imsm
}

@test "DDF: a rebuild is paused and resumed" {
	pause_and_resume ddf
}

lacks_a_disk_at_start() {
	filled_volumes "$1" 3 5:3
	mdkeep config save --yes
	stop_containers ours
	unplug 2
	ours --assemble /dev/md/box --quiet "${DISKS[@]:0:2}" || true
	run -4 mdkeep status box --check --json
	assert_json '.arrays[0].health' inactive
	run -2 ours --detail --test /dev/md/box
	paste_advice box
	verify_volumes
	paste_advice v "${DISKS[3]}"
	mdkeep wait v
	mdkeep status --check
}

@test "IMSM: a volume that waits for a disk is told, and the advice starts it" {
	lacks_a_disk_at_start imsm
}

@test "DDF: a volume that waits for a disk is told, and the advice starts it" {
	lacks_a_disk_at_start ddf
}

@test "a metadata monitor that is dead or stuck is told, and the advice frees the writers" {
	webhook_settings
	filled_volumes imsm 2 1:2
	MDADM_NO_MDMON=1 start_monitor
	wait_until md_is /dev/md/v array_state clean
	kill -KILL "$(monitor_pid)"
	wait_until has_health v warning
	assert_json '.arrays[0].faults[0].code' no-mdmon
	fill /dev/md/v 2 4M 3>&- &
	await WritersWaiting
	assert_json .severity critical
	run -0 mdkeep metrics
	assert_matches 'mdkeep_volume_writers_wait\{[^}]*\} 1'
	run -4 mdkeep doctor
	assert_contains 'Writers wait'
	paste_advice box
	wait $!
	await Recovered 'metadata monitor'

	wait_until md_is /dev/md/v array_state clean
	kill -STOP "$(monitor_pid)"
	fill /dev/md/v 1 4M 3>&- &
	wait_until md_is /dev/md/v array_state write-pending
	MDKEEP_PROBE_TIMEOUT=2 paste_advice v
	wait $!
	verify_volumes
}

@test "mdadm --monitor tells of a volume, and nothing of its container" {
	filled_volumes imsm 2 1:2
	mdkeep fail v "${DISKS[0]}" --yes
	mkdir -p /etc/mdadm
	ours --detail --scan >/etc/mdadm/mdadm.conf
	run -0 ours --monitor --scan --oneshot --program /bin/echo
	assert_contains 'DegradedArray /dev/md/v'
	refute_contains box
}

@test "a user who is not root is told the same" {
	filled_volumes imsm 3 1:2
	mdkeep fail v "${DISKS[0]}" --yes
	mdkeep wait v
	run -0 setpriv --reuid 65534 --regid 65534 --clear-groups /usr/sbin/mdkeep status --json
	assert_json '.arrays[].members[].state' "$(json '.arrays[].members[].state' "$(mdkeep status --json)")"
	assert_contains faulty
}
