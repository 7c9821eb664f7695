# Each operation is killed, and given EIO and ENOSPC, at each of its writes in turn.
# vm: disks=8x4M timeout=7200 kernel=6.12
TEST_TIMEOUT=1800
load ../lib
use native
use cuts

@test "create" {
	cut_everywhere create kill EIO ENOSPC
}

@test "wipe" {
	cut_everywhere wipe kill EIO ENOSPC
}

@test "undo" {
	cut_everywhere undo kill EIO ENOSPC
}

@test "add" {
	cut_everywhere add kill EIO ENOSPC
}

@test "replace" {
	cut_everywhere replace kill EIO ENOSPC
}

@test "force" {
	cut_everywhere force kill EIO ENOSPC
}

@test "config" {
	cut_everywhere config kill EIO ENOSPC
}
