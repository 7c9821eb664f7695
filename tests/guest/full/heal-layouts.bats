# Corruption on each member, in every layout that can name one.
load ../lib
use scrub

TEST_TIMEOUT=600

@test "RAID6 in each layout" {
	for layout in {left,right}-{,a}symmetric{,-6} parity-{first,last,first-6} ddf-{zero-restart,N-restart,N-continue}; do
		echo "layout $layout"
		pins_and_heals 6 5 --layout "$layout"
		reset_guest
	done
}

@test "RAID10 with three near, far and offset copies" {
	for layout in n3 f3 o3; do
		echo "layout $layout"
		pins_and_heals 10 4 --layout "$layout"
		reset_guest
	done
}

@test "members with 4 KiB sectors" {
	for i in 0 1 2 3; do loop_disk "native[$i]" 8M 4096; done
	mdadm -q --create /dev/md0 --run -l 6 -n 4 --assume-clean --data-offset 1M --chunk 16 "${native[@]}"
	fill /dev/md0 1 1M
	spoil "${native[1]}" 8
	run -0 mdkeep scrub heal md0 --yes
	assert_contains "1 block on ${native[1]}"
	verify /dev/md0 1 1M
}
