# One half of the truth test. The halves are two suites so that they run side by side.
load ../lib

@test "mdkeep's word holds against the disks in states 151 to 300" {
	run -0 "$REPO/tests/truth/run" --kernel "$KERNEL" 151-300
}
