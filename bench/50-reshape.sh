# Reshaping on disks that move 10 MiB and 200 requests a second; the backup lies on one like them.
# vm: disks=5x128M:bps=10M:iops=200

export MDADM_NO_SYSTEMCTL=1
ROUNDS=${ROUNDS:-3}
SIZE=96M

fresh_array() {
	[[ ! -e /sys/block/md0 ]] || wait_until mdadm --stop --quiet /dev/md0
	mdadm --zero-superblock "${DISKS[@]:0:4}" 2>/dev/null
	mdadm_create /dev/md0 5 3 --size $SIZE "$@" 2>/dev/null
	mdadm --quiet /dev/md0 --add "${DISKS[3]}"
	rm -f /mnt/backup
}

until_reshaped() {
	"$@" >/dev/null 2>&1
	wait_until -t 300 file_is /sys/block/md0/md/reshape_position none
}

# mdadm 4.2 lifts sync_max as it starts, and then gives up its backup. Without that one write it keeps one.
paced_mdadm() {
	[[ $1 != --grow ]] || md_set md0 sync_max 0
	strace -o /dev/null -P /sys/devices/virtual/block/md0/md/sync_max -e inject=write:retval=3:when=1 mdadm "$@"
}

# compare WORK 'CREATE_OPTIONS' 'GROW_OPTIONS' [THEIRS]
compare() {
	local round took tool times_ours=() times_mdadm=() our_median their_median
	for ((round = 0; round < ROUNDS; round++)); do
		for tool in ours "${4:-mdadm}"; do
			# shellcheck disable=SC2086
			fresh_array $2
			# shellcheck disable=SC2086
			time_once took until_reshaped "$tool" --grow /dev/md0 $3
			"$tool" --wait /dev/md0 || true
			if [[ $tool == ours ]]; then times_ours+=("$took"); else times_mdadm+=("$took"); fi
		done
	done
	median our_median "${times_ours[@]}"
	median their_median "${times_mdadm[@]}"
	row "$1" us "$our_median" "$their_median"
}

# peak_memory VARIABLE: in KiB, of the helper of a reshape in place, after some windows.
peak_memory() {
	local disk members=() status line peak=0
	for _ in 1 2 3 4; do
		loop_disk disk 4T
		members+=("$disk")
	done
	mdadm --create /dev/md1 --quiet --run --level 5 -n 4 --metadata 1.0 --bitmap none --assume-clean --size 3T \
		--chunk 256K "${members[@]}" 2>/dev/null
	# All of each member, so that there is no room.
	ours --grow /dev/md1 --size max --assume-clean >/dev/null 2>&1
	ours --grow /dev/md1 --layout ra --backup-file "/var/tmp/backup" >/dev/null 2>&1
	wait_until -t 60 file_contains /sys/block/md1/md/suspend_lo 3
	for status in /proc/[0-9]*/status; do
		file_contains "$status" $'Name:\tmdkeep' || continue
		line=$(grep VmHWM "$status") && line=${line//[^0-9]/} && peak=$((line > peak ? line : peak))
	done
	printf -v "$1" %d "$peak"
	wait_until mdadm --stop --quiet /dev/md1 2>/dev/null
	losetup --detach "${members[@]}"
	rm -f "/var/tmp/backup"
}

sync_speed fast
mkfs.ext4 -q -E nodiscard "${DISKS[4]}"
mount "${DISKS[4]}" /mnt
compare 'raid5 of 3 gains a disk' '' '--raid-devices 4'
compare 'a new chunk' '' '--chunk 256K'
compare 'raid5 to raid6, with 16 MiB of room' '--data-offset 16M' '--level 6'
SIZE=32M
IN_PLACE=('--metadata 0.90' '--chunk 256K --backup-file /mnt/backup')
compare 'a new chunk in place, mdadm made to keep its backup' "${IN_PLACE[@]}" paced_mdadm
compare 'the same, mdadm as it is: it keeps none' "${IN_PLACE[@]}"

our_peak=0
peak_memory our_peak
BASELINE=limit row 'peak memory, reshaping 12 TiB in place' KiB "$our_peak" 65536
