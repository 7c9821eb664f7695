# Starting an array whose checksums the kernel has to compute first, on disks that are slow enough to show it.
# vm: disks=2x320M:bps=50M
load lib
use checksums

# The first 272 MiB of each disk are dirty, and each is corrupt in another place behind them.
lose_power_under_writes() {
	local i
	new_array data 1 2 --checksums --assume-clean --wait
	fill "$A" 1 64K 290M
	restart
	for i in {0..16}; do fill "$A" 2 4K $((16 * i + 1))M; done
	for i in 0 1; do
		spoil_at "${DISKS[i]}" $((290 * 1024 + 16 * i))
		dd if="${DISKS[i]}" of="head$i" bs=8K count=1 iflag=direct
	done
	mdkeep stop data
	for i in 0 1; do dd if="head$i" of="${DISKS[i]}" bs=8K oflag=direct; done
}

# bats test_tags=slow
@test "after a power loss, the first read is verified" {
	lose_power_under_writes
	mdkeep assemble data
	verify "$A" 1 64K 290M
}

# bats test_tags=slow
@test "so it is when the members come one by one" {
	lose_power_under_writes
	mdkeep incremental add "${DISKS[0]}"
	mdkeep incremental add "${DISKS[1]}"
	verify "$A" 1 64K 290M
}

# bats test_tags=slow
@test "a member that comes back to the running array is verified from its first read" {
	lose_power_under_writes
	mdkeep assemble data --degraded "${DISKS[0]}"
	mdkeep add data "${DISKS[1]}" --yes
	run -1 dd if="$(mapping_of "${DISKS[1]}")" of=/dev/null bs=1M skip=288 count=16 iflag=direct
}

# bats test_tags=slow
@test "a refused assembly does not make the kernel take the rest of a disk for correct" {
	lose_power_under_writes
	run -3 mdkeep assemble data "${DISKS[0]}"
	mdkeep assemble data
	mdkeep wait data
	verify "$A" 1 64K 290M
}

# bats test_tags=slow
@test "nor does the stop of an array that has not started" {
	lose_power_under_writes
	mdkeep incremental add "${DISKS[0]}"
	mdkeep stop --all
	mdkeep assemble data
	mdkeep wait data
	verify "$A" 1 64K 290M
}
