# Offering 96 members in turn, of RAID6 arrays of eight on null_blk disks with a latency of 8 ms
# vm: disks=1x32M
use scale
# shellcheck source=duel.bash
source /job/bench/duel.bash

one_by_one() {
	local member
	for member in "${MEMBERS[@]}"; do
		"$1" --incremental --quiet "$member"
	done
}

add_arrays 96 8
duel "--incremental, 96 in turn" 12 one_by_one TOOL
