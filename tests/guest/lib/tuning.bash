# The tuner at work on /dev/md0.
use monitor

# slow_disks COUNT: SLOW holds disks of 20 MiB/s, on which a sync lasts for minutes.
slow_disks() {
	local disk
	SLOW=()
	while ((${#SLOW[@]} < $1)); do
		null_disk disk 8192 0 mbps=20
		SLOW+=("$disk")
	done
}

# quick_array ARRAY LEVEL DEVICE...
quick_array() {
	mdadm --create "$1" --quiet --run --assume-clean --bitmap=none --level "$2" --raid-devices $(($# - 2)) "${@:3}"
}

# start_tuner [LINE]...: a monitor with these lines after [tune].
start_tuner() {
	settings '[tune]' 'mode = auto' "$@"
	start_monitor
}

# start_reads DEVICE [BLOCK]: LOAD is a process that reads it for minutes.
start_reads() {
	dd if="$1" of=/dev/null bs="${2:-4k}" iflag=direct status=none 3>&- &
	LOAD=$!
}

stop_load() {
	kill "$LOAD"
	wait "$LOAD" || true
}

# limit_within LEAST MOST: sync_speed_max is the array's own, and in this range.
limit_within() {
	local limit origin
	read -r limit origin </sys/block/md0/md/sync_speed_max
	[[ $origin == '(local)' ]] && ((limit >= $1 && limit <= $2))
}

is_held() {
	limit_within 1 "${1:-2000}"
}

runs_freely() {
	limit_within 1000000 100000000
}

is_untouched() {
	md_is md0 sync_speed_max '200000 (system)' && md_is md0 sync_speed_min '1000 (system)'
}

# sync_position VARIABLE: in KiB.
sync_position() {
	local _text
	read -rd '' _text </proc/mdstat || true
	[[ $_text =~ %\ \(([0-9]+)/ ]] || fail "no sync is running" || return
	printf -v "$1" %s "${BASH_REMATCH[1]}"
}

# has_passed KIB
has_passed() {
	local position
	sync_position position && ((position > $1))
}
