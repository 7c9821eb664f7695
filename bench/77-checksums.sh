# What checksums cost, on disks of 10 MiB/s and 200 IOPS, against a plain array and LVM's --raidintegrity
# vm: disks=3x160M:bps=10M:iops=200 timeout=5400

export DM_DISABLE_UDEV=1
declare -A rates middle
PROFILES=('read 1m' 'write 1m' 'randread 4k' 'randwrite 4k')
sync_speed fast

# measure KIND DEVICE: in KiB/s.
measure() {
	local profile fields
	for profile in "${PROFILES[@]}"; do
		IFS=';' read -ra fields < <(fio --name=load --filename="$2" --rw="${profile% *}" --bs="${profile#* }" --iodepth=8 \
			--size=120m --direct=1 --ioengine=libaio --time_based --ramp_time=2 --runtime=10 --minimal)
		rates[$1 $profile]+=" $((fields[6] + fields[47]))"
	done
}

# Both sides have a write-intent bitmap, as LVM has no PPL.
ours() {
	local options=(--consistency bitmap)
	[[ $1 == 1 ]] || options+=(--chunk 512K)
	[[ $3 == plain ]] || options+=(--checksum-mode "$3")
	mdkeep create md0 --level "$1" --size 128M --assume-clean --no-save --wait "${options[@]}" "${DISKS[@]:0:$2}" &>/dev/null
	measure "$1 $3" /dev/md0
	mdkeep stop md0 >/dev/null
	blank --all "${DISKS[@]}"
}

lvm_is_at_work() {
	dmsetup status | awk '$4 == "raid" && $9 != "idle" || $4 == "integrity" && $7 != "-" && $7 < $6 { busy = 1 } END { exit !busy }'
}

theirs() {
	local options=()
	[[ $1 == 1 ]] || options=(--stripes 2 --stripesize 512K)
	vgcreate -q peer "${DISKS[@]:0:$2}" >/dev/null
	lvcreate -q --yes --type "raid$1" "${options[@]}" --raidintegrity y --raidintegritymode "$3" -Zn -L $((($2 - 1) * 128))M -n data \
		peer &>/dev/null
	while lvm_is_at_work; do sleep 1; done
	measure "$1 lvm-$3" /dev/mapper/peer-data
	vgchange -q -an peer &>/dev/null
	blank --all "${DISKS[@]}"
}

for ((round = 0; round < ${ROUNDS:-3}; round++)); do
	for shape in '1 2' '5 3'; do
		for mode in plain bitmap journal; do
			# shellcheck disable=SC2086
			ours $shape $mode
			# shellcheck disable=SC2086
			[[ $mode == plain ]] || theirs $shape $mode
		done
	done
done
for figure in "${!rates[@]}"; do
	# shellcheck disable=SC2086
	median "middle[$figure]" ${rates[$figure]}
done
for peer in plain lvm; do
	BASELINE=$peer
	for level in 1 5; do
		for mode in bitmap journal; do
			other=plain
			[[ $peer == plain ]] || other=lvm-$mode
			for profile in "${PROFILES[@]}"; do
				row "RAID$level, $mode mode: $profile" KiB/s "${middle[$level $mode $profile]}" "${middle[$level $other $profile]}"
			done
		done
	done
done
