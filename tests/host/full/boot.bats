# Debian with its root on RAID, through each initramfs tool. `tests/run -f` picks single boots.
# shellcheck disable=SC2016
load ../lib
load ../../debian/lib

setup_file() {
	local tool
	build_packages
	debian_tree
	for tool in initramfs-tools dracut; do boot_image $tool "plain-$tool"; done
	cp "$DEBS"/mdkeep_*.deb "$ROOT/var/tmp/"
	in_root sh -c 'dpkg -i /var/tmp/*.deb && rm /var/tmp/*.deb'
	printf '#!/bin/sh\necho "$@" >>/run/alerts\n' >"$ROOT/usr/local/sbin/alert"
	chmod +x "$ROOT/usr/local/sbin/alert"
	# So that no reshape ends before a script has seen it go on.
	echo 'dev.raid.speed_limit_max = 1000' >"$ROOT/etc/sysctl.d/slow.conf"
	mkdir -p "$ROOT/etc/mdkeep/mdkeep.conf.d"
	printf '[tune]\nmode = off\n[scrub]\nevery = never\n' >"$ROOT/etc/mdkeep/mdkeep.conf.d/test.conf"
	echo "PROGRAM /usr/local/sbin/alert" >>"$ROOT/etc/mdadm/mdadm.conf"
	# dracut's image takes long enough for one to end there.
	echo 'ACTION=="add", KERNEL=="md*", SYSCTL{dev/raid/speed_limit_max}="1000"' >"$ROOT/etc/udev/rules.d/10-slow.rules"
	mkdir -p "$ROOT/etc/dracut.conf.d"
	echo 'install_items+=" /etc/udev/rules.d/10-slow.rules "' >"$ROOT/etc/dracut.conf.d/slow.conf"
	for tool in initramfs-tools dracut; do boot_image $tool $tool; done
	rm "$ROOT"/etc/{udev/rules.d/10-slow.rules,dracut.conf.d/slow.conf}
	export ROOT RELEASE
}

# One boot makes the disks of four machines: a mirror and LVM over RAID6, and each again while it grows by a disk.
# The mirror, on its way to RAID5, is stopped; the RAID6 loses its power.
make_disks() {
	machine_create --disks 5x420M,9x224M --timeout 900
	pack_tree
	machine_boot_until_cut -e "UUID=$ARRAY_UUID" <<-'END'
		export DM_DISABLE_UDEV=1
		copy_root() { dd if=/out/root.img of=$1 bs=4M conv=sparse oflag=direct status=none; }
		mirror() {
			mdkeep create root --level 1 --uuid $UUID --assume-clean --yes "${DISKS[@]:$1:2}"
			copy_root /dev/md127
		}
		lvm_on_raid6() {
			mdkeep create root --level 6 --chunk 64K --uuid $UUID --assume-clean --yes "${DISKS[@]:$1:4}"
			vgcreate -q --devices /dev/md127 system /dev/md127
			lvcreate -q --devices /dev/md127 -y -Zn -n root -L 400M system
			copy_root /dev/mapper/system-root
			vgchange -q --devices /dev/md127 -an system
			rm -rf /dev/system
		}
		is_under_way() { (($(md_get md127 reshape_position) > 40000)); }
		grow_a_little() {
			sync_speed 4000
			mdkeep grow md127 --level $1 --add "${DISKS[$2]}" --yes
			wait_until -t 90 is_under_way
		}
		mirror 0
		mdkeep stop root
		lvm_on_raid6 5
		mdkeep stop root
		mirror 2
		grow_a_little 5 4
		mdkeep stop root
		rm -rf /var/lib/mdkeep/*
		lvm_on_raid6 9
		grow_a_little 6 13
		power_cut
	END
	rm "$MACHINE_OUT/root.img"
	mv "$MACHINE" "$BATS_FILE_TMPDIR/disks"
}

make_checked_disks() {
	machine_create --disks 2x440M --timeout 600
	pack_tree
	machine_boot -e "UUID=$ARRAY_UUID" <<-'END'
		mdkeep create root --level 1 --checksums --uuid $UUID --assume-clean --wait --yes "${DISKS[@]}"
		dd if=/out/root.img of=/dev/md127 bs=4M conv=sparse oflag=direct status=none
		mdkeep stop root
	END
	rm "$MACHINE_OUT/root.img"
	mv "$MACHINE" "$BATS_FILE_TMPDIR/checked"
}

# machine_with mirror|lvm|mirror-growing|lvm-growing|checked [ABSENT]: without its last ABSENT disks.
machine_with() {
	local -A layouts=([mirror]='0 2 420M' [mirror-growing]='2 3 420M' [lvm]='5 4 224M' [lvm-growing]='9 5 224M'
		[checked]='0 2 440M')
	local first count size i disks=$BATS_FILE_TMPDIR/disks make=make_disks
	[[ $1 != checked ]] || disks=$BATS_FILE_TMPDIR/checked make=make_checked_disks
	read -r first count size <<<"${layouts[$1]}"
	count=$((count - ${2:-0}))
	[[ -d $disks ]] || $make
	machine_create --disks "${count}x$size" --timeout 600
	for ((i = 0; i < count; i++)); do
		cp "$disks/disk$((first + i)).raw" "$MACHINE/disk$i.raw"
	done
	WORDS=''
	[[ $1 != lvm* ]] || WORDS=rd.lvm.vg=system
}

boot() {
	debian_boot "$BATS_FILE_TMPDIR/$1" "$WORDS ${2:-}"
}

assert_left_clean() {
	local disk
	for disk; do
		assert_equal "$(superblock "$MACHINE/$disk.raw" resync_offset)" 18446744073709551615
	done
}

boots_whole() {
	machine_with "$2"
	boot "$1" <<-'END'
		assert_equal "$(findmnt -no OPTIONS / | cut -c1-2)" rw
		assert_contains md127 "$(lsblk -snro KNAME "$(findmnt -no SOURCE /)")"
		assert_equal "$(readlink /dev/md/root)" ../md127
		mdkeep status root --check
		assert_equal "$(systemctl --failed --no-legend)" ''
		refute_contains "of RAID array" "$(dmesg)"
		dd if=/dev/urandom of=/var/tmp/unsynced bs=1M count=4 status=none
	END
	assert_left_clean disk0 disk1
}

boots_without_a_disk() {
	machine_with "$2" 1
	boot "$1" <<-'END'
		assert_md md127 degraded 1
		wait_until -t 60 file_contains /run/alerts "DegradedArray /dev/md"
	END
	assert_contains "mdkeep: waited 20 s for absent disks" "$(<"$CONSOLE")"
}

# boots_with_checksums TOOL ABSENT
boots_with_checksums() {
	machine_with checked "$2"
	echo "$2" >"$MACHINE_OUT/absent"
	boot "$1" mdkeep.wait=$(($2 ? 2 : 20)) <<-'END'
		assert_equal "$(findmnt -no SOURCE /)" /dev/md127
		assert_md md127 degraded "$(</out/absent)"
		assert_contains '"checksums": "bitmap"' "$(mdkeep status root --json)"
		assert_equal "$(systemctl --failed --no-legend)" ''
		refute_contains 'hecksum failed' "$(dmesg)"
	END
}

boots_in_mid_reshape() {
	machine_with "$2-growing"
	boot "$1" <<-'END'
		assert_matches '^[0-9]+$' "$(md_get md127 reshape_position)"
		sync_speed fast
		wait_until -t 240 md_is md127 reshape_position none
		wait_idle md127
		assert_md md127 degraded 0
		echo 3 >/proc/sys/vm/drop_caches
		assert_equal "$(dpkg --verify | grep -v -e ^missing -e ' c /etc/')" ''
	END
}

image_is_lean() {
	local plain=$BATS_FILE_TMPDIR/plain-$1 ours=$BATS_FILE_TMPDIR/$1 growth added library
	growth=$(($(stat -c %s "$ours") - $(stat -c %s "$plain")))
	added=$(comm -13 <(zstd -dc "$plain" | cpio --quiet -t | sort) <(zstd -dc "$ours" | cpio --quiet -t | sort))
	echo "# $1: the image grows by $growth bytes" >&3
	((growth < 3000000))
	assert_contains sbin/mdkeep "$added"
	for library in blkid inih smartcols; do
		assert_contains "lib$library.so.1" "$(zstd -dc "$ours" | cpio --quiet -t)"
	done
	refute grep -E 'lib(curl|ssl|crypto|gnutls|nghttp|nss3|mbed)[^/]*\.so' <<<"$added"
	refute grep -E 'lib(curl|ssl|gnutls|nghttp)' <(zstd -dc "$ours" | cpio --quiet -t)
}

@test "initramfs-tools: the image is lean" { image_is_lean initramfs-tools; }
@test "dracut: the image is lean" { image_is_lean dracut; }
@test "initramfs-tools: lvm, a disk missing" { boots_without_a_disk initramfs-tools lvm; }
@test "dracut: lvm, a disk missing" { boots_without_a_disk dracut lvm; }
@test "initramfs-tools: lvm, whole" { boots_whole initramfs-tools lvm; }
@test "dracut: lvm, whole" { boots_whole dracut lvm; }
@test "initramfs-tools: mirror, a disk missing" { boots_without_a_disk initramfs-tools mirror; }
@test "dracut: mirror, a disk missing" { boots_without_a_disk dracut mirror; }
@test "initramfs-tools: mirror, whole" { boots_whole initramfs-tools mirror; }
@test "dracut: mirror, whole" { boots_whole dracut mirror; }
@test "initramfs-tools: checksums, whole" { boots_with_checksums initramfs-tools 0; }
@test "dracut: checksums, whole" { boots_with_checksums dracut 0; }
@test "initramfs-tools: checksums, a disk missing" { boots_with_checksums initramfs-tools 1; }
@test "dracut: checksums, a disk missing" { boots_with_checksums dracut 1; }
@test "initramfs-tools: lvm, in mid-reshape" { boots_in_mid_reshape initramfs-tools lvm; }
@test "dracut: lvm, in mid-reshape" { boots_in_mid_reshape dracut lvm; }
@test "initramfs-tools: mirror, in mid-reshape" { boots_in_mid_reshape initramfs-tools mirror; }
@test "dracut: mirror, in mid-reshape" { boots_in_mid_reshape dracut mirror; }

@test "config check reads the image's copy of mdadm.conf" {
	cp -a "$ROOT" "$BATS_TEST_TMPDIR/root"
	local ROOT=$BATS_TEST_TMPDIR/root tool
	for tool in dracut initramfs-tools; do
		[[ $tool == dracut ]] || rm "$ROOT/usr/bin/lsinitrd"
		cp "$BATS_FILE_TMPDIR/$tool" "$ROOT/boot/initrd.img-$(uname -r)"
		touch -d yesterday "$ROOT"/boot/initrd.img-*
		echo "ARRAY /dev/md/root UUID=$ARRAY_UUID" >"$ROOT/etc/mdadm/mdadm.conf"
		run -4 in_root mdkeep config check
		refute_contains "initramfs"
		echo "ARRAY /dev/md0 UUID=$ARRAY_UUID" >"$ROOT/etc/mdadm/mdadm.conf"
		run -4 in_root mdkeep config check
		assert_contains "is out of date: it has another name for /dev/md0"
	done
}

@test "a refusal at boot prints its cause and the command to type" {
	machine_with lvm 1
	superblock "$MACHINE/disk0.raw" resync_offset=0
	superblock "$MACHINE/disk1.raw" resync_offset=0
	superblock "$MACHINE/disk2.raw" resync_offset=0
	run boot initramfs-tools mdkeep.wait=1 <<<true
	assert_status 125
	output=$(<"$MACHINE_OUT/.vm/console")
	assert_contains "it was not stopped cleanly and lacks a member"
	assert_contains "mdkeep assemble $ARRAY_UUID --force"
}
