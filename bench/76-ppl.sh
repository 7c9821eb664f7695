# What a partial parity log costs a RAID5, on four disks of 10 MiB/s and 200 IOPS
# vm: disks=4x1G:bps=10M:iops=200

# write_rate VARIABLE PATTERN BLOCK: in KiB/s.
write_rate() {
	local _fields
	IFS=';' read -ra _fields < <(fio --name=writes --filename=/dev/md0 --rw="$2" --bs="$3" --iodepth=16 --direct=1 \
		--ioengine=libaio --time_based --ramp_time=2 --runtime=8 --minimal)
	printf -v "$1" %d "${_fields[47]}"
}

declare -A rates middle
for ((round = 0; round < ${ROUNDS:-3}; round++)); do
	for policy in ppl bitmap; do
		mdkeep create md0 --level 5 --consistency $policy --assume-clean --no-save --wipe --destroy md0 --yes \
			"${DISKS[@]}" >/dev/null 2>&1
		write_rate rate write 1536k
		rates[$policy-sequential]+=" $rate"
		write_rate rate randwrite 4k
		rates[$policy-random]+=" $rate"
		mdkeep stop md0 >/dev/null
	done
done
for figure in "${!rates[@]}"; do
	# shellcheck disable=SC2086
	median "middle[$figure]" ${rates[$figure]}
done
BASELINE=bitmap
row "sequential writes of whole stripes" KiB/s "${middle[ppl-sequential]}" "${middle[bitmap-sequential]}"
row "random writes of 4 KiB" KiB/s "${middle[ppl-random]}" "${middle[bitmap-random]}"
