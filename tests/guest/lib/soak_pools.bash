# The soak on a pool of redundancy 2: a RAID6 of four slices, and a mirror of three. The first disk is the small
# one, and stays out once it has left.
use soak

STEPS=(write write write write fail fail unplug fail_unwatched two_at_once add add add add add add add add add add
	replace replace look scrub grow stop kill power_cut)
A=/dev/data/data

begin_walk() {
	local tail
	DICE=$1 STEP=0 OUT=0 CHUNK=64 ROLE=(in in in in free free free) SEEDS=(0 0 0 0 0 0 0 0)
	mdkeep create data --level mixed --redundancy 2 --chunk 64K --wait "${DISKS[@]:0:SLOTS}"
	fill "$A" 0 $((REGIONS * REGION_KIB))K
	# The volume ends on the second tier.
	tail=$(($(blockdev --getsize64 "$A") - 1048576))
	fill "$A" 1 1M "$tail"
	echo "$tail" >/out/tail
}

settle_arrays() {
	[[ ${ROLE[0]} != free ]] || ROLE[0]=retired
	verify "$A" 1 1M "$(</out/tail)"
}

# It has work to do once a large disk has taken the small one's place.
step_grow() {
	mdkeep grow data --size max --wait --yes
}

step_stop() {
	remove_failed
	stop_writer
	mdkeep stop data
	start_arrays
	start_writer
}
