# Each operation on an IMSM and a DDF volume is killed, and given EIO and ENOSPC, at each of its writes in turn.
# jobs: one per test
# vm: disks=4x40M timeout=14400 kernel=6.12
TEST_TIMEOUT=3600
load ../lib
use native
use cuts_containers

@test "create" {
	cut_both volume_create
}

@test "add" {
	cut_both volume_add
}

@test "replace" {
	cut_both volume_replace
}

@test "rename" {
	cut_both volume_rename
}

@test "destroy" {
	cut_both volume_destroy
}
