# What status, detail, examine and the other verbs show, as text and as JSON.
load lib

@test "status tells the story of a dead disk" {
	run -0 mdkeep status --check --json
	assert_json .arrays '[]'
	run -0 mdkeep create data --level 5 "${DISKS[@]:0:3}" --assume-clean --save --yes
	assert_contains 'data: ok (raid5, '
	refute_contains 'mdkeep config save'
	file_contains /etc/mdadm/mdadm.conf 'ARRAY /dev/md/data'

	run -0 mdkeep fail data DISK1 --yes
	run -4 mdkeep status --check
	assert_matches "^data: degraded .*No redundancy is left.* 1  ${DISKS[1]} +failed +32 MiB +DISK1"
	assert_contains "Next:  mdkeep replace data ${DISKS[1]} NEW-DISK"
	run -0 mdkeep status data --json
	assert_json '.arrays[0].health' degraded
	assert_json '.arrays[0].redundancy' 0
	assert_json '.arrays[0].sync' null
	assert_json '.arrays[0].device' /dev/md127
	assert_json '.arrays[0].members[].state' $'in_sync\nin_sync\nfaulty'
	assert_json '.arrays[0].members[2].serial' DISK1

	sync_speed 100
	mdkeep replace data slot:1 "${DISKS[3]}"
	run -5 mdkeep wait data --timeout 1s
	assert_matches 'rebuild \[[#-]+\] [0-9.]+% of '
	run -0 mdkeep status data --json
	assert_json '.arrays[0].sync.action' recover
	sync_speed fast
	run -0 mdkeep wait data
	assert_contains 'data: ok'
}

@test "status reads no member, and needs no root" {
	local before after
	mdadm_create /dev/md0 1 2
	count_io before read-sectors "${DISKS[@]}"
	run -0 mdkeep status
	run -0 mdkeep detail md0
	count_io after read-sectors "${DISKS[@]}"
	assert_equal "$after" "$before"
	run -0 setpriv --reuid 65534 /usr/sbin/mdkeep status md0 --check
	assert_contains DISK1
}

@test "status --watch prints each change, and with --check ends at trouble" {
	local watcher result=0
	mdadm_create /dev/md0 1 2
	mdkeep status --watch --check --json >stream 3>&- &
	watcher=$!
	wait_until file_contains stream '"health":"ok"'
	md_set md0 "dev-${DISKS[1]##*/}/state" faulty
	wait "$watcher" || result=$?
	assert_equal "$result" 4
	assert_json .health degraded "$(tail -n 1 stream)"
}

@test "the first sync has one name at every level, and a rebuild another" {
	local level
	sync_speed 100
	for level in 6 5; do
		[[ ! -b /dev/md/data ]] || mdkeep destroy data --yes
		run -0 mdkeep create data --level "$level" --size 8M --wipe --yes "${DISKS[@]:0:4}"
		refute_contains spare
		run -0 mdkeep status data
		assert_matches 'first sync \[[#-]+\]'
	done
	sync_speed fast
	mdkeep wait data
	mdkeep fail data "${DISKS[0]}" --yes
	sync_speed 100
	run -0 mdkeep add data "${DISKS[4]}"
	assert_matches 'rebuild \[[#-]+\]'
}

@test "wait says so when the new disk dies" {
	local waiter result=0
	mdadm_create /dev/md0 1 2
	mdkeep fail md0 "${DISKS[1]}" --yes
	sync_speed 100
	mdkeep add md0 "${DISKS[2]}" --wait >shown 2>&1 3>&- &
	waiter=$!
	wait_until file_contains shown 'rebuild '
	md_set md0 "dev-${DISKS[2]##*/}/state" faulty
	wait "$waiter" || result=$?
	assert_equal "$result" 4
	file_contains shown "${DISKS[2]} (serial DISK2)"
}

@test "detail and examine give the figures that were asked for" {
	mdkeep create md0 -l 10 -p f2 -c 64K "${DISKS[@]:0:2}" --size 8M --data-offset 2M --bitmap-chunk 1M \
		--uuid 01234567:89abcdef:01234567:89abcdef --assume-clean --yes
	run -0 mdkeep detail md0
	assert_matches 'raid10 of 2 disks, 64 KiB chunks, far=2.*8 MiB \(8388608 bytes\).*chunks of 1 MiB'
	run -0 mdkeep detail 0123456789ABCDEF0123456789abcdef --json
	assert_json '.arrays[0].size_bytes' "$(blockdev --getsize64 /dev/md0)"
	assert_json '.arrays[0].members[1].data_offset_bytes' 2097152
	run -0 mdkeep examine "${DISKS[1]}" --json
	assert_json '.devices[0].superblocks[0].slot' 1
	assert_json '.devices[0].superblocks[0].chunk_bytes' 65536
	assert_json '.devices[0].superblocks[0].bitmap.chunk_bytes' 1048576
	assert_json '.arrays[0].device' /dev/md0
}

@test "examine compares members, and reports damage and strangers" {
	mdadm_create /dev/md0 5 3
	mdkeep fail md0 "${DISKS[2]}" --yes
	fill /dev/md0 1 64K
	mdkeep stop md0
	run -0 mdkeep examine --all --brief
	assert_matches "would start degraded.*${DISKS[1]} +current.*${DISKS[2]} +stale"
	superblock "${DISKS[0]}" sb_csum=1
	run -4 mdkeep examine "${DISKS[0]}"
	assert_matches 'superblock is damaged: .*checksum'
	mkswap -q "${DISKS[4]}"
	run -1 mdkeep examine "${DISKS[4]}" --json
	assert_json .error.code no-superblock
	assert_json '.devices[0].contents[0].type' swap
}

@test "a hostile name stays text" {
	local command
	# shellcheck disable=SC2016
	mdadm_create /dev/md0 1 2 --homehost=h --name=$'a\e[2J"\\$(b)\xff é'
	for command in status 'detail md0' 'examine --all'; do
		# shellcheck disable=SC2086
		run -0 mdkeep $command
		refute_contains $'\e'
		refute_contains $'\xff'
	done
	# shellcheck disable=SC2016
	assert_contains 'a\x1b[2J"\$(b)\xff é'
	run -0 mdkeep examine "${DISKS[0]}" --json
	assert_json '.arrays[0].name' $'a\e[2J"\\$(b)\xef\xbf\xbd é'
}
