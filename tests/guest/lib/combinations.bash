# Stories for the differential test that cross lists of names, keys and states with each other.

use stories

UUID=01234567:89abcdef:00112233:44556677
DEVICE_NAMES=(/dev/md0 /dev/md/0 /dev/md/md0 /dev/md/data /dev/md_data md0 0 data)

# The node and the links that have come of the last command. Then nothing runs, and no node is left.
note_names() {
	local path
	for path in /sys/block/md*; do
		if [[ ! -e $path ]] || file_is "$path/md/array_state" clear; then continue; fi
		file_is "$path/md/array_state" inactive && echo -n 'inactive '
		echo "node ${path##*/}"
	done >>"story.$TOOL"
	for path in /dev/md/* /dev/md?*; do
		[[ ! -L $path ]] || echo "link $path $(realpath "$path")"
	done >>"story.$TOOL"
	wait_until remove_devices
	rm -rf /dev/md* /run/mdadm
}

# stage_named STORED_NAME [OPTION]...: a stopped mirror on A and B.
stage_named() {
	local host=${1%:*}
	[[ $1 == *:* ]] || host='<none>'
	blank "$A" "$B"
	mdadm -C /dev/md9 -q "${CLEAN[@]}" -l1 -n2 -z 1M -e1.2 -u $UUID --homehost="$host" --name="${1#*:}" "${@:2}" "$A" "$B"
	wait_until remove_devices
	rm -rf /dev/md* /run/mdadm
	note "stored as $1"
}

story_of_names_at_create() {
	local device name
	for device in "${DEVICE_NAMES[@]}"; do
		for name in '' other md1 1; do
			try -C "$device" ${name:+--name=$name} "${CLEAN[@]}" -l1 -n2 -z 1M -e1.2 "$A" "$B"
			note_names
			mdadm -E --export "$A" 2>/dev/null | grep ^MD_NAME >>"story.$TOOL" || true
			blank "$A" "$B"
		done
	done
}

# by_scan_and_by_event LINE: with that as all of mdadm.conf.
by_scan_and_by_event() {
	note "$1"
	mkdir -p /etc/mdadm
	printf '%b\n' "$1" >/etc/mdadm/mdadm.conf
	try -As
	note_names
	try -I "$A"
	try -I "$B"
	note_names
}

# story_of_names_at_assembly STORED_NAME...
story_of_names_at_assembly() {
	local stored device
	for stored; do
		stage_named "$stored"
		try -Es
		for device in "${DEVICE_NAMES[@]}"; do
			try -A "$device" "$A" "$B"
			note_names
		done
		by_scan_and_by_event 'MAILADDR root'
		for device in "${DEVICE_NAMES[@]}" '' '<ignore>'; do
			by_scan_and_by_event "ARRAY $device UUID=$UUID"
		done
		rm /etc/mdadm/mdadm.conf
	done
}

# Each key is right, stale, or given twice, beside the UUID and without it.
story_of_array_lines() {
	local -A right=([UUID]=$UUID [name]=guest:data [metadata]=1.2 [level]=raid1 [num-devices]=2 [devices]="$A,$B" [spares]=0)
	local -A stale=([UUID]=${UUID/0/f} [name]=guest:old [metadata]=0.90 [level]=raid5 [num-devices]=3 [devices]="$C,$D" [spares]=2)
	local key base words
	stage_named guest:data
	for key in UUID name metadata level num-devices devices spares; do
		for base in " UUID=$UUID" ''; do
			[[ $key$base != 'UUID '* ]] || continue
			for words in "${right[$key]}" "${stale[$key]}" "${right[$key]} $key=${stale[$key]}" \
				"${stale[$key]}\n  $key=${right[$key]}"; do
				by_scan_and_by_event "ARRAY /dev/md3$base $key=$words"
			done
		done
	done
	for words in "/dev/md3 UUID=$UUID" "/dev/md4 UUID=$UUID" "/dev/md3 UUID=${stale[UUID]}" '/dev/md4 name=guest:data'; do
		by_scan_and_by_event "ARRAY /dev/md3 UUID=$UUID\nARRAY $words"
		by_scan_and_by_event "ARRAY $words\nARRAY /dev/md3 UUID=$UUID"
	done
}

# The kernel may or may not have noticed that the disk is gone.
story_of_unplugged() {
	local level state words
	for level in 1 5; do
		for state in unnoticed failed; do
			for words in "$MD --fail $C" "$MD --fail ${C##*/}" "$MD --fail detached" "$MD --remove detached" \
				"$MD --remove ${C##*/}" "$MD --fail detached --remove detached" "-If ${C##*/}" "$MD --add $D" "-S $MD"; do
				blank "$A" "$B" "$C" "$D"
				mdadm -C "$MD" -q "${CLEAN[@]}" -l $level -n3 -z 1M -e1.2 "$A" "$B" "$C"
				wait_until is_quiet
				unplug 2
				[[ $state == unnoticed ]] || fail_in_kernel "$C"
				note "raid$level, $state"
				[[ $words != -S* ]] || look_at_all
				# shellcheck disable=SC2086
				try $words
				grep -os "${C##*/}\[[0-9]*\][(F)]*" /proc/mdstat >>"story.$TOOL" || true
				wait_until remove_devices
				replug 2
				C=${DISKS[2]}
			done
		done
	done
}

fail_in_kernel() {
	md_set "$MD" "dev-${1##*/}/state" faulty
	wait_until md_is "$MD" "dev-${1##*/}/slot" none
}

# sign KIND DEVICE
sign() {
	case $1 in
	ext4) mkfs.ext4 -qF "$2" 4M ;;
	swap) mkswap -q "$2" ;;
	gpt | dos) sfdisk -q --no-tell-kernel --label "$1" "$2" <<<, ;;
	md) mdadm -C /dev/md9 -q "${CLEAN[@]}" -l1 -n2 -e0.90 "$2" missing && mdadm -q -S /dev/md9 ;;
	ddf | imsm) mdadm -C /dev/md9 -q -R -e "$1" --force -n1 "$2" && mdadm -q -S /dev/md9 ;;
	esac
}

story_of_signatures() {
	local kind words disk
	local -x IMSM_NO_PLATFORM=1 IMSM_DEVNAME_AS_SERIAL=1
	for kind in ext4 swap gpt dos md ddf imsm; do
		for words in "-C /dev/md1 --assume-clean -l1 -n2 -e1.2 -bnone missing" "-C /dev/md1 ${CLEAN[*]} -l1 -n2 -e1.2 missing" \
			"$MD --add" --zero-superblock '-A /dev/md1'; do
			blank "$A" "$B"
			[[ $words != $MD* ]] || mdadm -C "$MD" -q "${CLEAN[@]}" -l1 -n2 -z 1M -e1.2 "$A" "$B"
			loop_disk disk 80M
			sign $kind "$disk"
			note "$kind"
			# shellcheck disable=SC2086
			try $words "$disk"
			wipefs --noheadings --output TYPE "$disk" | sort -u | sed 's/^/signature /' >>"story.$TOOL"
			wait_until remove_devices
		done
	done
}
