# Arrays to grow. They are md0, on the first few MiB of each disk, so that a reshape takes a moment.

# small_array LEVEL COUNT [MDADM_OPTION]...: SIZE (6M) of each member, with room at both ends where the metadata allows.
small_array() {
	local options=(--size "${SIZE:-6M}")
	[[ $1 == 1 ]] || options+=(--chunk 64K)
	[[ $* == *--metadata* || $* == *--data-offset* ]] || options+=(--data-offset "${OFFSET:-2M}")
	mdadm_create /dev/md0 "$1" "$2" "${options[@]}" "${@:3}" 2>/dev/null
	sync_speed fast
}

# shape_is 'LEVEL DISKS [CHUNK_KIB [LAYOUT]]': of md0, whole and at rest. Leaves what it found in SHAPE.
shape_is() {
	local md=/sys/block/md0/md level slots chunk layout degraded=0
	read -r level <$md/level && read -r slots <$md/raid_disks && read -r chunk <$md/chunk_size &&
		read -r layout <$md/layout
	[[ ! -e $md/degraded ]] || read -r degraded <$md/degraded
	SHAPE="${level#raid} $slots $((${chunk%% *} / 1024)) $layout (degraded $degraded)"
	[[ "$SHAPE" == "$1 "* && $degraded == 0 && "$slots$chunk$layout" != *'('* ]]
}

assert_shape() {
	shape_is "$1" || fail "expected the shape: $1" "got: $SHAPE"
}

assert_parity_agrees() {
	[[ -e /sys/block/md0/md/sync_action ]] || return 0
	wait_until md_set md0 sync_action check 2>/dev/null
	wait_idle md0
	assert_md md0 mismatch_cnt 0
}

# mount_and_churn: a small ext4 on md0 with one file at rest, and one under verified writes.
mount_and_churn() {
	mkfs.ext4 -q -F -b 4096 -O ^has_journal -E nodiscard /dev/md0 5M >/dev/null
	mkdir -p mnt && mount /dev/md0 mnt
	fill mnt/still 7 2M
	fill mnt/busy 8 2M
	churn mnt/busy >writes 3>&- &
	CHURN=$!
}

# A reshape can leave the running kernel with a map that is wrong for recovery alone.
rebuild_a_member() {
	local holder
	[[ -e /sys/block/md0/md/sync_action ]] && holder=$(readlink /sys/block/md0/md/rd1) || return 0
	mdadm --quiet /dev/md0 --fail "/dev/${holder#dev-}"
	wait_until mdadm --quiet /dev/md0 --remove "/dev/${holder#dev-}" 2>/dev/null
	blank "/dev/${holder#dev-}"
	mdadm --quiet /dev/md0 --add "/dev/${holder#dev-}"
	wait_until md_is md0 degraded 0
	wait_idle md0
}

# Also after a rebuild, and after Debian's mdadm has assembled it anew.
assert_files_survive() {
	local before
	kill "$CHURN" && wait "$CHURN"
	(($(<writes) > 0))
	umount mnt
	before=$(checksum_range /dev/md0 5M)
	assert_parity_agrees
	rebuild_a_member
	mdadm --stop --quiet /dev/md0
	mdadm --assemble --quiet /dev/md0 --uuid "$ARRAY_UUID" "${DISKS[@]:0:6}"
	assert_equal "$(checksum_range /dev/md0 5M)" "$before"
	e2fsck -fn /dev/md0 >/dev/null 2>&1
	mount -o ro /dev/md0 mnt
	verify mnt/still 7 2M
	umount mnt
}

# grow_out_of_use GROW_OPTION...: is refused while mounted; the writes go on once the last step has begun.
grow_out_of_use() {
	run -5 mdkeep grow md0 "$@" --yes
	assert_contains "has to be stopped for a moment"
	assert_md md0 reshape_position none
	kill "$CHURN" && wait "$CHURN"
	umount mnt
	sync_speed "$RESTARTS"
	mdkeep grow md0 "$@" --yes
	[[ $RESTARTS != fast ]] || mdkeep wait md0
	mount /dev/md0 mnt
	fill mnt/busy 8 2M
	churn mnt/busy >writes 3>&- &
	CHURN=$!
	pause 0.5
	sync_speed fast
	mdkeep wait md0
}

# transition 'SMALL_ARRAY_ARGUMENTS' 'GROW_OPTIONS' SHAPE: +N among the options adds disk N. RESTARTS is set to
# a sync speed where the array must be out of use.
transition() {
	local word options=()
	for word in $2; do
		if [[ $word == +* ]]; then options+=(--add "${DISKS[word]}"); else options+=("$word"); fi
	done
	# shellcheck disable=SC2086
	small_array $1
	ARRAY_UUID=$(json '.arrays[0].uuid' "$(mdkeep status md0 --json)")
	mount_and_churn
	if [[ ${RESTARTS:-} ]]; then
		grow_out_of_use "${options[@]}"
	else
		mdkeep grow md0 "${options[@]}" --yes --wait
	fi
	assert_shape "$3"
	assert_files_survive
	assert_shape "$3"
	assert_parity_agrees
	assert_no_grow_left
}

assert_no_grow_left() {
	local left=(/run/mdkeep/grow*/* /var/lib/mdkeep/{grow,reshape}/*) path
	for path in "${left[@]}"; do
		[[ ! -e $path ]] || fail "left behind: $path" || return
	done
}

# slow_reshape GROW_OPTION...: starts one that crawls, and returns once it is past its first checkpoint.
slow_reshape() {
	sync_speed 400
	mdkeep grow md0 "$@" --yes >/dev/null
	wait_until has_moved
}

has_moved() {
	local completed
	read -r completed _ </sys/block/md0/md/sync_completed
	[[ $completed =~ ^[1-9] ]]
}

is_stalled() {
	local completed
	read -r completed _ </sys/block/md0/md/sync_completed
	file_is /sys/block/md0/md/sync_max "$completed"
}

helper_pid() {
	local posts=(/run/mdkeep/growing/????????????????????????????????)
	read -r "$1" <"${posts[0]}"
}

status_has() {
	[[ $(mdkeep status md0 --json) == *"\"$1\""* ]]
}
