# The differential test's stories for containers.
use containers-interop
use differential

is_recorded_clean() {
	[[ ! -e /sys/block/${1#/dev/}/md/sync_action ]] || mdadm --wait-clean "$1"
}

# Every report on the container, its first volume and a disk.
look_at_container() {
	[[ $TOOL == ours ]] || return 0
	local box volume
	box=$(container_node) volume=$(volume_node)
	is_recorded_clean "$volume"
	look -E "$1"
	look -E --export "$1"
	look -Ebv "$1"
	look -Es
	look --examine-badblocks "$1"
	look -D --test "$volume"
	look -D --export "$volume"
	look -D "$box"
	look -D --export "$box"
	look -Ds
}

has_slot() {
	[[ $(md_get "$1" "dev-${2#/dev/}/slot" 2>/dev/null) == [0-9]* ]]
}

# story_of_container FORMAT LEVEL COUNT
story_of_container() {
	local level=$2 disks=("${DISKS[@]:0:$3}") chunk=(--chunk=64) volume
	[[ $level != 1 ]] || chunk=()
	try -C /dev/md/box -R -e "$1" -n $(($3 + 1)) "${disks[@]}" "$E"
	result -E "$A"
	look -E "$A"
	look -Es
	try -C /dev/md/data -R -l "$level" -n "$3" --size=2M "${chunk[@]}" "${disks[@]}"
	volume=$(volume_node)
	wait_synced "$volume"
	fill "$volume" 1 1M
	look_at_container "$B"
	try -S "$volume"
	result -E "$B"
	# mdadm cannot rename a DDF volume.
	[[ $1 == ddf ]] || try --update-subarray=0 --update=name --name=work /dev/md/box
	try -S /dev/md/box
	stop_containers "$TOOL"
	result -Es
	try -A /dev/md/box "${disks[@]}" "$E"
	try -I /dev/md/box
	volume=$(volume_node)
	verify "$volume" 1 1M
	if [[ $level != 0 ]]; then
		try "$volume" --fail "$A"
		VOLUME=$volume wait_until nudged "$TOOL" has_left_volume "$A"
		VOLUME=$volume wait_until nudged "$TOOL" has_slot "$volume" "$E"
		wait_synced "$volume"
		verify "$volume" 1 1M
		try /dev/md/box --remove "$A"
		try /dev/md/box --remove "$B"
		# mdadm crashes when it adds a disk to a DDF container.
		[[ $1 == ddf ]] || try /dev/md/box --add "${DISKS[5]}"
		look_at_container "$E"
	fi
	try -S "$volume"
	try --kill-subarray=0 /dev/md/box
	stop_containers "$TOOL"
	result -Eb "$B"
	try --zero-superblock "$B"
	result -E "$B"
	rm -rf /dev/md
}
