# The soak on a firmware RAID volume: the steps of soak.bash that apply, and those of the metadata monitor. A second
# volume lies on the same disks, and must come through as well.
use containers
use soak

STEPS=(write write write write write fail fail unplug fail_unwatched two_at_once add add add add add add add add add add
	replace replace damage scrub stop kill kill_mdmon kill_mdmon power_cut)

begin_walk() {
	local name options=()
	((LEVEL != 5)) || options=(--consistency ppl)
	DICE=$1 STEP=0 OUT=0 CHUNK=64 ROLE=(in in in in free free) SEEDS=(0 0 0 0 0 0 0 0)
	for name in data second; do
		new_array $name "$LEVEL" "$SLOTS" --metadata "$FORMAT" --chunk 64K --size 1M "${options[@]}"
	done
	fill "$A" 0 $((REGIONS * REGION_KIB))K
	fill /dev/md/second 1 2M
}

start_arrays() {
	mdkeep assemble --all
	mdkeep wait second || ((OUT))
	verify /dev/md/second 1 2M
}

settle_arrays() {
	mdkeep wait second || ((OUT))
	mdkeep wait data || ((OUT))
	verify /dev/md/second 1 2M
}

step_stop() {
	remove_failed
	stop_writer
	mdkeep stop --all
	start_arrays
	start_writer
}

# The daemon starts another.
step_kill_mdmon() {
	local pid
	pid=$(monitor_pid)
	kill -KILL "$pid"
	wait_until refute file_is "/run/mdadm/$(basename "$(container_node)").pid" "$pid" 2>/dev/null
	step_write
}

# soak_volume SEED STEPS FORMAT LEVEL
soak_volume() {
	FORMAT=$3
	soak "$1" "$2" "$4"
}
