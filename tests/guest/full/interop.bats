# Each level and family of layouts, with each metadata version, between mdadm and both of our grammars.
load ../lib
use interop

TEST_TIMEOUT=600

# every_version LEVEL COUNT LAYOUT [LOST]
every_version() {
	local version
	for version in ${VERSIONS:-0.90 1.0 1.1 1.2}; do
		interoperate "$1" "$2" "$version" "${@:3}"
	done
}

@test "raid0" {
	every_version 0 3 -
}

@test "raid1" {
	every_version 1 3 - 2
}

@test "raid4" {
	every_version 4 3 - 1
}

@test "raid5, rotating" {
	every_version 5 3 left-symmetric 1
	interoperate 5 3 1.2 left-asymmetric 1
	interoperate 5 3 1.1 right-symmetric 1
	interoperate 5 3 1.0 right-asymmetric 1
}

@test "raid5, fixed parity" {
	every_version 5 3 parity-first 1
	interoperate 5 3 1.2 parity-last 1
}

@test "raid6, rotating" {
	every_version 6 5 left-symmetric 2
	interoperate 6 4 1.2 right-asymmetric 2
}

@test "raid6, fixed parity" {
	every_version 6 4 parity-first 2
}

@test "raid6, DDF" {
	every_version 6 4 ddf-N-continue 2
	interoperate 6 4 1.2 ddf-zero-restart 2
}

@test "raid6, from raid5" {
	every_version 6 4 left-symmetric-6 2
}

@test "raid10, near" {
	every_version 10 4 n2 1
	interoperate 10 5 1.2 n3 2
}

@test "raid10, far" {
	every_version 10 3 f2 1
}

@test "raid10, offset" {
	every_version 10 3 o2 1
}

@test "raid0 of unequal members, in either layout" {
	local layout small
	loop_disk small 20M
	DISKS=("$small" "${DISKS[@]:0:2}")
	for layout in original alternate; do
		VERSIONS='1.0 1.2' every_version 0 3 "$layout"
	done
	use disks
}
