# RAID50 and RAID60: refusals, leftovers, failure, and mdadm.
# vm: udev=no,yes
load ../lib
use native

setup() {
	standard_setup
	project_udev_rules
}

@test "a raid60 that lacks disks starts whole or not at all, and mdadm reads it" {
	local uuid=01234567:89abcdef:01234567:89abcd00
	new_array data 60 8 --uuid "$uuid"
	fill /dev/md/data 2 4M
	mdkeep stop data
	refused needs-degraded assemble data "${DISKS[@]:0:6}"
	assert_no_array
	run -0 mdkeep assemble "$uuid" "${DISKS[@]:0:6}" --degraded --read-only
	assert_contains 'data: degraded (raid60'
	verify /dev/md/data 2 4M
	mdkeep stop --all

	# Or the rules would race mdadm for the groups.
	settle
	rm -f /run/udev/rules.d/*
	[[ $UDEV == no ]] || udevadm control --reload
	mdadm --assemble /dev/md1 "${DISKS[@]:0:4}"
	mdadm --assemble /dev/md2 "${DISKS[@]:4:4}"
	mdadm --assemble /dev/md0 /dev/md1 /dev/md2
	verify /dev/md0 2 4M
	run -0 mdkeep status md0
	assert_contains 'md0: ok (raid60'
}

@test "no group is made unless all can be" {
	local before
	mkswap -q "${DISKS[5]}"
	before=$(checksum_range "${DISKS[0]}" 64K)
	refused holds-data create data --level 50 "${DISKS[@]:0:6}"
	run -3 mdkeep create data --level 50 "${DISKS[@]:0:6}" --wipe
	run -2 mdkeep create data --level 50 "${DISKS[@]:0:7}"
	run -2 mdkeep create data --level 50 "${DISKS[@]:0:5}" "${DISKS[0]}"
	assert_equal "$(checksum_range "${DISKS[0]}" 64K)" "$before"
	assert_no_array
}

@test "a raid50 can be made again where another was, and is saved with its groups" {
	new_array old 50 6 --no-save
	mdkeep stop old
	mdkeep wipe "${DISKS[@]:0:6}" --yes
	new_array data 50 6 --spare "${DISKS[6]}" --spare "${DISKS[7]}" --save --wipe
	mdkeep stop data
	run -0 mdkeep assemble --all --json
	assert_json .started 3
	run -0 mdkeep status data --check --json
	assert_json '.arrays[0].groups[].members[3].state' $'spare\nspare'
	run -0 mdkeep config check
}

@test "a raid50 whose group has failed is failed, and its next command brings it back" {
	new_array data 50 6
	fill /dev/md/data 3 2M
	unplug 0
	unplug 1
	run -4 mdkeep status data --check
	assert_matches '^data: failed \(raid50.*do not create.*Next:  mdkeep rescue'
	replug 0
	replug 1
	run -4 mdkeep status data --check
	assert_matches 'Next:  (mdkeep stop data && mdkeep assemble [0-9a-f:]+ --force)'
	eval "${BASH_REMATCH[1]} --yes"
	verify /dev/md/data 3 2M
}
