# Sequential writes to a RAID5 of four with a latency of 200 ms, where the stripe cache is the limit
# vm: disks=1x32M memory=2048
use tuning
BASELINE=untuned

# write_speed VARIABLE: KiB/s over 30 s, on a fresh array, since the kernel keeps what its cache has grown to.
write_speed() {
	local _report
	quick_array /dev/md0 5 "${disks[@]}" 2>/dev/null
	_report=$(fio --name=writes --filename=/dev/md0 --rw=write --bs=1536k --iodepth=64 --ioengine=libaio \
		--direct=1 --time_based --runtime=30 --output-format=json)
	printf -v "$1" %s "$(json '.jobs[0].write.bw' "$_report")"
	mdkeep stop md0 >/dev/null
}

disks=() tuned=() untuned=()
while ((${#disks[@]} < 4)); do
	null_disk disk 128 200 hw_queue_depth=1024
	disks+=("$disk")
done
for ((round = 0; round < ${ROUNDS:-3}; round++)); do
	write_speed speed
	untuned+=("$speed")
	start_tuner
	write_speed speed
	tuned+=("$speed")
	stop_monitor
done
median tuned_median "${tuned[@]}"
median untuned_median "${untuned[@]}"
row "over 30 s, median of ${#tuned[@]}" KiB/s "$tuned_median" "$untuned_median"
