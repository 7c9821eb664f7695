# Each operation is killed, and given EIO and ENOSPC, at each of its writes in turn.
# jobs: one per test
# vm: disks=8x4M timeout=7200 kernel=6.12
TEST_TIMEOUT=1800
load ../lib
use native
use cuts

@test "create" {
	cut_everywhere create "${CUTS_WITH[@]}"
}

@test "wipe" {
	cut_everywhere wipe "${CUTS_WITH[@]}"
}

@test "undo" {
	cut_everywhere undo "${CUTS_WITH[@]}"
}

@test "add" {
	cut_everywhere add "${CUTS_WITH[@]}"
}

@test "add of a disk that must be partitioned" {
	cut_everywhere partition "${CUTS_WITH[@]}"
}

@test "replace --cancel" {
	cut_everywhere cancel "${CUTS_WITH[@]}"
}

@test "replace" {
	cut_everywhere replace "${CUTS_WITH[@]}"
}

@test "force" {
	cut_everywhere force "${CUTS_WITH[@]}"
}

@test "config" {
	cut_everywhere config "${CUTS_WITH[@]}"
}

@test "grow" {
	cut_everywhere grow "${CUTS_WITH[@]}"
}

@test "stripe" {
	cut_everywhere stripe "${CUTS_WITH[@]}"
}

@test "carry" {
	cut_everywhere carry "${CUTS_WITH[@]}"
}

@test "heal" {
	cut_everywhere heal "${CUTS_WITH[@]}"
}

@test "heal with a PPL" {
	cut_everywhere logged "${CUTS_WITH[@]}"
}

@test "accept" {
	cut_everywhere accept "${CUTS_WITH[@]}"
}

@test "rescue" {
	cut_everywhere rescue "${CUTS_WITH[@]}"
}

@test "shrink" {
	cut_everywhere shrink "${CUTS_WITH[@]}"
}

@test "create with checksums" {
	cut_everywhere checksums "${CUTS_WITH[@]}"
}

@test "conversion to checksums" {
	cut_everywhere convert "${CUTS_WITH[@]}"
}

@test "rename" {
	cut_everywhere rename "${CUTS_WITH[@]}"
}

@test "adopt" {
	cut_everywhere adopt "${CUTS_WITH[@]}"
}

@test "destroy" {
	cut_everywhere destroy "${CUTS_WITH[@]}"
}

@test "create --from" {
	cut_everywhere from "${CUTS_WITH[@]}"
}

@test "a grow that enlarges partitions" {
	# Most of its 300 writes are like sectors of two GPTs, and all would take over half an hour.
	CUT_STRIDE=3 cut_everywhere enlarge "${CUTS_WITH[@]}"
}

@test "pause" {
	cut_only_write pause "${CUTS_WITH[@]}"
}

@test "resume" {
	cut_only_write resume "${CUTS_WITH[@]}"
}

@test "sharing on and off, and the start of a shared array" {
	cut_everywhere share "${CUTS_WITH[@]}"
	cut_everywhere unshare "${CUTS_WITH[@]}"
	cut_everywhere claim "${CUTS_WITH[@]}"
}
