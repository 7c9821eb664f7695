# Geometry inference on arrays that the real driver wrote. INFER_FIRST and INFER_CASES choose the seeds.
load ../lib

@test "95 in 100 geometries are found, and none is confidently wrong" {
	local first=${INFER_FIRST:-1} cases=${INFER_CASES:-100}
	machine_create --disks 1x32M
	machine_boot --timeout $((60 * cases)) -e FIRST="$first" -e LAST=$((first + cases - 1)) <<-'END'
		use inference
		for ((seed = FIRST; seed <= LAST; seed++)); do
			infer_case "$seed"
		done >/out/cases
	END
	cat "$MACHINE_OUT/cases"
	refute grep -q '^wrong high' "$MACHINE_OUT/cases"
	(($(grep -c '^right' "$MACHINE_OUT/cases") * 100 >= 95 * cases))
}
