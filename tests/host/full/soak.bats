# SOAK_SEED and SOAK_STEPS choose the walk; the same pair gives the same steps.
load ../lib

walk() {
	machine_create --disks 6x8M --timeout 1800
	status=137
	while ((status == 137)); do
		run machine_boot <<<"use soak; soak ${SOAK_SEED:-1} ${SOAK_STEPS:-$2} $1 ${3:-}"
	done
	output=$(tail -n 60 <<<"$output")
	assert_success
}

@test "random mishaps and repairs of a RAID6 leave no wrong byte, no hang and no missed alert" {
	walk 6 2000
}

@test "nor do those of a RAID5 with its PPL, whose power is also cut while it is degraded" {
	walk 5 500
}

@test "nor do those of a RAID6 with checksums, which is also corrupted" {
	walk 6 300 checksums
}

@test "nor do those of a shared RAID6, which is claimed anew after each cut" {
	walk 6 200 shared
}
