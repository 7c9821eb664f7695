# Brings the guest back to how it booted. This runs after every test, so it starts as few processes as it can.

unmount_disks() {
	local source target targets=()
	while read -r source target _; do
		[[ $source == /dev/* || $target == /scratch/* || $target == /mnt* || $target == /var/lib/mdkeep* ||
			$target == /etc/md* ]] && printf -v target %b "$target" && targets=("$target" "${targets[@]}")
	done </proc/mounts
	((${#targets[@]} == 0)) || umount "${targets[@]}"
}

release_array() {
	local md=$1/md
	[[ -e $md/suspend_hi ]] && ! file_is "$md/suspend_hi" 0 && echo 0 >"$md/suspend_hi"
	return 0
}

# One pass over devices that may be stacked in any order. Succeeds once there is none left.
remove_devices() {
	local device name left=0
	for device in /sys/block/md* /sys/block/dm-* /sys/block/loop*/loop /sys/kernel/config/nullb/*/; do
		[[ -e $device ]] || continue
		# From Linux 6.18, a node with a name stays for good.
		[[ $device == */md_* && $KERNEL == @(6.18|new*) ]] && file_is "$device/md/array_state" clear && continue
		left=1
		case $device in
		*/nullb/*) rmdir "$device" ;;
		*/loop) device=${device%/loop} && losetup -d "/dev/${device##*/}" ;;
		*/dm-*)
			# A mapping of ours goes by itself once its array has stopped.
			read -r name <"$device/dm/name" || continue
			dmsetup remove "$name"
			# LVM makes its own links where no udevd runs.
			[[ ! -L /dev/${name%%-*}/${name#*-} ]] || rm -f "/dev/${name%%-*}/${name#*-}" "/dev/mapper/$name"
			rmdir "/dev/${name%%-*}"
			;;
		*) md-stop "${device##*/}" ;;
		esac
	done 2>/dev/null
	((left == 0))
}

# Plugging all disks in again, in order, gives each its first name.
restore_unplugged() {
	local marks=(/run/harness/unplugged.*) device ids=() number class
	[[ -e ${marks[0]} ]] || return 0
	for ((number = 0; number < 64; number++)); do
		device=/sys/bus/virtio/devices/virtio$number
		[[ -e $device ]] && read -r class <"$device/device" && ((class == 2)) && ids+=("virtio$number")
	done
	for device in "${ids[@]}"; do
		[[ ! -e $VIRTIO_BLK/$device ]] || echo "$device" >"$VIRTIO_BLK/unbind"
	done
	settle
	for device in "${ids[@]}"; do
		echo "$device" >"$VIRTIO_BLK/bind"
	done
	# udevd can still assemble by rules that were just removed.
	settle
	wait_until -t 30 remove_devices || return
	use disks
	rm -f "${marks[@]}" /run/harness/writes.*
	blank --all "${DISKS[@]}"
}

remove_files() {
	local path paths=()
	for path in /run/{mdadm,mdkeep} /var/lib/mdkeep /etc/{mdadm,mdadm.conf,mdadm.conf.d,mdkeep} /dev/md* "$@"; do
		[[ -e $path || -L $path ]] && paths+=("$path")
	done
	((${#paths[@]} == 0)) || rm -rf "${paths[@]}"
}

# reset_guest [PATH]...: also removes each PATH.
reset_guest() {
	local rules=(/run/udev/rules.d/*) device
	if [[ -e ${rules[0]} ]]; then
		rm "${rules[@]}"
		udevadm control --reload
		settle
	fi
	for device in /sys/block/md*; do
		release_array "$device"
	done
	file_contains /proc/swaps /dev/ && swapoff -a
	unmount_disks
	remove_devices || remove_devices || wait_until -t 30 remove_devices || return
	echo 1000 >/proc/sys/dev/raid/speed_limit_min
	echo 200000 >/proc/sys/dev/raid/speed_limit_max
	echo 0 >/sys/kernel/rcu_expedited
	restore_unplugged || return
	blank "${DISKS[@]}" || return
	settle
	NULL_DISKS=0
	remove_files "$@"
}
