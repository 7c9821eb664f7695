# Firmware RAID containers and their volumes. TOOL is "mdadm" (Debian's) or "ours".

# The guest has no Intel controller, and mdadm cannot read a virtio disk's serial number.
export IMSM_NO_PLATFORM=1 IMSM_DEVNAME_AS_SERIAL=1 MDADM_NO_SYSTEMCTL=1
[[ ${UDEV:-no} == yes ]] || export MDADM_NO_UDEV=1

# new_container TOOL imsm|ddf COUNT: /dev/md/box, on the first COUNT disks. DDF takes 32 MiB of each.
new_container() {
	"$1" --create /dev/md/box --quiet --run --metadata "$2" --raid-devices "$3" "${DISKS[@]:0:$3}"
}

# new_volume TOOL NAME LEVEL COUNT [OPTION]...: /dev/md/NAME with 8 MiB of each of the first COUNT disks, in
# that order, and with its first sync done.
new_volume() {
	"$1" --create "/dev/md/$2" --quiet --run --level "$3" --raid-devices "$4" --size 8M "${@:5}" "${DISKS[@]:0:$4}"
	wait_synced "/dev/md/$2"
}

# wait_synced VOLUME: until it is whole, and no sync runs or is owed.
wait_synced() {
	local directory
	md_directory directory "$1" || return
	[[ -e $directory/sync_action ]] || return 0
	wait_until -t 120 file_is "$directory/degraded" 0 &&
		wait_until -t 120 file_is "$directory/resync_start" none &&
		wait_until -t 120 file_is "$directory/sync_action" idle
}

# external_node PATTERN: prints the first device whose metadata_version is "external:" and that.
external_node() {
	local file version
	for file in /sys/block/md*/md/metadata_version; do
		read -r version 2>/dev/null <"$file" || continue
		# shellcheck disable=SC2053
		[[ $version == external:$1 ]] && file=${file#/sys/block/} && echo "/dev/${file%%/*}" && return
	done
	return 1
}

# Print "/dev/md127". Without udev, mdadm leaves old links behind and adds "_0" to new ones.
container_node() {
	external_node '[a-z]*'
}

# volume_node [INDEX]
volume_node() {
	external_node "[/-]*/${1:-0}"
}

# monitor_pid: of the container's metadata monitor.
monitor_pid() {
	local node
	node=$(container_node) && echo "$(<"/run/mdadm/${node#/dev/}.pid")"
}

no_metadata_monitor() {
	! pgrep -f '^[^ ]*[m@]dmon( |$)' >/dev/null
}

# stop_containers TOOL: stops every array, and waits until no metadata monitor is left.
stop_containers() {
	# mdadm dies of SIGPIPE if its monitor exits between two of its messages.
	"$1" --stop --scan --quiet || { [[ $1 == mdadm && $? == 141 ]] && "$1" --stop --scan --quiet; }
	wait_until no_metadata_monitor
	[[ ${UDEV:-no} == yes ]] || rm -rf /dev/md
}

# start_container TOOL DISK...: builds /dev/md/box, and starts its volumes, whole or degraded.
start_container() {
	"$1" --assemble /dev/md/box --quiet "${@:2}"
	"$1" --incremental --run --quiet /dev/md/box
}
