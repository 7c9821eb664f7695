# Rebuilding a member of an idle array: on throttled disks, and on disks faster than the kernel's limit
# vm: disks=4x128M:bps=10M:iops=200
use tuning
BASELINE=untuned

# rebuild_time VARIABLE DISK
rebuild_time() {
	mdadm --quiet /dev/md0 --fail "$2"
	wait_until mdadm --quiet /dev/md0 --remove "$2" 2>/dev/null
	mdadm --zero-superblock "$2"
	mdadm --quiet /dev/md0 --add "$2"
	time_once "$1" mdadm --wait /dev/md0
	assert_md md0 degraded 0
}

# compare WORK DISK
compare() {
	local round took tuned=() untuned=() tuned_median untuned_median
	for ((round = 0; round < 3; round++)); do
		rebuild_time took "$2"
		untuned+=("$took")
		start_tuner
		rebuild_time took "$2"
		tuned+=("$took")
		stop_monitor
	done
	median tuned_median "${tuned[@]}"
	median untuned_median "${untuned[@]}"
	row "$1" us "$tuned_median" "$untuned_median"
	mdadm --quiet --stop /dev/md0
}

quick_array /dev/md0 5 "${DISKS[@]}"
compare "RAID5 of four at 10 MiB/s, median of 3" "${DISKS[3]}"

# These keep nothing but their first megabytes, so they cost no memory and no copying.
fast=()
for name in first second; do
	loop_disk head 8M
	dmsetup create "$name" <<<"0 16384 linear $head 0"$'\n'"16384 4194304 zero"
	dmsetup mknodes "$name"
	fast+=("/dev/mapper/$name")
done
quick_array /dev/md0 1 "${fast[@]}"
compare "RAID1 of 2 GiB with no throttle, median of 3" "${fast[1]}"
