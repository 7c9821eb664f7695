# Running the monitor, and reading what it sent.

# settings LINE...: mdkeep.conf, with scrubs, tuning and SMART off unless the lines say otherwise.
settings() {
	[[ -d /etc/mdkeep ]] || mkdir /etc/mdkeep
	printf '%s\n' '[scrub]' 'every = never' '[tune]' 'mode = off' '[monitor]' 'smart_every = never' 'metrics_file = off' "$@" \
		>/etc/mdkeep/mdkeep.conf
	chmod 600 /etc/mdkeep/mdkeep.conf
}

# webhook_settings [LINE...]: every event goes to a new receiver. The lines go on in [alert ops].
webhook_settings() {
	start_receiver
	settings '[alert ops]' 'type = webhook' "url = $RECEIVER_URL/raid" 'severity = info' "$@"
}

# start_monitor [OPTION...]: returns once it has looked. Sets MONITOR_PID; its log is monitor.log.
start_monitor() {
	rm -f /run/mdkeep/monitor.json
	mdkeep monitor "$@" >>monitor.out 2>>monitor.log 3>&- &
	MONITOR_PID=$!
	wait_until test -e /run/mdkeep/monitor.json
}

stop_monitor() {
	kill "$MONITOR_PID"
	wait "$MONITOR_PID"
}

kill_monitor() {
	kill -KILL "$MONITOR_PID"
	wait "$MONITOR_PID" 2>/dev/null || true
}

# await EVENT [TEXT]: waits until the receiver has such an event, and leaves the latest in $output.
await() {
	wait_until -t 30 find_event "$@" || fail "no $* among: $(event_names)"$'\n'"$(<monitor.log)"
}

find_event() {
	local line
	output=
	[[ -e $RECEIVER_DIR/bodies ]] || return 1
	while IFS= read -r line; do
		[[ $line != *"\"host\":"*"\"event\":\"$1\",\"severity\""*"\"message\""* || $line != *"${2:-}"* ]] || output=$line
	done <"$RECEIVER_DIR/bodies"
	[[ $output ]]
}

# event_names: those that the receiver has, on one line, in order.
event_names() {
	local line names=()
	while IFS= read -r line; do
		line=${line#*\"event\":\"}
		names+=("${line%%\"*}")
	done <"$RECEIVER_DIR/bodies"
	echo "${names[*]}"
}

forget_events() {
	: >"$RECEIVER_DIR/bodies"
}

# fail_disk ARRAY N: as the kernel does it, without starting a process.
fail_disk() {
	echo faulty >"/sys/block/$1/md/dev-${DISKS[$2]#/dev/}/state"
}
