# Losing, adding and replacing members.
load lib
use native

A=/dev/md/data

@test "a new raid5 syncs, loses a disk, says so, and is rebuilt with its data" {
	sync_speed fast
	run -0 mdkeep create data --level 5 --size 8M --wait "${DISKS[@]:0:3}"
	assert_health data ok 1
	fill $A 1 4M
	run -0 mdkeep fail data DISK1 --yes
	assert_health data degraded 0
	assert_json '.arrays[0].members[2].serial' DISK1
	run -4 mdkeep status --check
	assert_contains "mdkeep replace data ${DISKS[1]}"
	run -0 mdkeep replace data 1 "${DISKS[3]}" --wait
	assert_health data ok 1
	assert_json '.arrays[0].members | length' 3
	drop $A "${DISKS[0]}"
	verify $A 1 4M
}

@test "replacing a working member keeps redundancy throughout" {
	new_array data 6 4 --size 8M
	fill $A 2 4M
	sync_speed 100
	run -0 mdkeep replace data "${DISKS[1]}" "${DISKS[4]}"
	wait_until md_is $A sync_action recover
	assert_health data ok 2
	assert_md $A degraded 0
	run -0 mdkeep replace data "${DISKS[1]}" "${DISKS[4]}"
	assert_contains 'is taking the place of'
	refused in-use replace data "${DISKS[2]}" "${DISKS[4]}"
	sync_speed fast
	run -0 mdkeep wait data
	assert_health data ok 2
	assert_json '.arrays[0].members[4].state' replaced
	run -0 mdkeep replace data "${DISKS[1]}" "${DISKS[4]}"
	assert_contains 'has taken the place of'
	run -0 mdkeep remove data DISK1
	drop $A "${DISKS[0]}"
	drop $A "${DISKS[2]}"
	verify $A 2 4M
}

# meanwhile MEMBER STATE ARGUMENT...: sets the state between mdkeep's plan and its steps, as it opens the kernel's log.
meanwhile() {
	rm -f trace
	strace -o trace -P /dev/kmsg -e inject=openat:delay_enter=1s:when=1 mdkeep "${@:3}" 3>&- &
	local command=$!
	wait_until file_contains trace kmsg
	md_set $A "dev-${1#/dev/}/state" "$2"
	wait $command
}

# bats test_tags=slow
@test "what the kernel changes between a plan and its steps does not fail the command" {
	sync_speed fast
	new_array data 1 2 --size 4M
	fill $A 3 2M
	mdkeep add data "${DISKS[2]}"
	# This has md rewrite every superblock, also the spare's.
	meanwhile "${DISKS[0]}" failfast replace data "${DISKS[1]}" "${DISKS[2]}" --wait
	meanwhile "${DISKS[0]}" faulty stop --all
	assert_no_array
	mdkeep assemble data --degraded "${DISKS[2]}"
	verify $A 3 2M
}

@test "an unplugged member is noticed without I/O, and is replaced by its serial number" {
	sync_speed fast
	new_array data 1 2 --size 8M
	fill $A 3 2M
	unplug 0
	assert_health data degraded 0
	assert_contains DISK0
	run -0 mdkeep replace data DISK0 "${DISKS[2]}" --wait
	assert_health data ok 1
	drop $A "${DISKS[1]}"
	verify $A 3 2M
}

# bats test_tags=slow
@test "a member that was absent at the start is still known by its serial number" {
	sync_speed fast
	new_array data 10 4 --size 8M
	fill $A 4 2M
	mdkeep stop data
	unplug 2
	run -0 mdkeep assemble data --degraded
	run -0 mdkeep status data
	assert_contains DISK2
	run -0 mdkeep replace data DISK2 "${DISKS[4]}" --wait
	drop $A "${DISKS[3]}"
	verify $A 4 2M
}

@test "add copies only what the bitmap marks, and everything where there is no bitmap" {
	local before after
	sync_speed fast
	new_array data 1 2 --bitmap-chunk 256K
	mdkeep fail data "${DISKS[1]}" --yes
	fill $A 5 256K
	read -ra before <"/sys/block/${DISKS[1]#/dev/}/stat"
	run -0 mdkeep add data "${DISKS[1]}" --wait
	assert_contains 'back into slot 1'
	read -ra after <"/sys/block/${DISKS[1]#/dev/}/stat"
	((after[6] - before[6] < 4096))
	drop $A "${DISKS[0]}"
	verify $A 5 256K

	mdkeep create plain --level 1 --bitmap none --size 4M --assume-clean "${DISKS[@]:2:2}"
	drop /dev/md/plain "${DISKS[3]}"
	fill /dev/md/plain 6 4M
	refused cannot-re-add add plain "${DISKS[3]}" --re-add
	run -0 mdkeep add plain "${DISKS[3]}" --wait
	assert_contains 'rebuilt in full'
	drop /dev/md/plain "${DISKS[2]}"
	verify /dev/md/plain 6 4M
}

# bats test_tags=slow
@test "a new member is rebuilt in full under every metadata version" {
	local version
	sync_speed fast
	for version in 0.90 1.0 1.1; do
		mdkeep create "v$version" --level 1 --metadata $version --size 4M "${DISKS[0]}" missing
		fill "/dev/md/v$version" 7 4M
		mdkeep add "v$version" "${DISKS[1]}" --wait
		mdkeep stop "v$version"
		mdkeep assemble "v$version"
		drop "/dev/md/v$version" "${DISKS[0]}"
		verify "/dev/md/v$version" 7 4M
		mdkeep stop --all
		blank "${DISKS[@]:0:2}"
	done
}

@test "a spare takes over, and an array made with a missing member has sound parity" {
	sync_speed fast
	fill "${DISKS[1]}" 99 8M 1M
	run -0 mdkeep create data --level 6 --size 4M --wait --wipe --yes "${DISKS[@]:0:2}" missing "${DISKS[@]:2:2}"
	assert_health data degraded 1
	fill $A 8 64K
	local whole
	whole=$(checksum $A)
	mdkeep add data "${DISKS[4]}" --wait
	run -0 mdkeep add data "${DISKS[5]}"
	assert_contains 'as a spare'
	mdkeep fail data "${DISKS[1]}" --yes
	mdkeep wait data
	assert_health data warning 2
	drop $A "${DISKS[0]}"
	drop $A "${DISKS[2]}"
	assert_equal "$(checksum $A)" "$whole"
}

# bats test_tags=slow
@test "the last copy cannot be failed or removed at any level" {
	local spec level count layout losses slot
	for spec in '0 2 - 0' '1 2 - 1' '4 3 - 1' '5 3 - 1' '6 4 - 2' '10 4 n2 1' '10 3 f2 1' '10 3 o2 1'; do
		read -r level count layout losses <<<"$spec"
		layout=${layout#-}
		new_array data "$level" "$count" ${layout:+--layout "$layout"}
		for ((slot = 0; slot < losses; slot++)); do
			drop $A "${DISKS[slot]}"
		done
		refused last-copy fail data "${DISKS[losses]}"
		refused last-copy remove data "${DISKS[losses]}"
		run -2 ours $A --fail --force "${DISKS[losses]}"
		fill $A 9 1M
		verify $A 9 1M
		mdkeep stop data
		blank "${DISKS[@]:0:count}"
	done
}

@test "fail asks first, a working member is not removed, and a dry run changes nothing" {
	new_array data 1 2
	run -3 mdkeep fail data "${DISKS[0]}"
	assert_contains --yes
	run -0 mdkeep fail data "${DISKS[0]}" --dry-run
	refused member-active remove data "${DISKS[0]}"
	refused no-such-member fail data "${DISKS[5]}"
	local blank
	blank=$(checksum "${DISKS[2]}")
	run -0 mdkeep replace data 0 "${DISKS[2]}" --dry-run
	assert_equal "$(checksum "${DISKS[2]}")" "$blank"
	assert_health data ok 1
}

@test "a dropout of a failed array is never made a spare" {
	new_array data 5 3
	fill $A 10 1M
	drop $A "${DISKS[0]}"
	md_set $A "dev-${DISKS[1]#/dev/}/state" faulty 2>/dev/null || assert_md $A degraded 2
	assert_health data failed 0
	local before
	before=$(checksum "${DISKS[0]}")
	refused array-failed add data "${DISKS[0]}" --wipe
	assert_equal "$(checksum "${DISKS[0]}")" "$before"
}

@test "a replacement that is too small is refused with the shortfall" {
	local small
	new_array data 1 2
	loop_disk small 24M
	refused too-small add data "$small"
	assert_contains MiB
}

@test "an add is planned afresh if the array moves on before it is carried out" {
	mdadm_create /dev/md0 1 3
	# The kernel's log is opened between the plan and the second look.
	strace -o trace -P /dev/kmsg -e inject=openat:delay_exit=2s:when=1 mdkeep add md0 "${DISKS[3]}" >said 3>&- &
	wait_until file_contains said "${DISKS[3]}"
	md_set md0 "dev-${DISKS[1]##*/}/state" faulty
	wait $!
	wait_until md_is md0 "dev-${DISKS[3]##*/}/state" in_sync
}
