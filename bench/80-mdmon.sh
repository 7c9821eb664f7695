# The metadata monitor of a two-disk mirror: the first write to the clean volume, and locked memory
# vm: disks=2x64M
use mdmon
BASELINE=mdmon

# measure OWNER: adds to its times, and notes its memory.
measure() {
	local -n times=$1_times
	mapfile -t -O "${#times[@]}" times < <(first-write "$VOLUME" "/sys/block/${VOLUME##*/}/md/array_state" 8)
	printf -v "$1_memory" %s "$(awk '/VmLck/ { print $2 }' "/proc/$(monitor_pid)/status")"
}

# compare WORK CACHE: the two monitors take turns on one volume.
compare() {
	local disk round ours theirs our_times=() their_times=()
	for disk in "${DISKS[@]}"; do
		echo "$2" >"/sys/block/${disk##*/}/queue/write_cache"
	done
	for ((round = 0; round < ${ROUNDS:-4}; round++)); do
		measure their
		mdkeep mdmon --takeover "$CONTAINER"
		measure our
		debian_mdmon --takeover "$CONTAINER"
		wait_until eval "! grep -qsx mdkeep-mdmon /proc/[0-9]*/comm"
	done
	median ours "${our_times[@]}"
	median theirs "${their_times[@]}"
	row "$1" us "$ours" "$theirs"
}

for format in imsm ddf; do
	mirror mdadm "$format" 2
	# The kernel sends no flush to a disk without a write cache.
	compare "$format: first write, no write cache" 'write through'
	compare "$format: first write, which only we flush for" 'write back'
	# shellcheck disable=SC2154
	row "$format: locked memory" KiB "$our_memory" "$their_memory"
	stop_containers mdadm
	blank --all "${DISKS[@]}"
done
