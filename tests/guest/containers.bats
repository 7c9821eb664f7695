# Making, stopping and starting firmware RAID. The long stories are in full/containers-*.bats.
load lib

@test "an IMSM volume keeps its data through a stop, a rename and mdadm" {
	use native
	use containers
	new_array data 5 3 --metadata imsm --size 4M
	fill /dev/md/data 1 1M
	mdkeep rename data home
	mdkeep stop home
	assert_no_array
	IMSM_NO_PLATFORM=0 refused no-platform assemble home
	mdadm --assemble --scan --quiet
	verify /dev/md/home 1 1M
	mdkeep stop --all
	refused needs-degraded assemble home "${DISKS[@]:1:2}"
	mdkeep assemble home "${DISKS[@]:1:2}" --degraded
	verify /dev/md/home 1 1M
}
