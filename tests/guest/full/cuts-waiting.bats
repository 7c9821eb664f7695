# A create that zeroes, and a replace of two disks, are killed, and given EIO and ENOSPC, at each write in turn.
# vm: disks=4x4M:zeroes timeout=3600 kernel=6.12
TEST_TIMEOUT=1800
load ../lib
use native
use cuts

@test "create, on disks that zero themselves" {
	cut_everywhere zeroing "${CUTS_WITH[@]}"
}

@test "replace, with two pairs" {
	cut_everywhere replace_two "${CUTS_WITH[@]}"
}
