# Scanning and assembling RAID6 arrays of eight, on null_blk disks with a latency of 8 ms
# vm: disks=1x32M

# mdadm needs minutes to assemble 240 members; SIZES and ROUNDS make it shorter.
use scale
rounds=${ROUNDS:-3}

stop_all() {
	mdkeep mdadm --quiet --stop --scan
}

# member_reads VARIABLE COMMAND...: for each member.
member_reads() {
	local _before _after
	count_io _before reads "${MEMBERS[@]}"
	"${@:2}" >/dev/null
	count_io _after reads "${MEMBERS[@]}"
	printf -v "$1" %d $(((_after - _before) / ${#MEMBERS[@]}))
}

one_by_one() {
	local member
	for member in "${MEMBERS[@]}"; do
		"$1" --incremental --quiet "$member"
	done
}

# duel WORK ARRAYS COMMAND...: median times, with TOOL among the words. That many arrays must run after each.
duel() {
	local tool round took ours_times=() mdadm_times=() our_median their_median words=("${@:3}") factor
	for ((round = 0; round < rounds; round++)); do
		for tool in ours mdadm; do
			local -n times=${tool}_times
			time_once took "${words[@]/#TOOL/$tool}"
			times+=("$took")
			assert_whole "$2"
			stop_all
		done
	done
	median our_median "${ours_times[@]}"
	median their_median "${mdadm_times[@]}"
	hundredths factor "$their_median" "$our_median"
	row "$1: ${factor%?} times as fast" us "$our_median" "$their_median"
}

for size in ${SIZES:-96 240}; do
	add_arrays "$size" 8
	assert_equal "$(ours --examine --scan | grep -c ^ARRAY)" $((size / 8))
	duel "--examine --scan, $size" 0 TOOL --examine --scan
	member_reads our_reads ours --examine --scan
	member_reads their_reads mdadm --examine --scan
	row "  reads of each member" '' "$our_reads" "$their_reads"
	duel "--assemble --scan, $size" $((size / 8)) TOOL --assemble --scan --quiet
	((size != 96)) || duel "--incremental, $size in turn" $((size / 8)) one_by_one TOOL
done
