# A volume that one tool leaves in some state, the other takes up with the same data.
use containers

# The ends of the volume get data, so that a wrong size or an unfinished rebuild shows.
fill_ends() {
	fill "$VOLUME" "$1" 1M
	fill "$VOLUME" "$1" 1M $((VOLUME_BYTES - 1024 * 1024))
}

verify_ends() {
	verify "$VOLUME" "$1" 1M
	verify "$VOLUME" "$1" 1M $((VOLUME_BYTES - 1024 * 1024))
}

# take_up TOOL DISK...
take_up() {
	start_container "$@"
	VOLUME=$(volume_node)
	# mdadm records 2 MiB for a RAID1E of three disks, and runs it with that or with 3 MiB.
	[[ ${IS_RAID1E:-} ]] || assert_equal "$(blockdev --getsize64 "$VOLUME")" "$VOLUME_BYTES"
}

has_left_volume() {
	[[ ! -e /sys/block/${VOLUME#/dev/}/md/dev-${1#/dev/} ]]
}

is_part_rebuilt() {
	[[ $(md_get "$VOLUME" sync_action) == recover && $(md_get "$VOLUME" sync_completed) == [1-9]* ]]
}

# nudged TOOL CONDITION...: if the kernel is not ready to let a failed disk go, mdmon tries again only when pinged.
nudged() {
	"${@:2}" && return
	[[ $1 != mdadm ]] || mdadm --wait-clean "$VOLUME"
	return 1
}

# fail_disk TOOL DISK
fail_disk() {
	"$1" "$VOLUME" --quiet --fail "$2"
	wait_until nudged "$1" has_left_volume "$2"
}

# hand_over MAKER TAKER FORMAT LEVEL COUNT [OPTION]...: whole and, if the level allows it, degraded and in mid-rebuild.
hand_over() {
	local maker=$1 taker=$2 format=$3 level=$4 count=$5 type=ddf_raid_member
	# The spare is there from the start, as mdadm 4.2 crashes when it adds a disk to a DDF container.
	local disks=("${DISKS[@]:0:count+1}")
	echo "$*"
	[[ $format == ddf ]] || type=isw_raid_member
	new_container "$maker" "$format" "${#disks[@]}"
	"$maker" --create /dev/md/data --quiet --run --level "$level" --raid-devices "$count" --size 2M "${@:6}" "${disks[@]:0:count}"
	wait_synced /dev/md/data
	VOLUME=$(volume_node) VOLUME_BYTES=$(blockdev --getsize64 /dev/md/data)
	[[ ! ${IS_RAID1E:-} ]] || VOLUME_BYTES=$((2 * 1024 * 1024))
	fill_ends 1
	stop_containers "$maker"
	assert_equal "$(blkid -p -o value -s TYPE "${disks[1]}")" "$type"

	take_up "$taker" "${disks[@]}"
	verify_ends 1
	if [[ $level == 0 || $level == linear ]]; then
		reset_guest
		return
	fi
	assert_md "$VOLUME" degraded 0
	assert_md "$VOLUME" resync_start none
	stop_containers "$taker"

	# A failed disk may still call itself sound, and has old data.
	take_up "$maker" "${disks[@]}"
	md_set "$VOLUME" sync_max 2048
	"$maker" "$VOLUME" --quiet --fail "${disks[0]}"
	[[ $maker == mdadm && ${IS_RAID1E:-} ]] || wait_until nudged "$maker" is_part_rebuilt
	fill_ends 2
	stop_containers "$maker"
	sync_speed 1
	# mdmon gives a DDF RAID1E no spare, and records that of a RAID10 in the wrong mirror. There mdadm only reads.
	if [[ $format$level$taker == ddf10mdadm ]]; then
		MDADM_NO_MDMON=1 take_up mdadm "${disks[@]}"
		verify_ends 2
		stop_containers mdadm
		taker=ours
	fi
	take_up "$taker" "${disks[@]}"
	[[ $format$level$maker == ddf10mdadm ]] || assert_md "$VOLUME" degraded 1
	sync_speed fast
	verify_ends 2
	wait_until -t 30 md_is "$VOLUME" degraded 0
	wait_synced "$VOLUME"
	stop_containers "$taker"
	taker=$2

	# Now the rebuilt disk must give the data.
	take_up "$maker" "${disks[@]:1}"
	assert_md "$VOLUME" degraded 0
	fail_disk "$maker" "${disks[1]}"
	verify_ends 2
	fill_ends 3
	stop_containers "$maker"
	take_up "$taker" "${disks[@]:1}"
	assert_md "$VOLUME" degraded 1
	verify_ends 3
	reset_guest
}

# both_ways FORMAT LEVEL COUNT [OPTION]...
both_ways() {
	hand_over ours mdadm "$@"
	hand_over mdadm ours "$@"
}
