# The Debian packages: installed over mdadm on a machine with its root on RAID1, and removed again.
# shellcheck disable=SC2016
load ../lib
load ../../debian/lib

setup_file() {
	build_packages
	debian_tree
	export DEBS ROOT RELEASE MDADM_DIR
}

@test "lintian finds no error" {
	lintian --allow-root --fail-on error "$DEBS"/*.deb
}

@test "mdkeep shares no file with mdadm" {
	files_of() { dpkg-deb --fsys-tarfile "$1" | tar -t | grep -v '/$' | sed 's,^\./usr/,./,' | sort; }
	assert_equal "$(comm -12 <(files_of "$MDADM_DIR/package.deb") <(files_of "$DEBS"/mdkeep_*.deb))" ''
}

# As a boot loader would, each boot takes the image that the last one left.
next_boot() {
	mv "$MACHINE_OUT/initrd" "$MACHINE/initrd"
	debian_boot "$MACHINE/initrd" '' -e "IMAGE=/boot/initrd.img-$RELEASE"
}

@test "the machine boots with mdadm, with mdkeep in its place, and with mdadm again" {
	machine_create --disks 2x420M --timeout 900
	cp "$DEBS"/*.deb "$ROOT/var/tmp/"
	cp "$MDADM_DIR/package.deb" "$ROOT/var/tmp/mdadm.deb"
	: >"$ROOT/boot/vmlinuz-$RELEASE"
	pack_tree
	machine_boot -e "UUID=$ARRAY_UUID" -e "RELEASE=$RELEASE" <<-'END'
		mdadm_create /dev/md/root 1 2 --metadata=1.2 --uuid=$UUID --homehost=debian
		dd if=/out/root.img of=/dev/md127 bs=1M conv=sparse oflag=direct status=none
		mount /dev/md127 /mnt
		for place in proc sys dev; do mount --bind /$place /mnt/$place; done
		export DEBIAN_FRONTEND=noninteractive TMPDIR=/var/tmp
		chroot /mnt dpkg -i /var/tmp/mdadm.deb
		# mdadm's package has just set its own address.
		sed -i 's/^MAILADDR .*/MAILADDR admin@example.org/' /mnt/etc/mdadm/mdadm.conf
		cp /mnt/etc/mdadm/mdadm.conf /out/
		chroot /mnt update-initramfs -c -k $RELEASE
		cp /mnt/boot/initrd.img-$RELEASE /out/initrd
		umount -R /mnt
		mdadm --stop /dev/md127
	END
	next_boot <<-'END'
		refute_contains mdkeep "$(mdadm --version 2>&1)"
		apt-get install -y /var/tmp/mdkeep_*.deb /var/tmp/mdkeep-mdadm_*.deb
		cp $IMAGE /out/initrd
	END
	next_boot <<-'END'
		udevadm settle
		assert_equal "$(realpath /sbin/mdadm)" /usr/sbin/mdkeep
		cmp /out/mdadm.conf /etc/mdadm/mdadm.conf
		mdadm --detail --test /dev/md/root
		systemctl is-active mdkeep-monitor
		assert_equal "$(systemctl --failed --no-legend)" ''
		assert_equal "$(grep -lx -e mdadm -e mdkeep /proc/[0-9]*/comm | xargs cat | sort -u)" mdkeep
		systemctl start mdmonitor
		systemctl stop mdmonitor
		wait_until eval "! systemctl is-active mdkeep-monitor"
		for action in start status stop; do SYSTEMCTL_SKIP_REDIRECT=1 /etc/init.d/mdkeep-monitor $action; done
		apt-get install -y /var/tmp/mdadm.deb
		cp $IMAGE /out/initrd
	END
	assert_contains sbin/mdkeep "$(zstd -dc "$MACHINE/initrd" | cpio --quiet -t)"
	next_boot <<-'END'
		refute test -L /sbin/mdadm
		assert_equal "$(grep ^ARRAY /etc/mdadm/mdadm.conf)" "$(grep ^ARRAY /out/mdadm.conf)"
		mdadm --detail --test /dev/md/root
		mdkeep config check
	END
	refute_contains sbin/mdkeep "$(zstd -dc "$MACHINE/initrd" | cpio --quiet -t)"
}
