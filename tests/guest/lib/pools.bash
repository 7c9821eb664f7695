# Pools, on disks of mixed sizes.
use native

V=/dev/tank/data

# sized_disks MIB...: sets D to loop devices of those sizes, which take partitions.
sized_disks() {
	local size
	D=()
	for size; do
		truncate -s "${size}M" "disk${#D[@]}"
		D+=("$(losetup --find --show --partscan "disk${#D[@]}")")
	done
}

# new_pool REDUNDANCY COUNT [OPTION]...: "tank" on the first COUNT of D, full of seed 1. Sets FILLED.
new_pool() {
	mdkeep create tank --level mixed --redundancy "$1" --chunk 64K --assume-clean --wait "${@:3}" "${D[@]:0:$2}" >/dev/null
	FILLED=$(volume_bytes)
	fill $V 1 "$FILLED"
}

volume_bytes() {
	blockdev --getsize64 $V
}

# assert_tiers 'raid5x4 raid1x2'
assert_tiers() {
	assert_json '[.arrays[0].groups[] | "\(.level)x\(.slots)"] | join(" ")' "$1" "$(mdkeep status tank --json)"
}
