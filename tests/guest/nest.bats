# A RAID50 as one array. More is in full/nest.bats.
load lib
use native

@test "a raid50 is created, shown, repaired, stopped and assembled as one" {
	new_array data 50 6 --chunk 64K
	fill /dev/md/data 1 2M
	run -0 mdkeep status --json
	assert_json '.arrays | length' 1
	assert_json '.arrays[0].level' raid50
	assert_json '.arrays[0].redundancy' 1
	assert_json '.arrays[0].members[].serial' "$(printf 'DISK%d\n' {0..5})"

	mdkeep fail data DISK4 --yes
	run -4 mdkeep status data --check
	assert_matches "^data: degraded \(raid50.*data.g1: ok.*data.g2: degraded.*replace data.g2 ${DISKS[4]}"
	refused last-copy fail data DISK5
	refused ambiguous fail data slot:0
	run -0 mdkeep add data "${DISKS[6]}" --wait --json
	assert_json '.arrays[0].groups[1].members[1].serial' DISK6

	run -0 mdkeep scrub start data --wait --json
	assert_json '.scrubs | length' 2

	refused nested grow data --add "${DISKS[7]}"
	run -0 mdkeep config save data --yes
	file_contains /etc/mdadm/mdadm.conf /dev/md/data.g2

	run -0 mdkeep stop data
	assert_no_array
	run -0 mdkeep assemble data --json
	assert_json '.arrays[0].health' ok
	verify /dev/md/data 1 2M
}
