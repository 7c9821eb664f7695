# Where the kernel hangs or panics in a reshape. full/ has more shapes, and host/ what only a restart frees.
# vm: disks=8x12M,2x256M,1x320M
load lib
use traps

@test "a stop leaves a reshape where a read-only assembly can read all of it" {
	local position
	small_array 5 4
	fill /dev/md0 1 12M
	slow_reshape --add "${DISKS[4]}"
	mdkeep stop md0
	recorded_position position
	assert_equal $((position % 192)) 0
	mdkeep assemble md0 "${DISKS[@]:0:5}" --read-only
	verify /dev/md0 1 12M
}

@test "a reshape that stopped inside a stripe is never read there" {
	local before
	small_array 5 3
	fill /dev/md0 1 12M
	mdadm --quiet /dev/md0 --add "${DISKS[3]}"
	stop_inside_stripe 21 128 --raid-devices 4
	before=$(checksum "${DISKS[@]:0:4}")
	refused needs-writing assemble md0 "${DISKS[@]:0:4}" --read-only
	mdkeep rescue "${DISKS[@]:0:4}" --try
	verify /dev/md/rescue 1 12M
	mdkeep rescue --abort
	assert_equal "$(checksum "${DISKS[@]:0:4}")" "$before"

	run -0 mdkeep assemble md0 "${DISKS[@]:0:4}"
	assert_contains 'stopped inside a stripe'
	mdkeep wait md0
	assert_shape '5 4'
	verify /dev/md0 1 12M
	assert_parity_agrees
}

@test "a bad sector holds up no reshape, and costs neither its member nor a byte" {
	weak_array 5 3 4224
	mdkeep grow md0 --chunk 32K --yes
	wait_until md_is md0 chunk_size 32768
	wait_idle md0
	assert_whole_with_weak_member
}
