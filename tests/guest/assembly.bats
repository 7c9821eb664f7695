# Assembling from members that disagree. Each case is tried in both orders of its arguments.
load lib
use native

A=/dev/md/data

# in_both_orders CHECK DEVICE...: calls CHECK with the devices as given, and then reversed.
in_both_orders() {
	local device reversed=()
	for device in "${@:2}"; do
		reversed=("$device" "${reversed[@]}")
	done
	"$1" "${@:2}"
	"$1" "${reversed[@]}"
}

# starts DEVICE...: read-only, with $SLOTS slots filled and the data of $SEED.
starts() {
	run -0 mdkeep assemble data --read-only "$@"
	assert_md $A degraded "$DEGRADED"
	verify $A "$SEED" 1M
	mdkeep stop data >/dev/null
}

is_refused() {
	refused "$CODE" assemble data "$@"
	assert_contains 'mdkeep rescue'
	assert_no_array
}

@test "a stale member is left out" {
	new_array data 1 2
	fill $A 1 1M
	drop $A "${DISKS[0]}"
	fill $A 2 1M
	mdkeep stop data
	DEGRADED=1 SEED=2 in_both_orders starts "${DISKS[@]:0:2}"
	assert_contains "mdkeep add $A ${DISKS[0]}"
}

@test "a member that was there last time is not given up without --degraded" {
	new_array data 5 3
	fill $A 1 1M
	mdkeep stop data
	CODE=needs-degraded in_both_orders is_refused "${DISKS[@]:0:2}"
	assert_contains 'slot 2: absent'
	CODE=too-few-members is_refused "${DISKS[0]}" --degraded --force
	DEGRADED=1 SEED=1 starts "${DISKS[@]:0:2}" --degraded
}

@test "two dropouts take --force, which takes back only the later" {
	new_array data 5 3
	fill $A 1 1M
	drop $A "${DISKS[0]}"
	fill $A 2 1M
	wait_until md_is $A array_state clean
	md_set $A "dev-${DISKS[1]#/dev/}/state" faulty 2>/dev/null || assert_md $A degraded 2
	mdkeep stop data
	local before
	before=$(checksum "${DISKS[@]:0:3}")
	CODE=too-few-members in_both_orders is_refused "${DISKS[@]:0:3}"
	assert_contains --force
	CODE=fresher-absent is_refused "${DISKS[0]}" "${DISKS[2]}" --force
	run -3 mdkeep assemble data --force
	assert_equal "$(checksum "${DISKS[@]:0:3}")" "$before"
	run -0 mdkeep assemble data --force --yes
	assert_md $A degraded 1
	verify $A 2 1M
}

@test "mirror halves that ran apart are never merged" {
	new_array data 1 2
	mdkeep stop data
	local side before
	for side in 0 1; do
		mdkeep assemble data --degraded "${DISKS[side]}"
		fill $A "1$side" 1M
		mdkeep stop data
	done
	before=$(checksum "${DISKS[@]:0:2}")
	CODE='split' in_both_orders is_refused "${DISKS[@]:0:2}" --force
	DEGRADED=1 SEED=10 starts "${DISKS[0]}"
	DEGRADED=1 SEED=11 starts "${DISKS[1]}"
	assert_equal "$(checksum "${DISKS[@]:0:2}")" "$before"
	mdkeep assemble data "${DISKS[0]}"
	refused split add data "${DISKS[1]}"
	sync_speed fast
	mdkeep add data "${DISKS[1]}" --wipe --yes --wait
	drop $A "${DISKS[0]}"
	verify $A 10 1M
}

@test "a half-rebuilt member counts for nothing until its rebuild has gone on" {
	mdkeep create data --level 5 --size 16M "${DISKS[@]:0:2}" missing
	fill $A 1 1M 30M
	md_set $A sync_max 8192
	sync_speed fast
	mdkeep add data "${DISKS[2]}"
	wait_until md_is $A sync_completed '8192 / 32768'
	mdkeep stop data
	CODE=too-few-members in_both_orders is_refused "${DISKS[@]:1:2}" --degraded --force
	assert_contains half-rebuilt
	run -0 mdkeep assemble data "${DISKS[2]}" "${DISKS[@]:0:2}"
	mdkeep wait data
	drop $A "${DISKS[0]}"
	verify $A 1 1M 30M
}

@test "a truncated member is called so, with both sizes" {
	new_array data 1 2
	fill $A 1 1M
	mdkeep stop data
	local short
	short=$(losetup --find --show --sizelimit 20M "${DISKS[1]}")
	CODE=needs-degraded in_both_orders is_refused "${DISKS[0]}" "$short"
	assert_matches 'truncated; its data ends at sector [0-9]+, and the device at 40960'
	DEGRADED=1 SEED=1 starts "$short" "${DISKS[0]}" --degraded
}

@test "a clone is not guessed between, and an older one is passed over" {
	new_array data 1 2 --size 2M
	fill $A 1 1M
	mdkeep stop data
	dd if="${DISKS[1]}" of="${DISKS[2]}" bs=1M count=8 iflag=direct oflag=direct status=none
	CODE=duplicate in_both_orders is_refused "${DISKS[@]:0:3}"
	CODE=duplicate is_refused
	mdkeep assemble data "${DISKS[@]:0:2}" "${DISKS[0]}"
	# Going clean by itself, it would count its events back to those of the clone.
	md_set $A safe_mode_delay 0
	fill $A 2 1M
	mdkeep stop data
	DEGRADED=0 SEED=2 in_both_orders starts "${DISKS[@]:0:3}"
	assert_contains "Left out: ${DISKS[2]}"
}

@test "dirty and degraded takes --force" {
	local disk
	new_array data 5 3 --consistency bitmap
	fill $A 1 1M
	mdkeep stop data
	for disk in "${DISKS[@]:0:2}"; do
		superblock "$disk" resync_offset=0
	done
	CODE=dirty-degraded in_both_orders is_refused "${DISKS[@]:0:2}" --degraded
	run -0 mdkeep assemble data "${DISKS[@]:0:2}" --force --yes
	verify $A 1 1M
}

@test "dirty with only a parity disk absent needs no --force" {
	local disk
	new_array data 4 3
	fill $A 1 1M
	mdkeep stop data
	for disk in "${DISKS[@]:0:3}"; do
		superblock "$disk" resync_offset=0
	done
	refused dirty-degraded assemble data "${DISKS[@]:1:2}" --degraded
	run -0 mdkeep assemble data "${DISKS[@]:0:2}" --degraded
	verify $A 1 1M
	file_is /sys/module/md_mod/parameters/start_dirty_degraded 0
	mdkeep add data "${DISKS[3]}" --wait
	drop $A "${DISKS[0]}"
	verify $A 1 1M
}

@test "an inactive array shows its real level, and is assembled with no stop" {
	new_array data 5 3
	fill $A 1 1M
	mdkeep stop data
	mdadm --incremental --quiet "${DISKS[0]}"
	assert_health data inactive 0
	assert_json '.arrays[0].level' raid5
	run -0 mdkeep assemble data
	verify $A 1 1M
	run -0 mdkeep assemble data
	assert_contains 'already running'
}

@test "two arrays of one name are told apart, and neither takes the other's link" {
	new_array data 1 2 --no-save
	mdkeep stop data
	mdkeep create data --level 1 --assume-clean --no-save "${DISKS[@]:2:2}"
	refused name-taken create data --level 1 "${DISKS[@]:4:2}"
	mdkeep stop data
	refused ambiguous assemble data
	run -0 mdkeep assemble --all
	[[ -b $A && -b ${A}_0 && ! $A -ef ${A}_0 ]]
}

@test "stop names what has the array in use" {
	new_array data 1 2
	mkfs.ext4 -q $A
	mkdir mounted
	mount $A mounted
	run -5 mdkeep stop data
	assert_contains "$PWD/mounted"
	umount mounted
	run -0 mdkeep stop data
	[[ ! -L $A ]]
	assert_no_array
}
