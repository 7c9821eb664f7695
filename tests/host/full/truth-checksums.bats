# The truth test, in the states that have checksums or may be given them.
# jobs: one per test
load ../lib

@test "mdkeep's word holds against the disks in states 1001 to 1040" {
	run -0 "$REPO/tests/truth/run" --kernel "$KERNEL" 1001-1040
}

@test "pause, destroy, create --from, disks --test and copies to spares keep the data in states 2001 to 2020" {
	run -0 "$REPO/tests/truth/run" --kernel "$KERNEL" 2001-2020
}

@test "it holds for shared arrays, in states 1501 to 1520" {
	run -0 "$REPO/tests/truth/run" --kernel "$KERNEL" 1501-1520
}
