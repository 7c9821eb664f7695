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

# Adds to each of the lists.
one_round() {
	local late speed
	random_reads 10
	alone+=("$IOPS")

	restart_check
	check_speed speed 8
	untuned_speed+=("$speed")
	random_reads 10
	untuned+=("$IOPS")

	start_tuner
	restart_check
	pause 15
	(pause 8 && sync_position early && mdkeep status md0 >report && echo "$early" >position) &
	random_reads 61
	sync_position late
	tuned+=("$IOPS") lowest+=("$LOWEST") held_speed+=($(((late - $(<position)) / 53)))
	pause 5
	check_speed speed 5
	tuned_speed+=("$speed")
	assert_contains 'held back' "$(<report)"
	stop_monitor
	md_set md0 sync_action idle
	wait_idle md0
}

quick_array /dev/md0 5 "${DISKS[@]}"
random_reads 3
for ((round = 0; round < ${ROUNDS:-3}; round++)); do
	one_round
done

declare -A middle
for figure in alone untuned tuned untuned_speed tuned_speed held_speed; do
	declare -n list=$figure
	median "middle[$figure]" "${list[@]}"
	unset -n list
done
BASELINE='no check'
row "reads over 60 s" IOPS "${middle[tuned]}" "${middle[alone]}"
row "reads in the worst second of any round" IOPS "$(printf '%s\n' "${lowest[@]}" | sort -n | head -1)" "${middle[alone]}"
BASELINE=untuned
row "reads during the check" IOPS "${middle[tuned]}" "${middle[untuned]}"
row "check from 5 to 10 s after the load" KiB/s "${middle[tuned_speed]}" "${middle[untuned_speed]}"
row "check while it is held back" KiB/s "${middle[held_speed]}" "${middle[untuned_speed]}"
