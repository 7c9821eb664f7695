# SOAK_SEED and SOAK_STEPS choose the walk; the same pair gives the same steps.
# jobs: one per test
load ../lib

walk_on() {
	machine_create --disks "$1" --timeout 1800
	status=137
	while ((status == 137)); do
		run machine_boot <<<"$2"
	done
	output=$(tail -n 60 <<<"$output")
	assert_success
}

# walk LEVEL STEPS [checksums]
walk() {
	walk_on 6x8M "use soak; soak ${SOAK_SEED:-1} ${SOAK_STEPS:-$2} $1 ${3:-}"
}

# walk_volume FORMAT LEVEL STEPS
walk_volume() {
	walk_on 6x48M "use soak_containers; soak_volume ${SOAK_SEED:-1} ${SOAK_STEPS:-$3} $1 $2"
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

@test "nor do those of two IMSM RAID5 volumes, whose metadata monitor is also killed" {
	walk_volume imsm 5 300
}

@test "nor do those of two DDF RAID6 volumes" {
	walk_volume ddf 6 300
}

@test "nor do those of a pool of mixed disks" {
	walk_on 1x12M,6x22M "use soak_pools; soak ${SOAK_SEED:-1} ${SOAK_STEPS:-200} 6"
}
