# One owner for an array that several hosts see. tests/host/full/cluster.bats has two real hosts.
# shellcheck disable=SC2016
load lib
use sharing
use monitor

@test "while another host has it, nothing starts or changes it; after its stop this host starts at once" {
	stopped_shared 1 2
	other_host_takes "$UUID" $((EPOCHSECONDS + 9)) "${DISKS[@]:0:2}"
	refused owned-elsewhere assemble data --force
	assert_contains 'host other is running'
	run -1 ours --assemble --force --run /dev/md0 "${DISKS[@]:0:2}"
	assert_contains 'host other'
	refused owned-elsewhere wipe "${DISKS[1]}"
	run -0 mdkeep status data
	assert_contains 'the host other runs it'
	other_host_stops
	run -0 mdkeep assemble data
	refute_contains 'sign of life'
	verify "$A" 1
	run -0 mdkeep status data --json
	assert_json '.arrays[0] | [.health, .shared, .owner]' '["ok",true,"guest"]'
}

@test "udev, assemble --all and config save leave it alone, and mdadm reads it" {
	stopped_shared 5 3
	mdkeep assemble --all
	refused excluded incremental add "${DISKS[0]}"
	assert_no_array
	mdkeep assemble data
	mdkeep config save
	refute grep -s ARRAY /etc/mdadm/mdadm.conf
	mdkeep stop data
	refute compgen -G "/run/mdkeep/lease/$UUID"
	mdadm --assemble /dev/md0 "${DISKS[@]:0:3}"
	verify /dev/md0 1
}

@test "an owner that is displaced holds its writes, alerts, and changes nothing more" {
	stopped_shared 1 2
	mdkeep assemble data
	webhook_settings
	start_monitor
	other_host_takes "$UUID" $((EPOCHSECONDS + 9)) "${DISKS[@]:0:2}"
	await ArrayFailed 'host other has taken it'
	assert_json .severity critical
	stop_monitor
	run -4 mdkeep status data --check
	assert_contains sysrq-trigger
	refused owned-elsewhere fail data DISK1
	refused owned-elsewhere stop data
	wait_until md_is "$A" suspend_hi 9223372036854775807
	fill "$A" 2 4K 3>&- &
	pause 0.5
	assert_contains D "$(cut -d' ' -f3 /proc/[0-9]*/stat 2>/dev/null | xargs)"
	verify "$A" 1
	kill -KILL "$(heartbeat_of "$UUID")"
	md_set "$A" suspend_hi 0
	wait $!
}

# bats test_tags=slow
@test "every verb that writes is refused on the other host, in both grammars, and writes nothing" {
	local before
	mdkeep create own --level 1 --size 2M --assume-clean "${DISKS[@]:2:2}"
	stopped_shared 1 2 --checksums --wait
	other_host_takes "$UUID" $((EPOCHSECONDS + 9)) "${DISKS[@]:0:2}"
	before=$(checksum_range "${DISKS[0]}" 4K)$(checksum_range "${DISKS[0]}" 3M 1M)
	refused owned-elsewhere assemble data
	refused owned-elsewhere assemble data --dry-run
	refused owned-elsewhere assemble data --read-only --degraded "${DISKS[0]}"
	refused owned-elsewhere create new --level 1 --wipe --destroy data "${DISKS[@]:0:2}"
	refused owned-elsewhere add own "${DISKS[0]}" --wipe --destroy data
	refused owned-elsewhere replace own DISK2 "${DISKS[0]}" --wipe --destroy data
	refused owned-elsewhere destroy data
	refused owned-elsewhere rename data new
	for command in '--zero-superblock --force' '-C /dev/md5 -R -f -l1 -n2 missing' '/dev/md/own --add --force' \
		'-A /dev/md5 -R --update=uuid' '-I -R'; do
		# shellcheck disable=SC2086
		run ours $command "${DISKS[0]}"
		((status)) || fail "mdadm $command succeeded"
		assert_matches 'host other|left to the cluster'
	done
	refute compgen -G '/sys/block/dm-*'
	assert_equal "$(checksum_range "${DISKS[0]}" 4K)$(checksum_range "${DISKS[0]}" 3M 1M)" "$before"
	other_host_stops
	mdkeep assemble data
	verify "$A" 1
	checksum /dev/dm-0 /dev/dm-1
	run -0 mdkeep status data --json
	assert_json '[.arrays[0].members[].checksum_errors]' '[0,0]'
}

# bats test_tags=slow
@test "neither a leg that was run alone nor the whole disk is a way round the owner" {
	partition "${DISKS[0]}" 8M
	mdkeep create data --level 1 --shared --size 2M --assume-clean "${DISKS[0]}1" "${DISKS[1]}"
	UUID=$(uuid_of data)
	mdkeep stop data
	other_host_takes "$UUID" $((EPOCHSECONDS + 90)) "${DISKS[1]}"
	other_host_stops
	rm -r other
	other_host_takes "$UUID" $((EPOCHSECONDS + 9)) "${DISKS[0]}1"
	refused owned-elsewhere assemble data
	refused owned-elsewhere create new --level 1 --wipe --destroy data "${DISKS[0]}" missing
}

# bats test_tags=slow
@test "an owner whose marks have gone while it was paused gives way" {
	new_array data 1 2 --shared --size 2M
	UUID=$(uuid_of data)
	kill -STOP "$(heartbeat_of "$UUID")"
	pause 10.5
	for disk in "${DISKS[@]:0:2}"; do dd if=/dev/zero of="$disk" bs=4K count=1 oflag=direct status=none; done
	kill -CONT "$(heartbeat_of "$UUID")"
	wait_until md_is "$A" suspend_hi 9223372036854775807
	assert_health data failed 0
}

# bats test_tags=slow
@test "rescue writes nothing to an array that another host has" {
	stopped_shared 5 3
	mdkeep assemble data
	drop "$A" "${DISKS[2]}"
	fill "$A" 1
	md_set "$A" "dev-${DISKS[1]##*/}/state" faulty || true
	mdkeep stop data
	other_host_takes "$UUID" $((EPOCHSECONDS + 9)) "${DISKS[@]:0:3}"
	mdkeep rescue data --try
	verify /dev/md/rescue 1
	refused owned-elsewhere rescue --commit
	other_host_stops
}

# bats test_tags=slow
@test "after the owner's death another starts within 30 s, also with a member that cannot be written" {
	local start
	faulty_disk weak "${DISKS[1]}"
	mdkeep create data --level 1 --shared --size 2M --assume-clean "${DISKS[0]}" "$weak"
	fill "$A" 1
	UUID=$(uuid_of data)
	mdkeep stop data
	other_host_takes "$UUID" $((EPOCHSECONDS + 9)) "${DISKS[0]}" "$weak"
	kill -KILL "$OTHER"
	set_faults "$weak" write:0+8
	start=$SECONDS
	run -0 mdkeep assemble data "${DISKS[0]}" "$weak"
	assert_contains 'for a sign of life'
	((SECONDS - start >= 19))
	verify "$A" 1
}

# bats test_tags=slow
@test "one wait serves for all groups of a dead owner; a conversion keeps the marks, and a destroy can be undone" {
	local start
	new_array data 50 6 --shared
	fill "$A" 1 1M
	pkill -STOP -f 'mdkeep heartbeat'
	mdadm --stop --scan
	pkill -KILL -f 'mdkeep heartbeat'
	rm -r /run/mdkeep
	start=$SECONDS
	mdkeep assemble data
	((SECONDS - start >= 19 && SECONDS - start < 38))
	verify "$A" 1 1M
	reset_guest
	stopped_shared 1 2 --wipe --destroy data.g1 --destroy data.g2
	mdkeep assemble data
	mdkeep grow data --checksums on --spare "${DISKS[2]}" --wait --yes
	wait_until eval '(($(mdkeep examine "${DISKS[@]:0:3}" --json | grep -c "\"shared\": true") >= 2))'
	assert_health data ok 1
	verify "$A" 1
	mdkeep destroy data --yes
	mdkeep undo --yes
	mdkeep assemble data
	verify "$A" 1
}

# bats test_tags=slow
@test "sharing goes on and off while it runs; new members get the mark, and a dead heartbeat is a fault" {
	new_array data 1 2 --size 2M
	fill "$A" 1
	UUID=$(uuid_of data)
	mdkeep grow data --shared on
	mdkeep replace data DISK0 "${DISKS[2]}" --wait --yes
	run -0 mdkeep examine "${DISKS[2]}" --json
	assert_json '.devices[0].superblocks[0].shared' true
	kill -KILL "$(heartbeat_of "$UUID")"
	wait_until refute mdkeep status data --check
	run -0 mdkeep status data --json
	assert_json '.arrays[0].faults[0].code' no-heartbeat
	eval "$(json '.arrays[0].command')"
	assert_health data ok 1
	settings
	start_monitor
	kill -KILL "$(heartbeat_of "$UUID")"
	wait_until mdkeep status data --check
	stop_monitor
	mdkeep stop data
	# mdadm.conf still lists it, as it would on a standby that has just booted.
	rm -r /run/mdkeep/stopped
	webhook_settings
	mdkeep monitor --once
	refute received ArrayMissing
	mdkeep status --check
	mdkeep assemble data
	mdkeep grow data --shared off
	refute compgen -G "/run/mdkeep/lease/$UUID"
	mdkeep stop data
	mdkeep assemble --all
	verify "$A" 1
}

# bats test_tags=slow
@test "a hung member does not stop the heartbeat on the others" {
	faulty_disk slow "${DISKS[1]}"
	mdkeep create data --level 1 --shared --size 2M --assume-clean "${DISKS[0]}" "$slow"
	name=$(<"/sys/block/${slow##*/}/dm/name")
	dmsetup suspend --nolockfs "$name"
	for _ in 1 2 3; do
		before=$(checksum_range "${DISKS[0]}" 4K)
		wait_until eval '[[ $(checksum_range "${DISKS[0]}" 4K) != "$before" ]]'
	done
	dmsetup resume "$name"
	wait_until mdkeep status data --check
}

# bats test_tags=slow
@test "the agent runs a nested array, a pool and an array with checksums by UUID, and reports degradation" {
	local shape
	for shape in '1 2 --checksums' '50 6' 'mixed 3'; do
		# shellcheck disable=SC2086
		new_array data $shape --shared --wait
		export OCF_RESKEY_uuid
		OCF_RESKEY_uuid=$(json '.arrays[] | select(.name == "data") | .uuid' "$(mdkeep status --json)")
		device=$A
		[[ $shape != mixed* ]] || device=/dev/data/data
		fill "$device" 1 1M
		"$REPO/ocf/array" monitor
		"$REPO/ocf/array" stop
		"$REPO/ocf/array" stop
		assert_no_array
		refute compgen -G '/run/mdkeep/lease/*:*'
		run -7 "$REPO/ocf/array" monitor
		hostname second
		"$REPO/ocf/array" start
		"$REPO/ocf/array" start
		hostname guest
		verify "$device" 1 1M
		mdkeep fail data DISK0 --yes
		run -190 "$REPO/ocf/array" monitor
		assert_contains ocf-exit-reason:
		mdkeep destroy data --yes
		reset_guest
	done
	OCF_RESKEY_uuid='a;b' run -6 "$REPO/ocf/array" start
	OCF_RESKEY_uuid=$(printf %032d 7) run -1 "$REPO/ocf/array" start
}

# bats test_tags=slow
@test "scrub history and position follow the array to a host that has never seen it" {
	new_array data 1 2 --shared --size 16M
	mdkeep scrub start data --wait
	sync_speed 500
	mdkeep scrub start data
	wait_until eval '(($(json ".scrubs[0].pass.done_bytes" "$(mdkeep scrub status data --json)") > 1000000))'
	mdkeep scrub pause data
	run -0 mdkeep scrub status data --json
	before=$(json '.scrubs[0] | [.state, .done_bytes, .last_full]')
	mdkeep stop data
	rm -r /run/mdkeep /var/lib/mdkeep
	hostname second
	mdkeep assemble data
	hostname guest
	run -0 mdkeep scrub status data --json
	assert_json '.scrubs[0] | [.state, .done_bytes, .last_full]' "$before"
}

# bats test_tags=slow
@test "an unmarked array whose metadata keeps changing is not started" {
	local loops=()
	new_array data 1 2 --size 2M --no-save
	mdkeep stop data
	# The other host's array has devices of its own on these disks, and is out of sight.
	for disk in "${DISKS[@]:0:2}"; do loops+=("$(losetup --direct-io=on --show -f "$disk")"); done
	mdadm --assemble /dev/md9 "${loops[@]}"
	md_set md9 safe_mode_delay 0
	fill /dev/md9 1
	while :; do
		md_set md9 "dev-${loops[1]##*/}/state" -writemostly
		md_set md9 "dev-${loops[1]##*/}/state" writemostly
		pause 0.2
	done 3>&- &
	run -3 unshare --mount sh -c 'mount -t tmpfs none /sys/block/md9/md; mount -t tmpfs none /run
		exec mdkeep assemble data "$@"' - "${DISKS[@]:0:2}"
	assert_contains 'another host is running'
	kill $!
}

@test "doctor finds a multipath member that has lost a path" {
	local second
	modprobe -a dm-multipath dm-round-robin
	second=$(losetup --direct-io=on --show -f "${DISKS[0]}")
	dmsetup create paths --uuid mpath-test --table "0 65536 multipath 2 queue_mode bio 0 1 1 round-robin 0 2 1 ${DISKS[0]} 1 $second 1"
	dmsetup mknodes
	mdkeep create data --level 1 --assume-clean /dev/mapper/paths "${DISKS[1]}"
	run mdkeep doctor --json
	refute_contains lost-path
	dmsetup message paths 0 fail_path "$second"
	run mdkeep doctor --json
	assert_contains 'has lost 1 of its 2 paths'
}
