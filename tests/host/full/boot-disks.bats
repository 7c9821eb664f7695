# Debian boots through real firmware and GRUB after both its disks have been replaced in turn.
# shellcheck disable=SC2016
load ../lib
load ../../debian/lib

DEBIAN_PACKAGES+=,grub2-common,grub-pc-bin,grub-efi-amd64-bin,dosfstools,efibootmgr
SIZE=520M

setup_file() {
	build_packages
	debian_tree
	cp "$DEBS"/mdkeep{,-mdadm}_*.deb "$ROOT/var/tmp/"
	in_root sh -c 'dpkg -i /var/tmp/*.deb && rm /var/tmp/*.deb'
	boot_image initramfs-tools image
	mkdir -p "$ROOT"/boot/{grub,efi}
	cp "$ROOT/../image" "$ROOT/boot/initrd"
	cp "$KERNEL_DIR"/boot/vmlinuz-* "$ROOT/boot/vmlinuz"
	cat >"$ROOT/boot/grub/grub.cfg" <<-END
		linux /boot/vmlinuz root=UUID=$ROOT_UUID ro console=ttyS0 quiet panic=-1 mitigations=off nokaslr norandmaps \
			tsc=reliable no_timer_check cryptomgr.notests systemd.show_status=no mdkeep.wait=2
		initrd /boot/initrd
		boot
	END
	export ROOT
}

# As an installer leaves it: only the first disk can boot.
install_debian() {
	machine_create --disks 3x$SIZE --timeout 600
	pack_tree 480M
	cat "$REPO"/tests/guest/lib/{assert,arrays}.bash >"$MACHINE_OUT/helpers.bash"
	machine_boot -e "UUID=$ARRAY_UUID" -e "FIRMWARE=$1" <<-'END'
		type=21686148-6449-6E6F-744E-656564454649
		[[ $FIRMWARE == bios ]] || type=U
		for disk in "${DISKS[@]:0:2}"; do sfdisk --quiet "$disk" <<<"label: gpt"$'\n'",16M,$type"$'\n'",,R"; done
		mdkeep create root --level 1 --uuid $UUID --assume-clean --yes /dev/vda2 /dev/vdb2
		dd if=/out/root.img of=/dev/md127 bs=4M conv=sparse oflag=direct status=none
		mount /dev/md127 /mnt
		for place in dev proc sys; do mount --bind /$place /mnt/$place; done
		if [[ $FIRMWARE == bios ]]; then
			chroot /mnt grub-install --target i386-pc /dev/vda
		else
			chroot /mnt sh -ec 'mkfs.vfat -i 1234abcd /dev/vda1; mount /dev/vda1 /boot/efi
				grub-install --target x86_64-efi --removable --no-nvram; umount /boot/efi'
			echo 'UUID=1234-ABCD /boot/efi vfat defaults 0 0' >>/mnt/etc/fstab
		fi
		umount /mnt/{dev,proc,sys,}
		mdkeep stop root
	END
	rm "$MACHINE_OUT/root.img"
}

survives_both_replacements() {
	install_debian "$1"
	machine_boot --firmware "$1" <<-'END'
		assert_contains 'mdkeep config bootloader /dev/vdb' "$(mdkeep doctor)"
		mdkeep config bootloader /dev/vdb
		refute_contains 'config bootloader' "$(mdkeep doctor)"
		mkdir /run/bin && ln -s /bin/false /run/bin/grub-install
		refute env PATH=/run/bin:"$PATH" mdkeep replace root DISK0 DISK2
		mdkeep wait root
		assert_contains 'mdkeep config bootloader /dev/vdc' "$(mdkeep status root)"
		mdkeep replace root DISK0 DISK2 --wait
		mdkeep status root --check
	END
	# The first disk is taken out, and the second dies.
	mv "$MACHINE/disk2.raw" "$MACHINE/disk0.raw"
	rm "$MACHINE/disk1.raw"
	machine_boot --firmware "$1" --disks 2x$SIZE <<-'END'
		assert_md md127 degraded 1
		mdkeep add root /dev/vdb --wait
		mdkeep status root --check
	END
	mv "$MACHINE/disk0.raw" "$MACHINE/disk2.raw"
	mv "$MACHINE/disk1.raw" "$MACHINE/disk0.raw"
	mv "$MACHINE/disk2.raw" "$MACHINE/disk1.raw"
	machine_boot --firmware "$1" --disks 2x$SIZE <<-'END'
		assert_equal "$(findmnt -no SOURCE /)" /dev/md127
		assert_equal "$(systemctl --failed --no-legend)" ''
		mdkeep status root --check
	END
}

@test "BIOS" { survives_both_replacements bios; }
@test "UEFI" { survives_both_replacements uefi; }
