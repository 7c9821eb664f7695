# Many arrays on null_blk disks. MEMBERS holds their disks.
MEMBERS=()

# add_arrays TOTAL LATENCY_MS: RAID6 arrays of eight, /dev/md/a0 and up, until there are TOTAL members. They are
# left stopped, and listed in mdadm.conf.
add_arrays() {
	local disk disks name uuid
	mkdir -p /etc/mdadm
	while ((${#MEMBERS[@]} < $1)); do
		name=a$((${#MEMBERS[@]} / 8)) disks=()
		printf -v uuid '%08x:11111111:22222222:33333333' $((${#MEMBERS[@]} + 1))
		while ((${#disks[@]} < 8)); do
			null_disk disk 16 0 hw_queue_depth=32
			disks+=("$disk")
		done
		mdadm --create "/dev/md/$name" --quiet --run --level 6 --raid-devices 8 --assume-clean --uuid "$uuid" \
			"${disks[@]}"
		mdadm --quiet --stop --scan
		set_latency "$2" "${disks[@]}"
		echo "ARRAY /dev/md/$name UUID=$uuid" >>/etc/mdadm/mdadm.conf
		MEMBERS+=("${disks[@]}")
	done
}

# set_latency MILLISECONDS NULL_DISK...: they keep their contents.
set_latency() {
	local disk setting
	for disk in "${@:2}"; do
		for setting in power=0 irqmode=2 completion_nsec=$(($1 * 1000000)) power=1; do
			echo "${setting#*=}" >"/sys/kernel/config/nullb/${disk##*/}/${setting%%=*}"
		done
	done
}

# assert_whole COUNT: that many arrays run with all eight members.
assert_whole() {
	assert_equal "$(grep -c '\[UUUUUUUU\]' /proc/mdstat || true)" "$1"
}
