# The metadata monitor. Debian's mdadm tells what is on the disks.
use containers

# mirror TOOL FORMAT DISKS: VOLUME is a RAID1 on the first two disks of CONTAINER, and holds seed 1 in its first MiB.
mirror() {
	sync_speed fast
	new_container "$1" "$2" "$3"
	new_volume "$1" data 1 2
	find_nodes
	fill "$VOLUME" 1 1M
}

find_nodes() {
	CONTAINER=$(container_node) VOLUME=$(volume_node 0)
}

monitor_is() {
	file_is "/proc/$(monitor_pid)/comm" "$1"
}

is_ours() { monitor_is mdkeep-mdmon; }

# on_record DISK TEXT
on_record() {
	[[ $(mdadm --examine "$1") =~ $2 ]]
}

is_dirty_on() { on_record "$1" 'Dirty State : dirty|Not Consistent'; }
is_clean_on() { on_record "$1" 'Dirty State : clean|, Consistent'; }

go_clean() {
	wait_until md_set "$VOLUME" array_state clean 2>/dev/null
	wait_until is_clean_on "${1:-${DISKS[0]}}"
}

fail_member() {
	md_set "${2:-$VOLUME}" "dev-${1##*/}/state" faulty
}

# has_member DISK [VOLUME]: in sync.
has_member() {
	local directory
	md_directory directory "${2:-$VOLUME}" && [[ -e $directory/dev-${1##*/} ]] &&
		file_contains "$directory/dev-${1##*/}/state" in_sync
}

lacks_member() {
	local directory
	md_directory directory "${2:-$VOLUME}" && [[ ! -e $directory/dev-${1##*/} ]]
}

# Its members must agree.
assert_consistent() {
	wait_until md_set "$1" sync_action check 2>/dev/null
	wait_until md_is "$1" last_sync_action check
	wait_idle "$1"
	assert_md "$1" mismatch_cnt 0
}

# Debian's mdmon lies beside its mdadm, and not on PATH.
debian_mdmon() {
	local program
	program=$(realpath "$(type -P mdadm)")
	"${program%/*}/mdmon" "$@" 3>&-
}
