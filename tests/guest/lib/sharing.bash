# Shared arrays in one guest. The other host is a heartbeat with a /run and a name of its own, and no array.
use native

A=/dev/md/data

uuid_of() {
	json '.arrays[0].uuid' "$(mdkeep status "$1" --json)"
}

heartbeat_of() {
	json .pid "$(<"/run/mdkeep/lease/$1")"
}

# other_host_takes UUID EPOCH DISK...: sets OTHER, its process. other_host_stops releases the array.
other_host_takes() {
	local root=$PWD/other disk disks=()
	mkdir -p "$root"/run/mdkeep/{lease,lease-lock}
	for disk in "${@:3}"; do disks+=("{\"name\":\"${disk##*/}\"}"); done
	(IFS=, && echo "{\"version\":1,\"epoch\":$2,\"disks\":[${disks[*]}]}") >"$root/run/mdkeep/lease/$1"
	exec {OTHER_LOCK}>"$root/run/mdkeep/lease-lock/$1"
	flock -s "$OTHER_LOCK"
	# shellcheck disable=SC2016
	MDKEEP_STATE_ROOT=$root unshare --uts --mount sh -c 'echo other >/proc/sys/kernel/hostname
		mount -t tmpfs none /sys/block; exec mdkeep heartbeat "$0"' "$1" 3>&- {OTHER_LOCK}>&- &
	OTHER=$!
	wait_until file_contains "$root/run/mdkeep/lease/$1" '"pid"'
}

other_host_stops() {
	exec {OTHER_LOCK}>&-
	kill -USR1 "$OTHER"
	wait "$OTHER"
}

# stopped_shared LEVEL COUNT [OPTION]...: "data", full of seed 1. Sets UUID.
stopped_shared() {
	new_array data "$1" "$2" --shared --size 2M "${@:3}"
	fill $A 1
	UUID=$(uuid_of data)
	mdkeep stop data >/dev/null
}
