# `mdkeep status ARRAY` against `mdadm --detail`, on one running array
# vm: udev=yes

compare() {
	settle
	race "$1, median of 31" 31 'mdkeep status /dev/md0' 'mdadm --detail /dev/md0'
}

mdadm_udev_rules
mdadm_create /dev/md0 6 8
compare "RAID6 of eight"
count_reads our_reads mdkeep status /dev/md0
count_reads their_reads mdadm --detail /dev/md0
row "reads of member disks" '' "$our_reads" "$their_reads"
mdadm --quiet --stop /dev/md0

blank "${DISKS[@]}"
mdadm_create /dev/md0 1 2
compare "RAID1 of two"
mdkeep scrub start md0 --wait >/dev/null 2>&1
compare "the same, with a scrub on record"
