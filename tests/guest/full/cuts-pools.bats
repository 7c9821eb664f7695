# Each operation on a pool is killed, and given EIO and ENOSPC, at each of its writes in turn.
# jobs: one per test
# vm: disks=1x12M,3x22M timeout=14400 kernel=6.12
TEST_TIMEOUT=7200
load ../lib
use native
use cuts_pools

@test "create" {
	cut_everywhere pool_create "${CUTS_WITH[@]}"
}

@test "add" {
	cut_everywhere pool_add "${CUTS_WITH[@]}"
}

@test "replace" {
	cut_everywhere pool_replace "${CUTS_WITH[@]}"
}
