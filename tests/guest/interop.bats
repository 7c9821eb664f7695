# What we make, mdadm, blkid and GRUB read, and the reverse. full/interop.bats has the whole matrix.
load lib
use interop

@test "a raid6 with metadata 1.2 passes between the tools" {
	interoperate 6 4 1.2 - 2
}

@test "a far raid10 of three with metadata 1.0 passes between the tools" {
	interoperate 10 3 1.0 f2 1
}

@test "a mirror with metadata 0.90 passes between the tools" {
	interoperate 1 2 0.90 - 1
}
