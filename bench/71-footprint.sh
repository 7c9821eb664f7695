# Time and memory with 240 members against 24, in RAID6 arrays of eight with a latency of 8 ms
# vm: disks=1x32M
use scale
use monitor
BASELINE='24 members'

declare -A figures

# measure NAME SIZE COMMAND...: the median of five times, and the peak of resident memory.
measure() {
	local round took times=()
	for ((round = 0; round < 5; round++)); do
		time_once took "${@:3}"
		times+=("$took")
	done
	median "figures[$1 time $2]" "${times[@]}"
	figures[$1 memory $2]=$(peak "${@:3}")
}

for size in 24 240; do
	add_arrays "$size" 8
	measure scan "$size" mdkeep mdadm --examine --scan
	mdkeep assemble --all >/dev/null
	measure status "$size" mdkeep status
	settings
	mdkeep monitor --once 2>/dev/null
	measure daemon "$size" mdkeep monitor --once 2>/dev/null
	start_monitor
	pause 3
	figures[daemon memory $size]=$(awk '/VmHWM/ { print $2 }' "/proc/$MONITOR_PID/status")
	stop_monitor
	mdkeep stop --all >/dev/null
done

for work in scan status daemon; do
	row "$work: time" us "${figures[$work time 240]}" "${figures[$work time 24]}"
	row "$work: peak resident memory" KiB "${figures[$work memory 240]}" "${figures[$work memory 24]}"
done
