# A scrub against a bare `check`, on four disks of 8 MB/s; and what locating reads
# vm: disks=4x128M:bps=8M

use scrub
BASELINE=check
sync_speed fast

# Sleeps in the kernel until the check ends, as the scrub does.
check_and_wait() {
	echo check >/sys/block/md0/md/sync_action
	mdadm --wait /dev/md0
}

# kib_read VARIABLE COMMAND...
kib_read() {
	local _sign _disk _fields _sum=0
	for _sign in -1 1; do
		((_sign < 0)) || "${@:2}" >/dev/null 2>&1 || (($? == 4))
		for _disk in "${DISKS[@]}"; do
			read -ra _fields <"/sys/block/${_disk##*/}/stat"
			_sum=$((_sum + _sign * _fields[2]))
		done
	done
	printf -v "$1" %d $((_sum / 2))
}

for level in 6 1; do
	small_array "$level" 4 --size 120M
	((level == 1)) || race "RAID$level: time of a full pass, median of 3" 3 'mdkeep scrub start md0 --wait 2>&1' check_and_wait
	for mib in 20 70 110; do spoil "${DISKS[1]}" $((mib * 1024)); done
	kib_read whole mdkeep scrub start md0 --wait
	kib_read located mdkeep scrub locate md0
	row "RAID$level: read to locate three mismatches" KiB "$located" "$whole"
	mdkeep scrub heal md0 --yes >/dev/null 2>&1
	mdkeep stop md0 >/dev/null
	mdadm --zero-superblock "${DISKS[@]}"
done
