# Growing IMSM volumes. The volume is /dev/md/vol, and VOL is its node.
use containers

# small_volume LEVEL COUNT SPARES: MAKER (ours) makes a container and a volume of SIZE (8M) a disk, full of seed 7.
small_volume() {
	new_container "${MAKER:-ours}" imsm $(($2 + $3))
	"${MAKER:-ours}" --create /dev/md/vol --quiet --run --level "$1" --raid-devices "$2" --size "${SIZE:-8M}" "${DISKS[@]:0:$2}"
	wait_synced /dev/md/vol
	VOL=$(volume_node)
	FILLED=$(($(<"/sys/block/${VOL#/dev/}/size") / 2048))M
	fill "$VOL" 7 "$FILLED"
}

# assert_volume 'LEVEL DISKS CHUNK_KIB SIZE_MIB' [NODE]
assert_volume() {
	local node=${2:-$VOL} level count chunk size
	node=/sys/block/${node#/dev/}
	read -r level <"$node/md/level" && read -r count <"$node/md/raid_disks" && read -r chunk _ <"$node/md/chunk_size"
	read -r size <"$node/size"
	assert_equal "$level $count $((chunk / 1024)) $((size / 2048))" "$1"
}

no_migration() {
	[[ $(mdadm --examine "${1:-${DISKS[0]}}") != *'general migration'* ]]
}

no_grow_helper() {
	! pgrep -f 'mdkeep grow|^mdadm .*(--grow|--assemble|--incremental)' >/dev/null
}

# mdadm_agrees SHAPE COUNT: Debian's mdadm starts the volume from the first COUNT disks, with the same data.
mdadm_agrees() {
	stop_containers ours
	start_container mdadm "${DISKS[@]:0:$2}"
	VOL=$(volume_node)
	assert_volume "$1"
	verify "$VOL" 7 "$FILLED"
}

assert_parity_holds() {
	md_is "$VOL" level raid5 || return 0
	wait_synced "$VOL"
	md_set "$VOL" sync_action check
	wait_until md_is "$VOL" last_sync_action check
	wait_idle "$VOL"
	assert_md "$VOL" mismatch_cnt 0
}

# has_passed SECTORS: of each member.
has_passed() {
	local moved
	read -r moved _ <"/sys/block/${VOL#/dev/}/md/sync_completed" && [[ $moved == [0-9]* ]] && ((moved >= $1))
}
