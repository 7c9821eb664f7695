#!/bin/bash
# Puts mdkeep, its udev rules and mdadm.conf into an image of dracut, which sets the variables.
# shellcheck disable=SC2154

check() {
	local mdadm
	# Beside mdadm, dracut's own module starts the arrays.
	mdadm=$(find_binary mdadm) && [[ ! $mdadm -ef /usr/sbin/mdkeep ]] && return 255
	[[ $hostonly ]] || return 0
	[[ " ${host_fs_types[*]} " =~ \ ((linux|isw|ddf)_raid_member|DM_integrity)\  ]] || return 255
}

depends() {
	echo rootfs-block
	# Recent versions have the queue that runs our wait in a module of its own.
	! compgen -G "$dracutbasedir/modules.d/[0-9][0-9]initqueue" >/dev/null || echo initqueue
}

installkernel() {
	hostonly='' instmods md-mod raid0 raid1 raid10 raid456 linear dm-integrity crc32c efivarfs
}

install() {
	inst_multiple /usr/sbin/mdkeep cat mkdir
	for library in @LIBRARIES@ @CHECKSUM_LIBRARIES@; do
		inst_libdir_file "$library*"
	done
	inst_script /usr/share/mdkeep/boot-wait /usr/sbin/mdkeep-boot-wait
	mkdir -p "$initdir/etc/mdadm" "$initdir/etc/udev/rules.d" "$initdir/etc/mdkeep"
	: >"$initdir/etc/mdkeep/opens-checksums"
	/usr/sbin/mdkeep config export >"$initdir/etc/mdadm/mdadm.conf" || exit 1

	# If dracut's own module is here too, it runs this same program, but only when boot words ask it to.
	local rule directory
	for rule in 63-mdkeep-arrays.rules 64-mdkeep-assembly.rules; do
		for directory in /lib/udev/rules.d /etc/udev/rules.d; do
			[[ ! -e $directory/$rule ]] ||
				sed '/^TEST==.*64-md-raid-assembly/d' "$directory/$rule" >"$initdir/etc/udev/rules.d/$rule"
		done
	done

	[[ ! $systemdsystemunitdir ]] ||
		inst_simple @UNITDIR@/mdkeep-mdmon-initrd@.service "$systemdsystemunitdir/mdkeep-mdmon-initrd@.service"

	inst_hook cmdline 30 "$moddir/mdkeep-words.sh"
	inst_hook initqueue/settled 50 "$moddir/mdkeep-wait.sh"
	inst_hook cleanup 90 "$moddir/mdkeep-cleanup.sh"
	if command -v 3cpio >/dev/null && grep -qs '3cpio --extract "' /usr/lib/dracut/dracut-initramfs-restore; then
		inst_hook cleanup 91 "$moddir/mdkeep-unpack.sh"
	fi
	inst_hook pre-shutdown 30 "$moddir/mdkeep-mdmon.sh"
	inst_hook shutdown 30 "$moddir/mdkeep-stop.sh"
	dracut_need_initqueue
}
