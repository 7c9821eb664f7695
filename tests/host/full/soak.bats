# SOAK_SEED and SOAK_STEPS choose the walk; the same pair gives the same steps.
load ../lib

@test "random mishaps and repairs leave no wrong byte, no hang and no missed alert" {
	machine_create --disks 6x8M --timeout 1800
	status=137
	while ((status == 137)); do
		run machine_boot <<<"use soak; soak ${SOAK_SEED:-1} ${SOAK_STEPS:-2000}"
	done
	output=$(tail -n 60 <<<"$output")
	assert_success
}
