# Two guests at once, on the same disks and with a link between them. tests/guest/lib/node.bash is their side.

lab_create() {
	machine_create --kernel cluster --udev yes --memory 1536 --timeout 3600 "$@"
	LAB=$MACHINE/lab LAB_BOOTS=0
	declare -gA NODE_PID=() NODE_BOOT=() NODE_ORDERS=()
}

lab_boot() {
	local node
	for node; do
		NODE_BOOT[$node]=boot$((++LAB_BOOTS)) NODE_ORDERS[$node]=0
		setpriv --pdeathsig TERM "$MDKEEP_VM" --machine "$MACHINE" --node "$node" --out "$MACHINE/out$node" \
			"${MACHINE_OPTIONS[@]}" --env "LAB_BOOT=${NODE_BOOT[$node]}" --env "CLUSTER_TAR=${CLUSTER_TAR:-}" \
			'use node; serve' &>"$MACHINE/log$node" 3>&- &
		NODE_PID[$node]=$!
	done
	for node; do
		lab_await "$node" "$LAB/${NODE_BOOT[$node]}.up"
	done
}

lab_await() {
	until [[ -e $2 ]]; do
		kill -0 "${NODE_PID[$1]}" 2>/dev/null || fail "n$1 has ended: $(tail -n 40 "$MACHINE/log$1")" || return
		sleep 0.05
	done
}

# order NODE SCRIPT starts it; result NODE waits for the last one, and gives its output and status.
order() {
	local file=$LAB/${NODE_BOOT[$1]}.$((++NODE_ORDERS[$1]))
	echo "$2" >"$file.new"
	mv "$file.new" "$file"
}

result() {
	local file=$LAB/${NODE_BOOT[$1]}.${NODE_ORDERS[$1]}
	lab_await "$1" "$file.status" || return
	until [[ -s $file.status ]]; do sleep 0.02; done
	cat "$file.output"
	return "$(<"$file.status")"
}

on() {
	order "$@"
	result "$1"
}

on_both() {
	order 1 "$1"
	order 2 "$1"
	result 1
	result 2
}

# lab_signal NODE STOP|CONT|KILL: to its QEMU.
lab_signal() {
	kill "-$2" "$(<"$LAB/pid$1")"
	[[ $2 != KILL ]] || wait "${NODE_PID[$1]}" || true
}

lab_end() {
	local node
	for node in "${!NODE_PID[@]}"; do
		! kill -0 "${NODE_PID[$node]}" 2>/dev/null || kill "${NODE_PID[$node]}"
	done
}
