# Firmware RAID volumes with a second fault on top, and the verbs that were made for native arrays.
# vm: disks=6x64M
load ../lib
use hung
use monitor
use volumes

teardown() {
	unhang
	standard_teardown
}

comes_back() {
	filled_volumes "$1" 2 1:2
	unplug 1
	replug 1
	run -0 mdkeep status v
	assert_contains 'DISK1) is connected again'
	paste_advice v
	mdkeep wait v
	mdkeep status --check
	restart_volumes mdadm "${DISKS[1]}"
}

@test "IMSM: a disk that comes back before md has missed it is added again" {
	comes_back imsm
}

@test "DDF: a disk that comes back before md has missed it is added again" {
	comes_back ddf
}

has_failed() {
	filled_volumes "$1" 3 5:3
	mdkeep config save --yes
	mdkeep fail v "${DISKS[0]}" --yes
	md_set /dev/md/v "dev-${DISKS[1]#/dev/}/state" faulty 2>/dev/null || true
	wait_until has_health v failed
	refused array-failed add v "${DISKS[0]}"
	run -3 mdkeep add box "${DISKS[0]}" --yes
	paste_advice v
	verify_volumes
}

@test "IMSM: no dropout of a failed volume is made a spare, and the advice starts it" {
	has_failed imsm
}

@test "DDF: no dropout of a failed volume is made a spare, and the advice starts it" {
	has_failed ddf
}

@test "a hung disk holds up no command, and is failed in both volumes" {
	local slow
	hanging_disk slow "${DISKS[0]}"
	# shellcheck disable=SC2154
	local DISKS=("$slow" "${DISKS[@]:1}")
	filled_volumes ddf 2 1:2 1:2
	export MDKEEP_PROBE_TIMEOUT=2
	fill /dev/md/v 1 4K
	hang inner
	fill /dev/md/v 1 4M 3>&- &
	local writer=$!
	wait_until has_health v warning
	assert_contains 'DISK0) does not answer'
	ends mdkeep status box --check
	assert_status 4
	ends mdkeep fail w "$slow" --yes
	assert_status 0
	unhang
	wait "$writer"
	wait_until has_health v degraded
	has_health w degraded
	verify_volumes
}

@test "mdadm --monitor moves a spare between containers" {
	filled_volumes imsm 2 1:2
	ours --create /dev/md/other --quiet --run --metadata imsm --raid-devices 3 "${DISKS[@]:2:3}"
	ours --create /dev/md/x --quiet --run --level 1 --raid-devices 2 --size 8M "${DISKS[@]:2:2}"
	mkdir -p /etc/mdadm
	ours --detail --scan | sed '/member=/s/$/ spare-group=shared/' >/etc/mdadm/mdadm.conf
	ours --monitor --scan --test --program /bin/echo >told 3>&- &
	wait_until file_contains told TestMessage
	md_set /dev/md/v "dev-${DISKS[0]#/dev/}/state" faulty
	wait_until file_contains told 'MoveSpare /dev/md/v /dev/md/other'
	wait_until file_contains told "SpareActive /dev/md/v ${DISKS[4]}"
	verify_volumes
}

@test "the monitor scrubs a volume when that is due" {
	webhook_settings '[scrub]' 'every = 1s' 'window = always'
	filled_volumes ddf 2 1:2
	start_monitor
	await RebuildFinished check
	refute grep -q '"array":{"name":"box"' "$RECEIVER_DIR/bodies"
}

@test "each verb works on a volume and a container, or refuses in words" {
	local name words wrong=()
	filled_volumes imsm 3 5:3
	for name in v box; do
		for words in status detail wait pause resume tune 'scrub status' 'scrub locate' 'scrub bad-blocks' \
			'scrub heal' 'scrub accept' 'scrub cancel' 'expect @ 2' adopt 'replace --cancel' \
			'rescue' 'grow --checksums on' 'grow --continue' "grow --journal ${DISKS[4]}" 'config save'; do
			[[ $words == *@* ]] && words=${words/@/$name} || words+=" $name"
			# shellcheck disable=SC2086
			run mdkeep $words
			((status == 0 || status == 3)) || wrong+=("mdkeep $words exits $status: $output")
		done
	done
	((${#wrong[@]} == 0)) || fail "${wrong[@]}"
	mdkeep status --check
	verify_volumes
}

@test "no replace is advised for a disk that a RAID0 volume lies on too" {
	filled_volumes imsm 2 1:2 0:2
	md_set /dev/md/v "dev-${DISKS[0]#/dev/}/errors" 8
	run -4 mdkeep status v --check
	assert_contains 'A volume without redundancy lies on its disks too'
	refute_contains 'mdkeep replace'
	mdkeep destroy w --yes
	run -4 mdkeep status v --check
	assert_contains "mdkeep replace v ${DISKS[0]} NEW-DISK"
	mdkeep replace v "${DISKS[0]}" "${DISKS[2]}" --yes --wait
	verify /dev/md/v 1 4M
}

@test "the last resort leaves a volume alone that a person has stopped" {
	filled_volumes imsm 2 1:2 0:2
	mdkeep stop v
	mdkeep incremental start
	[[ ! -e /dev/md/v ]]
	mdkeep assemble v
	verify_volumes
}

@test "a working disk is not replaced while the parity is stale from a crash" {
	filled_volumes imsm 4 5:3
	md_set /dev/md/v safe_mode_delay 0
	fill /dev/md/v 1 4K
	kill -KILL "$(monitor_pid)"
	local node
	for node in "$(volume_node)" "$(container_node)"; do
		echo clear >"/sys/block/${node#/dev/}/md/array_state"
	done
	rm -r /run/mdkeep /run/mdadm /dev/md
	sync_speed 1
	mdkeep assemble v
	refused not-synced replace v "${DISKS[0]}" "${DISKS[3]}"
}

@test "IMSM: a stop fails a member after a write error that md does not record" {
	local DISKS=("${DISKS[@]}")
	faulty_disk 'DISKS[1]' "${DISKS[1]}"
	filled_volumes imsm 3 5:3
	set_faults "${DISKS[1]}" write:2088+8
	fill /dev/md/v 2 4M
	set_faults "${DISKS[1]}"
	run -0 mdkeep stop v
	assert_contains 'may hold old data'
	start_container ours "${DISKS[@]:0:3}"
	assert_md "$(volume_node)" degraded 1
	verify "$(volume_node)" 2 4M
}
