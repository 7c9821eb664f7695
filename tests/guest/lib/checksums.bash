# Arrays with checksums, and corruption beneath them.
use native

A=/dev/md/data

# checked_array LEVEL COUNT [OPTION]...: "data", full of seed 1, with all its checksums computed.
checked_array() {
	new_array data "$1" "$2" --checksums --wait "${@:3}" 2>/dev/null
	fill $A 1
}

# mapping_of DISK: the node that md holds for it.
mapping_of() {
	local holders=("/sys/class/block/${1##*/}/holders/"*)
	echo "/dev/${holders[0]##*/}"
}

# spoil_at DISK KIB_OF_DATA [KIB]: on a disk with blocks of 512 bytes.
spoil_at() {
	local sections offset
	read -r sections < <(od -An -tu4 -j12 -N4 "$1")
	read -r offset < <(cat /sys/block/md*/md/"dev-$(basename "$(mapping_of "$1")")"/offset)
	offset=$((offset + $2 * 2))
	fill "$1" 99 "${3:-4}K" $(((8 + sections * 176 + (offset / 32768 + 1) * 256 + offset) * 512))
}

forget_stripes() {
	local size cache
	for cache in /sys/block/md*/md/stripe_cache_size; do
		[[ -e $cache ]] || continue
		for size in 17 256 17 256; do echo $size 2>/dev/null >"$cache" || true; done
	done
}

# errors_of DISK: by the status in $output.
errors_of() {
	json ".arrays[].members[] | select(.device == \"$1\") | .checksum_errors"
}

assert_no_mapping() {
	refute compgen -G '/sys/block/dm-*'
}

restart() {
	mdkeep stop data >/dev/null
	mdkeep assemble data >/dev/null
}
