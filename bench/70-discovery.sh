# Scanning and assembling RAID6 arrays of eight, on null_blk disks with a latency of 8 ms
# vm: disks=1x32M

# mdadm needs minutes to assemble 240 members; SIZES and ROUNDS make it shorter.
use scale
# shellcheck source=duel.bash
source /job/bench/duel.bash

# member_reads VARIABLE COMMAND...: for each member.
member_reads() {
	local _before _after
	count_io _before reads "${MEMBERS[@]}"
	"${@:2}" >/dev/null
	count_io _after reads "${MEMBERS[@]}"
	printf -v "$1" %d $(((_after - _before) / ${#MEMBERS[@]}))
}

for size in ${SIZES:-96 240}; do
	add_arrays "$size" 8
	assert_equal "$(ours --examine --scan | grep -c ^ARRAY)" $((size / 8))
	duel "--examine --scan, $size" 0 TOOL --examine --scan
	member_reads our_reads ours --examine --scan
	member_reads their_reads mdadm --examine --scan
	row "  reads of each member" '' "$our_reads" "$their_reads"
	duel "--assemble --scan, $size" $((size / 8)) TOOL --assemble --scan --quiet
done
