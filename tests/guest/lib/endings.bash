# Contents for arrays that shrink.

# partitioned_array LEVEL COUNT [MDADM_OPTION]...: md0 with a GPT and one partition of 3 MiB, left in TABLE.
partitioned_array() {
	small_array "$@"
	partition /dev/md0 3M
	TABLE=$(table_of_md0)
}

table_of_md0() {
	sfdisk --dump /dev/md0 | grep -v '^last-lba'
}

# Both copies are intact, the second lies at the end, and the kernel takes the table.
assert_table_fits() {
	assert_equal "$(sfdisk --verify /dev/md0 2>&1 | grep -ciE 'corrupt|mismatch|not on the end')" 0
	assert_equal "$(table_of_md0)" "$TABLE"
	wait_until blockdev --rereadpt /dev/md0
	test -e /sys/block/md0/md0p1
}

# assert_table_survives COUNT: also after Debian's mdadm has assembled md0 anew from the first COUNT disks.
assert_table_survives() {
	local disk members=()
	for disk in "${DISKS[@]:0:$1}"; do
		[[ ! -e /sys/block/md0/md/dev-${disk##*/} ]] || members+=("$disk")
	done
	wait_until mdadm --stop --quiet /dev/md0
	mdadm --assemble --quiet /dev/md0 "${members[@]}"
	assert_table_fits
}
