# Work that spares a wait: disks that zero themselves, and several replacements in one pass.
# vm: disks=6x24M:zeroes,1x24M
load lib
use native

A=/dev/md/data

@test "blank disks that zero themselves need no first sync, and their parity is right" {
	sync_speed 1
	run -0 mdkeep create data --level 6 "${DISKS[@]:0:4}"
	assert_contains 'needs no first sync'
	assert_equal "$(md_get $A sync_action) $(md_get $A resync_start)" 'idle none'
	assert_health data ok 2
	fill $A 1 12K 4K
	sync_speed fast
	mdkeep scrub start data --wait
	drop $A "${DISKS[0]}"
	drop $A "${DISKS[1]}"
	verify $A 1 12K 4K
}

@test "nothing is zeroed for one who may want what the disks hold" {
	local before option
	fill "${DISKS[0]}" 1 4K 13M
	before=$(checksum_range "${DISKS[0]}" 4K 13M)
	for option in --wipe --assume-clean; do
		run -0 mdkeep create data --level 1 $option --yes --dry-run "${DISKS[@]:0:2}"
		refute_contains 'zero themselves'
	done
	run -0 mdkeep create data --level 1 --yes --dry-run "${DISKS[1]}" "${DISKS[6]}"
	refute_contains 'zero themselves'
	mdkeep create data --level 1 --yes "${DISKS[0]}" missing
	mdkeep destroy data --yes
	ours --create /dev/md0 --quiet --run --level 1 --raid-devices 2 "${DISKS[@]:0:2}"
	assert_equal "$(checksum_range "${DISKS[0]}" 4K 13M)" "$before"
}

@test "several pairs are copied in one pass" {
	new_array data 6 4
	fill $A 1 8M
	sync_speed 1
	run -2 mdkeep replace data "${DISKS[0]}" "${DISKS[4]}" "${DISKS[1]}" --yes
	run mdkeep replace data "${DISKS[0]}" "${DISKS[4]}" "${DISKS[1]}" "${DISKS[4]}" --yes
	((status == 2 || status == 3))
	assert_equal "$(grep -c '(R)\|(S)' /proc/mdstat)" 0
	mdkeep replace data "${DISKS[0]}" "${DISKS[5]}" "${DISKS[1]}" "${DISKS[4]}" --yes
	assert_equal "$(md_get $A "dev-${DISKS[5]##*/}/slot") $(md_get $A "dev-${DISKS[4]##*/}/slot")" '0 1'
	assert_equal "$(md_get $A degraded)" 0
	sync_speed fast
	mdkeep wait data
	assert_equal "$(dmesg | grep -c 'md: recovery\? of RAID array')" 1
	mdkeep stop data
	mdadm --assemble --quiet --run /dev/md0 "${DISKS[@]:4:2}"
	verify /dev/md0 1 8M
}
