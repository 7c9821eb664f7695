# A mock of Intel's RAID controller and its firmware. It exists only inside on_platform.

# le VALUE BYTES
le() {
	local i
	for ((i = 0; i < $2; i++)); do printf '\\x%02x' $(($1 >> 8 * i & 255)); done
}

# firmware_table LEVELS CHUNKS DISKS VOLUMES [FEATURES [MAJOR]]: as escapes for printf.
firmware_table() {
	printf '%s' "\$VER$(le 0 2)$(le "${6:-14}" 2)$(le 8 2)$(le 0 2)$(le 2377 2)$(le 0 2)$(le "$1" 2)$(le "$2" 2)"
	printf '%s' "$(le "$3" 2)$(le 7 2)$(le "$4" 1)$(le 4 1)$(le 0x24000000 4)$(le 0 4)$(le "${5:-0}" 4)"
}

# mock_controller DRIVER CLASS: the controller is the PCI bus itself, so that it has every virtio disk.
# mdadm sees a VMD controller only where the NVMe driver is loaded too.
mock_controller() {
	rm -rf platform
	mkdir -p "platform/drivers/$1" platform/drivers/nvme platform/firmware/efi/efivars platform/bus/domain
	ln -s ../../bus/pci platform/bus/subsystem
	ln -s .. platform/bus/domain/device
	echo 0x8086 >platform/bus/vendor
	echo 0x2822 >platform/bus/device
	echo "$2" >platform/bus/class
	ln -s ../../../../devices/pci0000:00 "platform/drivers/$1/0000:00:1f.2"
	truncate -s 1M platform/mem
}

# mock_variable NAME TABLE
mock_variable() {
	printf '%b' "$(le 7 4)$2" >"platform/firmware/efi/efivars/$1-193dfefa-a445-4302-99d8-ef3aad1a04c6"
}

# mock_option_rom DEVICE_ID TABLE
mock_option_rom() {
	printf '%b' "\\x55\\xaa\\x04$(le 0 7)$(le 0 7)$(le 0 7)$(le 32 2)$(le 0 6)PCIR$(le 0x8086 2)$(le "$1" 2)$(le 0 4)$(le 0 4)$2" |
		dd of=platform/mem bs=2048 seek=$((0xce000 / 2048)) conv=notrunc status=none
}

# on_platform COMMAND...
on_platform() {
	# shellcheck disable=SC2016 # The inner shell expands these.
	IMSM_NO_PLATFORM=0 unshare --mount bash -ec '
		bus=/sys/devices/pci0000:00
		mkdir -p platform/real
		mount --bind $bus platform/real
		mount --bind platform/bus $bus
		for device in platform/real/0000:*; do
			mkdir -p "$bus/${device##*/}"
			mount --bind "$device" "$bus/${device##*/}"
		done
		mount --bind platform/drivers /sys/bus/pci/drivers
		mount --bind platform/firmware /sys/firmware
		mount --bind platform/mem /dev/mem
		exec "$@"' bash "$@"
}
