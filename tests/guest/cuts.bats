# A sample of tests/guest/full/cuts.bats.
# vm: disks=8x4M
load lib
use native
use cuts

@test "a create that is killed half-way is mended" {
	CUT_STRIDE=7 cut_everywhere create kill
}
