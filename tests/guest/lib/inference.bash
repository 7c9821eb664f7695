# Seeded cases for geometry inference: mdadm makes an array, the kernel fills it, and its superblocks are zeroed.

use rescue

# pick VARIABLE CHOICE...: by bash's seeded generator.
pick() {
	local choices=("${@:2}")
	printf -v "$1" %s "${choices[RANDOM % ${#choices[@]}]}"
}

# Sets level, count, chunk, layout, metadata, content, mib, size_mib and missing (a slot, or -1).
draw_case() {
	local data_disks
	RANDOM=$((($1 * 2654435761 % 1000003) ** 2 % 2147483647))
	pick level 0 5 6 10
	pick count 3 4 5 6 7 8
	pick chunk 16 64 128 256 512 512 512 1024
	pick metadata 1.2 1.2 1.2 1.1 1.0
	pick content ext4 xfs lvm-ext4 lvm-xfs
	pick mib 8 16 24
	pick missing -1 -1 $((RANDOM % 3))
	pick layout left-symmetric left-symmetric left-asymmetric right-symmetric right-asymmetric
	case $level in
	0) layout='' missing=-1 data_disks=$count ;;
	5) data_disks=$((count - 1)) ;;
	6) count=$((count < 4 ? 4 : count)) && data_disks=$((count - 2)) ;;
	10) pick layout near=2 near=2 far=2 offset=2 && data_disks=$((count / 2)) ;;
	esac
	[[ $content == *xfs ]] && size_mib=330 || size_mib=$((100 + RANDOM % 600))
	size_mib=$((size_mib / data_disks + 6))
}

build_case() {
	local volume=/dev/md0 short_layout=$layout
	[[ $level == 10 ]] && short_layout=${layout:0:1}2
	mdadm --create /dev/md0 --quiet --run --assume-clean --level "$level" --raid-devices "$count" --chunk "$chunk" \
		--metadata "$metadata" ${layout:+--layout "$short_layout"} "${members[@]}"
	if [[ $content == lvm-* ]]; then
		lvm >/dev/null 2>&1 <<-'END'
			vgcreate --devices /dev/md0 --autobackup n case /dev/md0
			lvcreate --devices /dev/md0 --autobackup n --noudevsync --zero n --extents 100%FREE --name data case
		END
		volume=/dev/dm-0
	fi
	if [[ $content == *xfs ]]; then
		mkfs.xfs -q -K "$volume" 2>/dev/null
		mount "$volume" /mnt
	else
		mkfs.ext4 -q -E nodiscard,lazy_itable_init=1,lazy_journal_init=1 "$volume"
		mount -o noinit_itable "$volume" /mnt
	fi
	files fill /mnt "$1" "$mib"
	umount /mnt
	[[ $content != lvm-* ]] || dmsetup remove --noudevsync case-data
	read -r offset <"/sys/block/md0/md/dev-${members[0]##*/}/offset"
	stop_md0
}

# The two disks of a mirrored pair can change places, so each pair is sorted.
normal_order() {
	local order=("$@") slot
	if [[ $layout == near=2 ]] && ((count % 2 == 0)); then
		for ((slot = 0; slot + 1 < ${#order[@]}; slot += 2)); do
			[[ ${order[slot]} < ${order[slot + 1]} ]] || order=("${order[@]:0:slot}" "${order[slot + 1]}" "${order[slot]}" "${order[@]:slot+2}")
		done
	fi
	echo "${order[*]}"
}

# infer_case SEED: prints "right" or "wrong", the confidence, and the case.
infer_case() {
	local level count chunk layout metadata content mib size_mib missing offset slot disk report
	local disks=() members=() named=() found=() verdict=wrong confidence=none shape
	draw_case "$1"
	for ((slot = 0; slot < count; slot++)); do
		loop_disk disk "${size_mib}M"
		disks+=("$disk")
		members=("${members[@]:0:(disk = RANDOM % (slot + 1))}" "${disks[slot]}" "${members[@]:disk}")
	done
	build_case "$1"
	mdadm --zero-superblock "${disks[@]}"
	((missing < 0)) || members[missing]=missing
	for disk in "${disks[@]}"; do
		[[ " ${members[*]} " != *" $disk "* ]] || named+=("$disk")
	done
	report=$(mdkeep rescue "${named[@]}") || true
	report=${report%%Plan 2*}
	shape="raid$level of $count disks, $((chunk == 1024 ? 1 : chunk)) $( ((chunk == 1024)) && echo M || echo K)iB chunks${layout:+, $layout}, data offset $offset sectors"
	[[ $report =~ \(([a-z]+)\ confidence\) ]] && confidence=${BASH_REMATCH[1]}
	[[ $report =~ Slots:\ ([^$'\n']*) ]] && read -ra found <<<"${BASH_REMATCH[1]}"
	[[ $report == *"$shape"* && $(normal_order "${found[@]}") == "$(normal_order "${members[@]}")" ]] && verdict=right
	echo "$verdict $confidence: seed $1, $shape, $metadata, $content, $mib MiB of files, ${members[*]//\/dev\/loop/}"
	[[ $verdict == right ]] || echo "$report"
	losetup --detach "${disks[@]}"
}
