# The truth test, in the states whose array is a pool.
load ../lib

@test "mdkeep's word holds against the disks of pools in states 4001 to 4030" {
	run -0 "$REPO/tests/truth/run" --kernel "$KERNEL" 4001-4030
}
