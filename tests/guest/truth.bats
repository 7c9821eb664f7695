# A few states of the truth test; tests/host/full/truth-*.bats have the rest. It changes settings of the whole
# guest, so its disks are chosen to get it a boot of its own.
# vm: disks=1x1M
TEST_TIMEOUT=300
load lib

@test "mdkeep's word holds against the disks in states with two or three faults" {
	truth 1 3 5 6 1001
}
