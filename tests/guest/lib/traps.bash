# Reshapes that stop inside a stripe, or on a sector that cannot be read. The array is md0, as in grow.bash.
use native
use grow

# recorded_position VARIABLE: in KiB, from the first disk's superblock.
recorded_position() {
	[[ $(mdadm --examine "${DISKS[0]}") =~ Reshape\ pos\'n\ :\ ([0-9]+) ]] || fail 'no reshape is on record' || return
	printf -v "$1" %s "${BASH_REMATCH[1]}"
}

# stop_inside_stripe ROWS OLD_STRIPE_KIB MDADM_GROW_OPTION...: Debian's mdadm reshapes that many rows of 64 KiB, and
# the array is stopped there through sysfs, as a crash would leave it.
stop_inside_stripe() {
	sync_speed 1
	MDADM_NO_SYSTEMCTL=1 mdadm --quiet --grow /dev/md0 "${@:3}" 3>&-
	wait_until md_is md0 sync_max max
	run_into_stripe "$1" "$2"
}

# run_into_stripe ROWS OLD_STRIPE_KIB: the same for a reshape that has been set up.
run_into_stripe() {
	local position
	md_set md0 sync_action frozen
	md_set md0 sync_max $(($1 * 128))
	sync_speed fast
	md_set md0 sync_action idle
	wait_until is_stalled
	wait_until md_set md0 array_state clear
	recorded_position position
	((position % $2)) || fail "it stopped at $position KiB, which is no place inside a stripe"
}

# weak_array LEVEL COUNT ROW [MDADM_OPTION]...: filled, and 32 KiB of slot 0, which is WEAK, stay unreadable from
# that sector of its data.
weak_array() {
	local DISKS=("${DISKS[@]}")
	faulty_disk WEAK "${DISKS[0]}"
	DISKS[0]=$WEAK
	small_array "$1" "$2" "${@:4}"
	fill /dev/md0 1 12M
	set_faults "$WEAK" "read:$(($(md_get md0 "dev-${WEAK##*/}/offset") + $3))+64"
}

# The kernel can rewrite the sectors once the disk reads again. All else must be right as it is.
assert_whole_with_weak_member() {
	assert_md md0 reshape_position none
	assert_md md0 degraded 0
	set_faults "$WEAK"
	verify /dev/md0 1 12M
	assert_parity_agrees
}

is_listed_bad() {
	[[ $(<"/sys/block/md0/md/dev-${1##*/}/bad_blocks") ]]
}

# count_wrong_reads LEAST_READS LEAST_STARTS GROW_COMMAND...: changes the chunk of a small RAID5 in memory back and
# forth, under four readers. The command gets the chunk in KiB. Sets STARTS, READS and WRONG.
count_wrong_reads() {
	local members=() member reader reads wrong
	for _ in 1 2 3; do
		null_disk member 8
		members+=("$member")
	done
	mdadm --create /dev/md0 --quiet --run -l5 -n3 -c64 -z1M --data-offset 2M --assume-clean "${members[@]}"
	sync_speed fast
	fill /dev/md0 1
	for ((STARTS = READS = WRONG = 0; READS < $1 || STARTS < $2; READS += reads, WRONG += wrong)); do
		reread /dev/md0 >counts 3>&- &
		reader=$!
		for chunk in 32 64 32 64; do
			"${@:3}" ${chunk}K >/dev/null
			wait_until md_is md0 chunk_size $((chunk * 1024))
			wait_idle md0
			((++STARTS))
		done
		kill "$reader" && wait "$reader"
		read -r reads wrong <counts
	done
	verify /dev/md0 1
}
