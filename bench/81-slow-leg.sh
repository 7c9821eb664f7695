# A leg of a mirror turns 50 times slower under random reads
# vm: disks=2x64M memory=1024
use native
use monitor
use slow
BASELINE=healthy

# tail_latency VARIABLE: the 99th percentile of five seconds, in microseconds.
tail_latency() {
	local _report
	_report=$("${RANDOM_READS[@]}" --runtime=5 --output-format=terse --percentile_list=99)
	[[ $_report =~ 99\.000000%=([0-9]+) ]]
	printf -v "$1" %d "${BASH_REMATCH[1]}"
}

webhook_settings
delayed_mirror
healthy=() named=() steered=()
for ((round = 0; round < ${ROUNDS:-3}; round++)); do
	start_monitor
	"${RANDOM_READS[@]}" --runtime=600 >/dev/null &
	reader=$!
	tail_latency "healthy[$round]"
	set_delay "${LEGS[1]}" 200
	time_once "named[$round]" wait_until -t 300 find_event SlowDisk
	tail_latency "steered[$round]"
	kill "$reader"
	wait "$reader" || true
	stop_monitor
	set_delay "${LEGS[1]}" 4
	md_set /dev/md/data "dev-${LEGS[1]##*/}/state" -writemostly
	rm -rf /run/mdkeep /var/lib/mdkeep/{slow,monitor}
	forget_events
done
median before "${healthy[@]}"
median after "${steered[@]}"
median delay "${named[@]}"
row '99th percentile of reads, once it is named' us "$after" "$before"
BASELINE=target row 'until it is named' s $((delay / 1000000)) 120
