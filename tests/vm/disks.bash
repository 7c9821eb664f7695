# Disk images and the QEMU options that attach them. Both append to the array QEMU_ARGS.

# attach_disk IMAGE SERIAL DRIVE_OPTIONS DEVICE_OPTIONS
attach_disk() {
	QEMU_ARGS+=(
		-drive "if=none,id=$2,file=${1//,/,,},format=${1##*.},cache=unsafe,discard=unmap$3"
		-device "virtio-blk-pci,drive=$2,serial=$2$4"
	)
}

# attach_disks DIRECTORY SPEC: SPEC is groups of COUNTxSIZE[:4kn][:bps=SIZE][:iops=N][:queue=N][:zeroes], joined by commas.
# Only with "zeroes" do they zero themselves, which spares a new array its first sync.
# Images that exist keep their contents.
attach_disks() {
	local directory=$1 group groups option options count size drive device zeroes image number=0
	IFS=, read -ra groups <<<"$2"
	for group in "${groups[@]}"; do
		[[ $group =~ ^([0-9]+)x([0-9]+[KMGT])(:(.*))?$ ]] || die "bad disks '$group': write it like 4x64M"
		count=${BASH_REMATCH[1]} size=${BASH_REMATCH[2]} drive='' device='' zeroes=off
		IFS=: read -ra options <<<"${BASH_REMATCH[4]}"
		for option in "${options[@]}"; do
			case $option in
			4kn) device+=,logical_block_size=4096,physical_block_size=4096 ;;
			bps=*) drive+=,throttling.bps-total=$(numfmt --from=iec "${option#*=}") ;;
			iops=*) drive+=,throttling.iops-total=${option#*=} ;;
			queue=*) device+=,queue-size=${option#*=} ;;
			zeroes) zeroes=on ;;
			*) die "bad disk option '$option': choose 4kn, bps=SIZE, iops=N, queue=N or zeroes" ;;
			esac
		done
		for (( ; count > 0; count--, number++)); do
			((number < 25)) || die "at most 25 disks: make more inside the guest, with null_disk or loop_disk"
			image=$directory/disk$number.raw
			if [[ $size == *T ]]; then
				# The host's filesystem may not hold a sparse file this large.
				image=${image%.raw}.qcow2
				[[ -e $image ]] || qemu-img create -q -f qcow2 -o cluster_size=2M "$image" "$size"
			else
				truncate -s "$size" "$image"
			fi
			attach_disk "$image" "DISK$number" "$drive" "$device,write-zeroes=$zeroes"
		done
	done
	DISK_COUNT=$number
}

# attach_state_disk DIRECTORY: the last disk, which keeps configuration and state from boot to boot.
attach_state_disk() {
	[[ -e $1/state.raw ]] || mke2fs -q -t ext4 -E lazy_itable_init=0 "$1/state.raw" 256M >/dev/null
	attach_disk "$1/state.raw" STATE '' ''
}
