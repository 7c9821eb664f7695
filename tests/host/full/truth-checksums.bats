# The truth test, in the states that have checksums or may be given them.
load ../lib

@test "mdkeep's word holds against the disks in states 1001 to 1040" {
	run -0 "$REPO/tests/truth/run" --kernel "$KERNEL" 1001-1040
}
