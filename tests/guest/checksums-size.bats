# Members with checksums that grow so far that their bitmap of unfinished writes takes more than a sector.
# vm: disks=2x80G
load lib
use checksums

small_partitions() {
	partition "${DISKS[0]}" 8M
	partition "${DISKS[1]}" 8M
	mdkeep create data --level 1 --checksums --wait "${DISKS[0]}1" "${DISKS[1]}1"
	fill "$A" 1 4M
}

enlarge_partitions() {
	local disk
	for disk in "${DISKS[@]}"; do
		sfdisk --quiet --no-reread --no-tell-kernel -N 1 "$disk" <<<,+
		partx --update "$disk"
	done
}

@test "an array starts after its partitions were enlarged" {
	small_partitions
	mdkeep stop data
	enlarge_partitions
	mdkeep assemble data
	assert_health data ok 1
	verify "$A" 1 4M
	restart
	verify "$A" 1 4M
}

# bats test_tags=slow
@test "a grow computes checksums for the new space, and for none of the old" {
	small_partitions
	enlarge_partitions
	spoil_at "${DISKS[0]}1" 256 8
	mdkeep grow data --size 24M --yes
	run -0 mdkeep status data --json
	assert_json '.arrays[0].checksums_pending_bytes > 1e10' true
	wait_idle "$A"
	# Not every kernel's resync reads the old space.
	dd if="$(mapping_of "${DISKS[0]}1")" of=/dev/null bs=1M count=6 iflag=direct || true
	run -0 mdkeep status data --json
	(($(errors_of "${DISKS[0]}1") > 0 && $(errors_of "${DISKS[1]}1") == 0))
	wait_until dd if="$(mapping_of "${DISKS[1]}1")" of=/dev/null bs=1M count=32 iflag=direct
	restart
	verify "$A" 1 4M
	dd if="$(mapping_of "${DISKS[1]}1")" of=/dev/null bs=1M count=32 iflag=direct
}
