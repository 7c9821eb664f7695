# Members as other kernels and other tools leave them.
use native

# put_word DEVICE BYTE NUMBER: a little-endian number below 65536.
put_word() {
	printf '%b' "\\0$(printf %o $(($3 % 256)))\\0$(printf %o $(($3 / 256)))\\0\\0" |
		dd of="$1" bs=1 seek="$2" conv=notrunc,fsync status=none
}

# record_block_size BYTES DEVICE...: as Linux 6.19 does.
record_block_size() {
	local disk
	for disk in "${@:2}"; do
		put_word "$disk" $(($(superblock "$disk" place) + 224)) "$1"
		superblock "$disk" events+=0
	done
}

# set_bitmap_version VERSION DEVICE...: for 6, with the chunk of a lockless bitmap.
set_bitmap_version() {
	local disk place
	for disk in "${@:2}"; do
		place=$(($(superblock "$disk" place) + 512 * $(superblock "$disk" bitmap_offset)))
		put_word "$disk" $((place + 4)) "$1"
		(($1 != 6)) || put_word "$disk" $((place + 52)) 128
	done
}

# stopped_mirror: data, on the first two disks, holding seed 1.
stopped_mirror() {
	mdkeep create data --level 1 --assume-clean --yes "${DISKS[@]:0:2}"
	fill /dev/md/data 1 1M
	mdkeep stop data
}

# paste_command: runs the command at the end of the last refusal.
paste_command() {
	local line
	line=$(grep -m1 -o 'mdkeep \(assemble\|mdadm\) .*' <<<"$output")
	$line "$@"
}

kernel_records_block_size() {
	[[ -e /sys/module/md_mod/parameters/check_new_feature ]]
}
