# Random reads during a check of a RAID5, on four disks of 10 MiB/s and 200 IOPS
# vm: disks=4x4G:bps=10M:iops=200
use tuning

# random_reads SECONDS: sets IOPS to their mean and LOWEST to those of the worst whole second.
random_reads() {
	fio --name=reads --readonly --filename=/dev/md0 --rw=randread --bs=4k --iodepth=4 --ioengine=libaio \
		--direct=1 --norandommap --time_based --runtime="$1" --write_iops_log=reads --log_avg_msec=1000 >/dev/null
	read -r IOPS LOWEST < <(awk -F', ' -v seconds="$1" '
		{ done[int($1 / 1000 + 0.5)] = $2 }
		END {
			for (second = 1; second < seconds; second++) {
				sum += done[second]
				if (second == 1 || done[second] < lowest) lowest = done[second] + 0
			}
			print int(sum / (seconds - 1)), lowest
		}' reads_iops.1.log)
}

# check_speed VARIABLE SECONDS: in KiB/s.
check_speed() {
	local _first _last _start=${EPOCHREALTIME/./}
	sync_position _first
	pause "$2"
	sync_position _last
	printf -v "$1" %d $(((_last - _first) * 1000000 / (${EPOCHREALTIME/./} - _start)))
}

restart_check() {
	md_set md0 sync_action idle
	wait_idle md0
	md_set md0 sync_action check
	wait_until has_passed 0 2>/dev/null
}

quick_array /dev/md0 5 "${DISKS[@]}"
random_reads 3
random_reads 15
alone=$IOPS

restart_check
check_speed untuned_speed 10
random_reads 15
untuned=$IOPS

start_tuner
restart_check
pause 20
(pause 8 && sync_position early && mdkeep status md0 >report && echo "$early" >position) &
random_reads 61
sync_position late
pause 5
check_speed tuned_speed 5

assert_contains 'held back' "$(<report)"
BASELINE='no check'
row "reads over 60 s" IOPS "$IOPS" "$alone"
row "reads in the worst second, the first included" IOPS "$LOWEST" "$alone"
BASELINE=untuned
row "reads during the check" IOPS "$IOPS" "$untuned"
row "check from 5 to 10 s after the load" KiB/s "$tuned_speed" "$untuned_speed"
row "check while it is held back" KiB/s $(((late - $(<position)) / 53)) "$untuned_speed"
