# Power cuts of arrays with checksums, under writes and in a conversion. CUT_SEED picks other cuts.
# vm: disks=8x4M,2x256M timeout=3600
load ../lib
use checksums
use reshape_cuts

TEST_TIMEOUT=1800
MEMBER_SECTORS=16384 MEMBER_COUNT=4
RIG_SECTORS=$((MEMBER_COUNT * MEMBER_SECTORS + STATE_SECTORS))
SEED=${CUT_SEED:-1}

teardown() {
	rig_forget
	standard_teardown
}

# Reading each member whole would meet any false error.
assert_no_checksum_error() {
	local mapping
	for mapping in /sys/block/md0/slaves/*; do checksum "/dev/${mapping##*/}" >/dev/null; done
	run -0 mdkeep status md0 --json
	refute grep -E '"checksum_errors": [1-9]' <<<"$output"
}

# cuts_under_writes COUNT LEVEL DISKS [OPTION]...
cuts_under_writes() {
	local turn=0 point
	rig_create
	hurry_kernel
	mdkeep create md0 --level "$2" --checksums --same-disk --wait "${@:4}" "${DISKS[@]:0:$3}" >/dev/null
	batches old /dev/md0 "$SEED"
	# Only a restart leaves the disks at rest beneath the checksums.
	mdkeep stop md0 >/dev/null
	record_from_rest batches new /dev/md0 "$SEED"
	for point in $(replay "$LOG" points "$SEED" "$1"); do
		echo "cut $((++turn)) before entry $point, CUT_SEED=$SEED"
		power_returns "$point" $((turn % 3 ? point : 0))
		mdkeep assemble md0 "${DISKS[@]:0:$3}" >assembly 2>&1 || fail "$(<assembly)"
		batches check /dev/md0 "$SEED" >/dev/null
		mdkeep wait md0 >/dev/null
		assert_no_checksum_error
		batches check /dev/md0 "$SEED" >/dev/null
		power_off
	done
	((turn == $1))
}

@test "100 cuts of a raid5 give no false error, and no wrong byte outside the writes in flight" {
	cuts_under_writes 100 5 4
}

@test "nor do those of a mirror" {
	cuts_under_writes 50 1 2
}

@test "nor do those in journal mode" {
	cuts_under_writes 50 5 3 --checksum-mode journal
}

# converts_despite_cuts on|off [OPTION OF CREATE]
converts_despite_cuts() {
	local turn=0 point wanted=null
	[[ $1 == off ]] || wanted=bitmap
	rig_create
	# The log's disk must lend the members no serial number, which they would lack after the cut.
	loop_disk LOG 128M
	hurry_kernel
	mdkeep create md0 --level 5 --chunk 64K --size 2M --wait "${@:2}" "${DISKS[@]:0:3}" --spare "${DISKS[3]}" >/dev/null
	fill /dev/md0 3
	mdkeep stop md0 >/dev/null
	record_from_rest mdkeep grow md0 --checksums "$1" --same-disk --wait --yes
	for point in $(replay "$LOG" points "$SEED" 15); do
		echo "cut $((++turn)) before entry $point, CUT_SEED=$SEED"
		power_returns "$point" $((turn % 3 ? point : 0))
		mdkeep assemble md0 "${DISKS[@]}" >assembly 2>&1 || fail "$(<assembly)"
		assert_md md0 degraded 0
		verify /dev/md0 3
		run mdkeep grow md0 --checksums "$1" --same-disk --wait --yes
		# These disks have no serial numbers, so nothing identifies one between its old superblock and its new one.
		if ((status)) && [[ $(<assembly) =~ (/dev/dm-[0-9]+).*'has no md superblock' ]]; then
			assert_contains 'has no spare'
			run mdkeep grow md0 --checksums "$1" --spare "${BASH_REMATCH[1]}" --wipe --same-disk --wait --yes
		fi
		assert_success
		assert_health md0 ok 0
		assert_json '.arrays[0].checksums' $wanted
		assert_no_checksum_error
		verify /dev/md0 3
		power_off
	done
}

@test "a conversion that is cut keeps its redundancy, and ends" {
	converts_despite_cuts on
}

@test "so does one that takes checksums off" {
	converts_despite_cuts off --checksums
}
