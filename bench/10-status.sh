# `mdkeep status ARRAY` against `mdadm --detail`, on a running RAID6 of eight
# vm: udev=yes

mdadm_udev_rules
mdadm_create /dev/md0 6 8
settle

race "time, median of 31" 31 'mdkeep status /dev/md0' 'mdadm --detail /dev/md0'

count_reads our_reads mdkeep status /dev/md0
count_reads their_reads mdadm --detail /dev/md0
row "reads of member disks" '' "$our_reads" "$their_reads"
