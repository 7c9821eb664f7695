# Debian with its root on a partition of an IMSM mirror.
# shellcheck disable=SC2016
load ../lib
load ../../debian/lib

# The guest has no Intel controller, and mdadm cannot read a virtio disk's serial number.
WORDS='IMSM_NO_PLATFORM=1 IMSM_DEVNAME_AS_SERIAL=1 systemd.setenv=IMSM_NO_PLATFORM=1 systemd.setenv=IMSM_DEVNAME_AS_SERIAL=1'

switches_for_udev() {
	local rule=/etc/udev/rules.d/00-imsm.rules
	echo 'SUBSYSTEM=="block", ENV{IMSM_NO_PLATFORM}="1", ENV{IMSM_DEVNAME_AS_SERIAL}="1"' >"$ROOT$rule"
	mkdir -p "$ROOT/etc/dracut.conf.d"
	echo "install_items+=\" $rule \"" >"$ROOT/etc/dracut.conf.d/imsm.conf"
	printf '#!/bin/sh\n[ "$1" = prereqs ] || install -D %s "$DESTDIR%s"\n' $rule $rule >"$ROOT/etc/initramfs-tools/hooks/imsm"
	chmod +x "$ROOT/etc/initramfs-tools/hooks/imsm"
}

# Two disks with a mirror of 404 MiB and its one partition. The serial numbers are /dev/vda and /dev/vdb.
make_disks() {
	local i
	mkdir "$BATS_FILE_TMPDIR/disks"
	cd "$BATS_FILE_TMPDIR/disks" || return
	truncate -s 404M volume
	printf 'label: gpt\nstart=2048,size=400M\n' | sfdisk --quiet volume
	for i in 0 1; do
		cp volume "disk$i.raw"
		truncate -s 420M "disk$i.raw"
		"$DEBIAN_FILES/imsm-mirror" "disk$i.raw" 404
	done
}

setup_file() {
	build_packages
	debian_tree
	switches_for_udev
	(make_disks)
	# At night a scrub would begin.
	mkdir -p "$ROOT/etc/mdkeep/mdkeep.conf.d"
	printf '[scrub]\nevery = never\n' >"$ROOT/etc/mdkeep/mdkeep.conf.d/test.conf"
	echo 'MAILADDR admin@example.org' >"$ROOT/etc/mdadm/mdadm.conf"
	mdkeep mdadm --examine --brief "$BATS_FILE_TMPDIR/disks/disk0.raw" >>"$ROOT/etc/mdadm/mdadm.conf"
	export DEBS ROOT RELEASE MDADM_DIR
}

# Each half of the mirror holds $ROOT.
machine_with_tree() {
	local i
	machine_create --disks 2x420M --timeout 600
	pack_tree
	for i in 0 1; do
		cp "$BATS_FILE_TMPDIR/disks/disk$i.raw" "$MACHINE/"
		dd if="$MACHINE_OUT/root.img" of="$MACHINE/disk$i.raw" bs=1M seek=1 conv=notrunc,sparse status=none
	done
	rm "$MACHINE_OUT/root.img"
	cat >"$MACHINE_OUT/checks.bash" <<-'END'
		CONTAINER=$(awk -F '[/-]' '/^external:[\/-]/ { print $2 }' /sys/block/md*/md/metadata_version)
		monitor() { cat "/run/mdadm/$CONTAINER.pid"; }
		is_the_unit() { [[ $(systemctl show --value -p MainPID "mdkeep-mdmon@$CONTAINER") == "$(monitor)" ]]; }
		runs_on_the_mirror() {
			udevadm settle
			assert_equal "$(findmnt -no OPTIONS / | cut -c1-2)" rw
			assert_matches '^/dev/md[0-9]+p1$' "$(findmnt -no SOURCE /)"
			assert_equal "$(systemctl --failed --no-legend)" ''
			refute_contains 'of RAID array' "$(dmesg)"
			dd if=/dev/urandom of=/var/tmp/unsynced bs=1M count=4 status=none
		}
		has_only_our_unit() {
			wait_until -t 60 is_the_unit
			assert_equal "$(grep -l mdmon /proc/[0-9]*/comm)" "/proc/$(monitor)/comm"
			assert_equal "$(readlink "/proc/$(monitor)/exe")" /usr/sbin/mdkeep
		}
	END
}

own_tree() {
	cp -a "$ROOT" "$BATS_TEST_TMPDIR/root"
	ROOT=$BATS_TEST_TMPDIR/root
	cp "$DEBS"/*.deb "$ROOT/var/tmp/"
	: >"$ROOT/boot/vmlinuz-$RELEASE"
}

# assert_left STATE DISK...
assert_left() {
	local disk
	for disk in "${@:2}"; do
		output=$(mdkeep mdadm --examine "$MACHINE/$disk.raw")
		assert_matches "Migrate State : idle.*Map State : $1.*Dirty State : clean"
	done
}

boots_whole() {
	debian_boot "$BATS_TEST_TMPDIR/$1" "$WORDS" <<-'END'
		source /out/checks.bash
		runs_on_the_mirror
		has_only_our_unit
		mdkeep status root --check
		sync
		wait_until md_set /dev/md/root array_state clean
		kill -KILL "$(monitor)"
		dd if=/dev/urandom of=/var/tmp/synced bs=1M count=1 conv=fsync status=none
		has_only_our_unit
		runs_on_the_mirror
	END
	[[ $1 != dracut ]] || assert_contains 'Stop /dev/md' "$(<"$CONSOLE")"
	assert_left normal disk0 disk1
	cmp -n 400M "$MACHINE/disk0.raw" "$MACHINE/disk1.raw"
}

boots_without_a_disk() {
	cp "$MACHINE/disk0.raw" "$MACHINE/before.raw"
	debian_boot "$BATS_TEST_TMPDIR/$1" "$WORDS mdkeep.wait=3" --disks 1x420M <<-'END'
		source /out/checks.bash
		runs_on_the_mirror
		has_only_our_unit
		assert_md /dev/md/root degraded 1
	END
	assert_contains "mdkeep: waited 3 s for absent disks" "$(<"$CONSOLE")"
	assert_left degraded disk0
	mv "$MACHINE/before.raw" "$MACHINE/disk0.raw"
}

@test "it boots through each initramfs tool, whole and without a disk" {
	local tool
	own_tree
	rm "$ROOT/boot/vmlinuz-$RELEASE"
	in_root sh -c 'dpkg -i /var/tmp/mdkeep_*.deb && rm /var/tmp/*.deb'
	for tool in initramfs-tools dracut; do boot_image $tool $tool; done
	# dracut unpacks it again for the shutdown.
	cp "$BATS_TEST_TMPDIR/dracut" "$ROOT/boot/initrd.img-$RELEASE"
	machine_with_tree
	one_slot
	for tool in initramfs-tools dracut; do
		boots_whole $tool
		echo "# $tool: whole" >&3
		boots_without_a_disk $tool
		echo "# $tool: without a disk" >&3
	done
}

# As a boot loader would, each boot takes the image that the last one left.
next_boot() {
	mv "$MACHINE_OUT/initrd" "$MACHINE/initrd"
	debian_boot "$MACHINE/initrd" "$WORDS" -e "IMAGE=/boot/initrd.img-$RELEASE"
	assert_left normal disk0 disk1
}

@test "the machine boots with mdadm, with mdkeep in its place, and with mdadm again" {
	own_tree
	cp "$MDADM_DIR/package.deb" "$ROOT/var/tmp/mdadm.deb"
	cp "$ROOT/etc/mdadm/mdadm.conf" "$BATS_TEST_TMPDIR/"
	in_root dpkg -i /var/tmp/mdadm.deb
	cp "$BATS_TEST_TMPDIR/mdadm.conf" "$ROOT/etc/mdadm/"
	in_root update-initramfs -c -k "$RELEASE"
	machine_with_tree
	cp "$ROOT/boot/initrd.img-$RELEASE" "$MACHINE_OUT/initrd"
	one_slot
	next_boot <<-'END'
		source /out/checks.bash
		runs_on_the_mirror
		file_is "/proc/$(monitor)/comm" mdmon
		apt-get install -y /var/tmp/mdkeep_*.deb /var/tmp/mdkeep-mdadm_*.deb
		has_only_our_unit
		cp $IMAGE /out/initrd
	END
	next_boot <<-'END'
		source /out/checks.bash
		runs_on_the_mirror
		has_only_our_unit
		assert_equal "$(realpath /sbin/mdmon)" /usr/sbin/mdkeep
		old=$(monitor)
		dpkg -i /var/tmp/mdkeep_*.deb
		has_only_our_unit
		refute test "$old" = "$(monitor)"
		apt-get install -y /var/tmp/mdadm.deb
		apt-get remove -y mdkeep
		wait_until -t 60 eval 'file_is "/proc/$(monitor)/comm" mdmon'
		cp $IMAGE /out/initrd
	END
	assert_contains sbin/mdkeep "$(zstd -dc "$MACHINE/initrd" | cpio --quiet -t)"
	next_boot <<-'END'
		source /out/checks.bash
		runs_on_the_mirror
		file_is "/proc/$(monitor)/comm" mdmon
		mdadm --detail --test /dev/md/root
	END
	refute_contains sbin/mdkeep "$(zstd -dc "$MACHINE/initrd" | cpio --quiet -t)"
}
