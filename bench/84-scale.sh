# Time and memory at ten times the usual size: ARRAY lines, events, the spool, the undo log and members
# vm: disks=2x32M memory=2048
# SIZES chooses among the parts: conf, stores and members.
use monitor
BASELINE='a tenth'
CONF=/etc/mdadm/mdadm.conf STATE=/var/lib/mdkeep

declare -A figures

# The command must exit with STATUS, or else with 0.
note_peak() {
	local status=0
	peak "$@" >peak.out 2>errors || status=$?
	((status == ${STATUS:-0})) || fail "${*:1:3} ended with $status: $(tail -n 3 errors)"
}

# measure WORK COMMAND...: the median time and the peak memory, at SIZE. BEFORE runs before each round.
measure() {
	local round took times=()
	for ((round = 0; round < ${ROUNDS:-3}; round++)); do
		${BEFORE:-}
		time_once took note_peak "${@:2}"
		times+=("$took")
	done
	median "figures[$1 time $SIZE]" "${times[@]}"
	figures[$1 memory $SIZE]=$(<peak.out)
	works+=("$1")
}

forget() {
	rm -rf "$STATE"/{monitor,events,undo}
}

# events COUNT FORMAT: alerts as the monitor stores them, each in place of the format's %s.
events() {
	awk -v count="$1" -v format="$2\n" 'BEGIN { for (i = 1; i <= count; i++)
		printf format, sprintf("{\"schema\":1,\"id\":\"%032x\",\"time\":\"2026-01-01T00:00:00Z\",\"host\":\"nas\"," \
			"\"event\":\"ReadErrors\",\"severity\":\"warning\",\"array\":{\"name\":\"data\",\"device\":\"/dev/md0\"}," \
			"\"member\":{\"device\":\"/dev/sdc\",\"serial\":\"DISK2\"},\"message\":\"Array data: /dev/sdc (serial " \
			"DISK2) could not read 8 more sectors (%d in all), which md rewrote.\",\"advice\":\"mdkeep status data\"}", i, 8 * i) }'
}

write_conf() {
	awk -v count=$((400 * SIZE)) 'BEGIN { for (i = 1; i <= count; i++)
		printf "ARRAY /dev/md/a%d metadata=1.2 UUID=%08x:11111111:22222222:33333333\n", i, i }' >"$CONF"
}

write_history() {
	mkdir -p "$STATE/events"
	events $((1000 * SIZE)) %s | split -l 160 -a 6 --numeric-suffixes=1 --additional-suffix .jsonl - "$STATE/events/"
}

write_spool() {
	forget
	mkdir -p "$STATE/monitor"
	{
		echo '{"version":1}'
		events $((100 * SIZE)) '{"to":["ops"],"alert":%s}'
	} >"$STATE/monitor/state.jsonl"
}

measure_conf() {
	blank "${DISKS[@]}"
	mdkeep create data --level 1 "${DISKS[@]}" --assume-clean --no-save --yes >/dev/null
	write_conf
	STATUS=4 measure 'ARRAY lines: config check' mdkeep config check
	measure 'ARRAY lines: config export' mdkeep config export
	BEFORE=write_conf measure 'ARRAY lines: config save' mdkeep config save data
	measure 'ARRAY lines: status' mdkeep status
	measure 'ARRAY lines: metrics' mdkeep metrics
	# The spool is measured by itself.
	settings 'spool_limit = 10' "${WEBHOOK[@]}"
	BEFORE=forget measure 'ARRAY lines: monitor, with a fault for each' mdkeep monitor --once
	settings "${WEBHOOK[@]}"
	forget
	STATUS=1 BEFORE=stop_all measure 'ARRAY lines: assemble --all' mdkeep assemble --all
	BEFORE=stop_all measure 'ARRAY lines: incremental' mdkeep incremental add "${DISKS[0]}"
	stop_all
	rm "$CONF"
}

stop_all() {
	mdadm --quiet --stop --scan
}

measure_stores() {
	local id copies=()
	forget
	write_history
	measure 'events: list' mdkeep events
	BEFORE=write_spool measure 'spool: deliver' mdkeep monitor --once
	forget
	mkswap -q "${DISKS[0]}"
	mdkeep wipe "${DISKS[0]}" --all --yes &>/dev/null
	for ((id = 2; id <= 50 * SIZE; id++)); do
		copies+=("$STATE/undo/$id")
	done
	tee "${copies[@]}" <"$STATE/undo/1" >/dev/null
	measure 'undo log: list' mdkeep undo --list
	measure 'undo log: plan to undo the oldest' mdkeep undo 1 --dry-run
}

measure_members() {
	local members=()
	blank "${DISKS[@]}"
	modprobe brd rd_nr=$((100 * SIZE)) rd_size=65536
	members=(/dev/ram*)
	ROUNDS=1 measure 'members: create' mdkeep create wide --level 10 --chunk 64K --assume-clean --yes "${members[@]}"
	measure 'members: status' mdkeep status
	measure 'members: detail' mdkeep detail wide
	measure 'members: monitor' mdkeep monitor --once
	BEFORE=stop_all ROUNDS=1 measure 'members: assemble --all' mdkeep assemble --all
	assert_md /dev/md/wide degraded 0
	stop_all
	rm "$CONF"
	modprobe -r brd
}

mkdir -p "${CONF%/*}"
start_receiver
WEBHOOK=('[alert ops]' 'type = webhook' "url = $RECEIVER_URL")
settings "${WEBHOOK[@]}"
for part in ${SIZES:-conf stores members}; do
	# The first pass warms the emulator, which is slow over code that it has not run yet.
	for SIZE in 1 1 10; do
		works=()
		"measure_$part"
	done
	for work in "${works[@]}"; do
		row "$work" us "${figures[$work time 10]}" "${figures[$work time 1]}"
		row '  peak resident memory' KiB "${figures[$work memory 10]}" "${figures[$work memory 1]}"
	done
done
