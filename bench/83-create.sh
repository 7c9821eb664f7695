# From create until an array is fully redundant, on blank disks of 4 GiB and 100 IOPS that zero themselves
# vm: disks=4x4G:iops=100:zeroes

start_afresh() {
	local disk
	mdadm --quiet --stop --scan
	rm -rf /etc/mdadm /var/lib/mdkeep /run/mdkeep
	for disk in "${DISKS[@]}"; do
		blkdiscard --force "$disk" 2>/dev/null
	done
}

with_mdadm() {
	mdadm --create /dev/md0 --quiet --run --level 5 --raid-devices 4 "${DISKS[@]}"
	wait_until -t 600 md_is md0 degraded 0
}

race 'RAID5 of four, median of 3' 3 "mdkeep create data --level 5 --wait ${DISKS[*]} 2>/dev/null" with_mdadm start_afresh
