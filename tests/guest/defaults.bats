# What create does with nothing configured, and what is taken for blank.
load lib
use native

@test "a new RAID5 has a PPL, a line in mdadm.conf and a copy of its superblocks, and is no fault while it is built" {
	sync_speed 1
	run -0 mdkeep create data --level 5 "${DISKS[@]:0:3}"
	assert_contains 'closes the write hole'
	assert_md /dev/md/data consistency_policy ppl
	assert_health data ok 0
	assert_matches '^ARRAY /dev/md/data .*UUID=' "$(grep -h ^ARRAY /etc/mdadm/mdadm.conf)"
	compgen -G '/var/lib/mdkeep/metadata/*'
	sync_speed fast
	run -0 mdkeep wait data
	assert_health data ok 1
	drop /dev/md/data "${DISKS[2]}"
	assert_health data degraded 0
}

@test "data with no signature is not blank" {
	mdkeep create data --level 1 --yes "${DISKS[0]}" missing >/dev/null
	fill "${DISKS[1]}" 7 8M 16M
	refused holds-data add data "${DISKS[1]}"
	refused holds-data create other --level 1 "${DISKS[@]:1:2}"
	assert_contains 'data with no signature'
	verify "${DISKS[1]}" 7 8M 16M
	run -0 mdkeep add data "${DISKS[1]}" --wipe --yes
}
