# The truth test, in the states whose array is a firmware RAID volume.
load ../lib

@test "mdkeep's word holds against the disks of IMSM and DDF volumes in states 3001 to 3070" {
	run -0 "$REPO/tests/truth/run" --kernel "$KERNEL" 3001-3070
}
