# The disks and the health of firmware RAID volumes.
use containers
use native

# filled_volumes imsm|ddf DISKS LEVEL:COUNT...: /dev/md/box with the volumes v and w, which hold seeds 1 and 2.
filled_volumes() {
	local spec names=(v w) i=0
	new_container ours "$1" "$2"
	for spec in "${@:3}"; do
		new_volume ours "${names[i]}" "${spec%:*}" "${spec#*:}"
		fill "/dev/md/${names[i]}" $((i + 1)) 4M
		i=$((i + 1))
	done
}

verify_volumes() {
	verify /dev/md/v 1 4M
	[[ ! -e /dev/md/w ]] || verify /dev/md/w 2 4M
}

# restart_volumes TOOL DISK...: that tool starts the container anew from these disks, which must hold its data.
restart_volumes() {
	local index count=1
	[[ ! -e /dev/md/w ]] || count=2
	stop_containers ours
	start_container "$@"
	for ((index = 0; index < count; index++)); do
		verify "$(volume_node "$index")" $((index + 1)) 4M
	done
}

# has_health ARRAY HEALTH: for wait_until. Leaves the status in $output.
has_health() {
	output=$(mdkeep status "$1" --json)
	[[ $(json '.arrays[0].health') == "$2" ]]
}

# paste_advice ARRAY [NEW-DISK]: runs the next command of its status, and agrees to its questions.
paste_advice() {
	local advice
	advice=$(json '.arrays[0].command' "$(mdkeep status "$1" --json)")
	[[ $advice != null ]] || fail "status has no advice for $1"
	advice=${advice//NEW-DISK/${2:-}}
	[[ $advice == *mdmon* ]] || advice=${advice// && /" --yes && "}" --yes"
	# With descriptor 3 closed, bats could not report a failure.
	eval "$advice" 3>&- || fail "the advice failed: $advice"
}

# in_container DISK
in_container() {
	local node
	node=$(container_node) && [[ -e /sys/block/${node#/dev/}/md/dev-${1#/dev/} ]]
}
