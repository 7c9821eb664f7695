# Scanning and assembling many disks at once.
load lib

# two_mirrors: stopped, and each filled with its number as the seed.
two_mirrors() {
	local number
	for number in 1 2; do
		mdadm --create "/dev/md$number" --quiet --run --assume-clean --level 1 --raid-devices 2 \
			"${DISKS[@]:2*number:2}"
		fill "/dev/md$number" "$number" 1M
	done
	mdadm --quiet --stop /dev/md1 /dev/md2
}

@test "a scan reads each disk three times, and finds the same without AIO" {
	local before after
	two_mirrors
	count_io before reads "${DISKS[@]}"
	run -0 ours --examine --scan --verbose
	count_io after reads "${DISKS[@]}"
	assert_equal $((after - before)) $((3 * ${#DISKS[@]}))
	assert_contains "${DISKS[5]}"
	assert_equal "$(MDKEEP_NO_AIO=1 ours --examine --scan --verbose)" "$output"
}

@test "a disk that never answers holds up neither the others nor our exit" {
	local dead
	two_mirrors
	faulty_disk dead "${DISKS[0]}"
	dmsetup suspend "faulty-${DISKS[0]##*/}"
	MDKEEP_PROBE_TIMEOUT=2 run mdkeep assemble --all
	dmsetup resume "faulty-${DISKS[0]##*/}"
	assert_success
	assert_contains "$dead (serial DISK0) did not answer within 2 s"
	verify /dev/md1 1 1M
	verify /dev/md2 2 1M
}
