# Members of every kind: huge, 4Kn, unequal, partitions and other arrays; journals, PPL and member flags.
load lib
use native

A=/dev/md/data

@test "18 TB members hold data at the far end, for mdadm too" {
	local a b c
	loop_disk a 17166G
	loop_disk b 17166G
	loop_disk c 17166G
	mdkeep create data --level 5 --assume-clean --yes "$a" "$b" "$c"
	fill $A 1 1M 34000G
	mdkeep stop data
	mdadm --assemble --quiet --run /dev/md0 "$a" "$c"
	verify /dev/md0 1 1M 34000G
}

@test "4Kn disks work, and are not mixed into an array of 512-byte blocks" {
	local a b c version
	sync_speed fast
	for version in 1.2 1.0 0.90; do
		loop_disk a 16M 4096
		loop_disk b 16M 4096
		mdkeep create data --level 1 --metadata $version --size 4M "$a" missing
		fill $A 2 1M
		mdkeep add data "$b" --wait
		mdkeep stop data
		mdadm --assemble --quiet --run /dev/md0 "$b"
		verify /dev/md0 2 1M
		mdkeep stop md0
	done
	loop_disk c 32M 4096
	refused mixed-blocks create data --level 1 "${DISKS[0]}" "$c"
	new_array data 1 2
	refused mixed-blocks add data "$c"
}

@test "a raid0 of unequal members uses them all, and records its layout" {
	local small
	loop_disk small 16M
	mdkeep create data --level 0 "$small" "${DISKS[@]:0:2}"
	fill $A 3 4M 60M
	mdkeep stop data
	mdadm --assemble --quiet /dev/md0 "$small" "${DISKS[@]:0:2}"
	verify /dev/md0 3 4M 60M
}

@test "partitions are members, and the disk under one is not taken for blank" {
	partition "${DISKS[0]}" 12M +
	partition "${DISKS[1]}" 12M +
	mdkeep create data --level 1 --metadata 0.90 --assume-clean "${DISKS[0]}2" "${DISKS[1]}2"
	fill $A 4 1M
	refused in-use create other --level 1 --wipe "${DISKS[0]}" missing
	mdkeep stop data
	refused holds-data create other --level 1 --wipe "${DISKS[0]}" missing
	mdkeep assemble --all
	assert_health md127 ok 1
	assert_json '.arrays[0].members[0].device' "${DISKS[0]}2"
	assert_json '.arrays[0].members[0].serial' DISK0
	verify /dev/md127 4 1M
}

@test "arrays of arrays start from below and stop from above" {
	new_array left 1 2
	mdkeep create right --level 1 --assume-clean "${DISKS[@]:2:2}"
	mdkeep create both --level 1 --assume-clean /dev/md/left /dev/md/right
	fill /dev/md/both 5 1M
	run -5 mdkeep stop left
	run -0 mdkeep stop --all
	assert_no_array
	unplug 3
	run -0 mdkeep assemble --all --degraded
	assert_health both degraded 2
	assert_health right degraded 0
	verify /dev/md/both 5 1M
}

@test "a journal is used, missed, and replaced" {
	new_array data 5 3 --journal "${DISKS[3]}"
	assert_md $A consistency_policy journal
	fill $A 6 1M
	mdkeep stop data
	refused needs-degraded assemble data "${DISKS[@]:0:3}"
	run -0 mdkeep assemble data "${DISKS[@]:0:3}" --degraded
	assert_health data warning 1
	verify $A 6 1M
	run -0 mdkeep add data --journal "${DISKS[4]}"
	assert_health data ok 1
	fill $A 7 1M
	mdkeep stop data
	mdadm --assemble --quiet /dev/md0 "${DISKS[@]:0:3}" "${DISKS[4]}"
	verify /dev/md0 7 1M
}

@test "a PPL is used, also on a member that is added" {
	sync_speed fast
	new_array data 5 3 --consistency ppl --size 4M
	assert_md $A consistency_policy ppl
	fill $A 8 1M
	mdkeep replace data 0 "${DISKS[3]}" --wait
	mdkeep stop data
	mdadm --assemble --quiet --run /dev/md0 "${DISKS[@]:2:2}"
	assert_md md0 consistency_policy ppl
	verify /dev/md0 8 1M
}

@test "write-mostly, write-behind and failfast outlast a stop and a replacement" {
	sync_speed fast
	new_array data 1 2 --size 4M --write-mostly "${DISKS[1]}" --write-behind 64 --failfast
	mdkeep stop data
	mdkeep assemble data
	assert_md $A "dev-${DISKS[0]#/dev/}/state" in_sync,failfast
	assert_md $A "dev-${DISKS[1]#/dev/}/state" in_sync,write_mostly,failfast
	assert_md $A bitmap/backlog 64
	mdkeep replace data 1 "${DISKS[2]}" --wait
	assert_md $A "dev-${DISKS[2]#/dev/}/state" in_sync,write_mostly,failfast
}
