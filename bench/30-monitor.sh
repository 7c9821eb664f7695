# The monitor against `mdadm --monitor`, on twelve mirrors
# vm: udev=yes disks=24x16M

use monitor

# mdadm has no webhook, so it gets the quickest stand-in: a program that posts without starting another.
prepare() {
	local array hour
	for array in {0..11}; do
		mdadm -CqR "/dev/md$array" -l1 -n2 --bitmap internal --assume-clean "${DISKS[@]:array*2:2}"
	done
	settle
	start_receiver
	# shellcheck disable=SC2016
	printf '%s\n' '#!/bin/bash' '[[ $1 == Fail ]] || exit 0' \
		"printf 'POST / HTTP/1.0\r\nContent-Length: 4\r\n\r\nFail' >/dev/tcp/127.0.0.1/${RECEIVER_URL##*:}" >post
	chmod +x post
	# All else is as shipped, but that the scrubs' window is half a day away.
	printf -v hour '%(%H)T' $((EPOCHSECONDS + 43200))
	mkdir -p /etc/mdkeep
	printf '%s\n' '[alert ops]' 'type = webhook' "url = $RECEIVER_URL" '[scrub]' "window = $hour:00-$hour:30" \
		>/etc/mdkeep/mdkeep.conf
	chmod 600 /etc/mdkeep/mdkeep.conf
}

start_mdadm() {
	mdadm --monitor --scan --program "$PWD/post" &
	MONITOR_PID=$!
}

# fail_one VARIABLE ARRAY: appends the microseconds from a failure to its request.
fail_one() {
	local -n times=$1
	local start arrived
	: >"$RECEIVER_DIR/log"
	start=${EPOCHREALTIME/./}
	fail_disk "md$2" $(($2 * 2 + 1))
	# Polling would take the processor from the monitor.
	pause 1
	wait_until test -s "$RECEIVER_DIR/log"
	read -r arrived _ <"$RECEIVER_DIR/log"
	times+=($((arrived - start)))
}

# stop_and_mend ARRAY...
stop_and_mend() {
	local array
	kill "$MONITOR_PID"
	wait "$MONITOR_PID" || true
	for array; do
		mdadm -q "/dev/md$array" --re-add faulty 2>/dev/null
		wait_idle "md$array"
	done
	rm -rf /var/lib/mdkeep/monitor
}

fail_each() {
	local array
	pause 3
	for array in {0..10}; do
		fail_one "$1" "$array"
	done
	stop_and_mend {0..10}
}

# This comes after other alerts, as the emulator is slow over any code that the guest runs for the first time.
measure_first() {
	local round first=() later=() first_median later_median
	for ((round = 0; round < 7; round++)); do
		start_monitor
		pause 3
		fail_one first 0
		fail_one later 1
		fail_one later 2
		stop_and_mend 0 1 2
	done
	median first_median "${first[@]}"
	median later_median "${later[@]}"
	BASELINE=later row 'the first alert after a start, median of 7' us "$first_median" "$later_median"
}

measure_latency() {
	local ours=() theirs=() our_median their_median
	start_monitor
	fail_each ours
	start_mdadm
	fail_each theirs
	median our_median "${ours[@]}"
	median their_median "${theirs[@]}"
	row "failure to webhook, $1, median of 11" us "$our_median" "$their_median"
}

# status_sum VARIABLE FIELD FILE...
status_sum() {
	local _field _value _sum=0 _file
	for _file in "${@:3}"; do
		while read -r _field _value _; do
			[[ $_field != "$2:" ]] || _sum=$((_sum + _value))
		done <"$_file"
	done
	printf -v "$1" %d "$_sum"
}

measure_idle() {
	local pids=() memory=() before=() after=() io_before io_after writes_before writes_after tool
	start_monitor
	pids+=("$MONITOR_PID")
	start_mdadm
	pids+=("$MONITOR_PID")
	pause 20
	count_io io_before reads "${DISKS[@]}"
	count_io writes_before writes "${DISKS[@]}"
	for tool in 0 1; do
		status_sum "before[$tool]" voluntary_ctxt_switches "/proc/${pids[tool]}"/task/*/status
	done
	pause 120
	for tool in 0 1; do
		status_sum "after[$tool]" voluntary_ctxt_switches "/proc/${pids[tool]}"/task/*/status
		status_sum "memory[$tool]" VmRSS "/proc/${pids[tool]}/status"
	done
	count_io io_after reads "${DISKS[@]}"
	count_io writes_after writes "${DISKS[@]}"
	kill "${pids[@]}"
	row "idle, with a webhook: resident" KiB "${memory[@]}"
	row "idle: wake-ups of all threads in 2 min" '' $((after[0] - before[0])) $((after[1] - before[1]))
	io_after=$((io_after - io_before + writes_after - writes_before))
	row "idle: I/O on members, of both together" '' "$io_after" "$io_after"
}

mdadm_udev_rules
prepare
measure_latency "with udevd"
udevadm control --exit
measure_latency "without"
measure_first
measure_idle
