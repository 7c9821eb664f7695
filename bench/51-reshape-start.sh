# Wrong reads as reshapes start: four threads read random blocks of a RAID5 in memory while its chunk changes.
# vm: cpus=2 timeout=1800

use traps
export MDADM_NO_SYSTEMCTL=1

report() {
	echo "$1: $WRONG wrong of $READS reads, over $STARTS starts"
	wait_until mdadm --stop --quiet /dev/md0
}

count_wrong_reads 0 20 mdadm --quiet --grow /dev/md0 --chunk
report mdadm
count_wrong_reads 1000000 20 mdkeep grow md0 --yes --wait --chunk
report mdkeep
