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
	echo "PROGRAM /usr/local/sbin/alert" >>"$ROOT/etc/mdadm/mdadm.conf"
	for tool in initramfs-tools dracut; do boot_image $tool $tool; done
	export ROOT RELEASE
}

# machine_with mirror|lvm: a copy of a machine whose root is on RAID1, or on LVM over RAID6 with one disk to spare.
machine_with() {
	local model=$BATS_FILE_TMPDIR/$1
	DISKS_SPEC=2x420M WORDS=''
	[[ $1 == mirror ]] || DISKS_SPEC=5x224M WORDS=rd.lvm.vg=system
	machine_create --disks $DISKS_SPEC --timeout 600
	if [[ ! -d $model ]]; then
		pack_tree
		machine_boot -e "LAYOUT=$1" -e "UUID=$ARRAY_UUID" <<-'END'
			if [[ $LAYOUT == mirror ]]; then
				mdkeep create root --level 1 --uuid $UUID --assume-clean --yes "${DISKS[@]}"
				target=/dev/md/root
			else
				mdkeep create root --level 6 --chunk 64K --uuid $UUID --assume-clean --yes "${DISKS[@]:0:4}"
				export DM_DISABLE_UDEV=1
				vgcreate -q system /dev/md127
				lvcreate -q -y -Zn -n root -L 400M system
				target=/dev/mapper/system-root
			fi
			dd if=/out/root.img of=$target bs=1M conv=sparse oflag=direct status=none
			[[ $LAYOUT == mirror ]] || vgchange -q -an
			mdkeep stop root
		END
		rm "$MACHINE_OUT/root.img"
		cp -a "$MACHINE" "$model"
	fi
	cp "$model"/disk* "$MACHINE/"
}

boot() {
	debian_boot "$BATS_FILE_TMPDIR/$1" "$WORDS ${2:-}" "${@:3}"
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
	machine_with "$2"
	local left=1x420M
	[[ $2 == mirror ]] || left=3x224M
	boot "$1" '' --disks $left <<-'END'
		assert_md md127 degraded 1
		wait_until -t 60 file_contains /run/alerts "DegradedArray /dev/md"
	END
	assert_contains "mdkeep: waited 20 s for absent disks" "$(<"$CONSOLE")"
}

# The mirror becomes a RAID5 of three; the RAID6 gets a fifth disk.
boots_in_mid_reshape() {
	machine_with "$2"
	local disks=5x224M
	[[ $2 == lvm ]] || disks=3x420M
	machine_boot_until_cut --disks $disks -e "LAYOUT=$2" <<-'END'
		mdkeep assemble root
		sync_speed 4000
		level=6
		[[ $LAYOUT == lvm ]] || level=5
		mdkeep grow md127 --level $level --add "${DISKS[-1]}" --yes
		is_under_way() { (($(md_get md127 reshape_position) > 40000)); }
		wait_until -t 90 is_under_way
		power_cut
	END
	boot "$1" "sysctl.dev.raid.speed_limit_max=1000" --disks $disks <<-'END'
		assert_matches '^[0-9]+$' "$(md_get md127 reshape_position)"
		sync_speed fast
		md_set md127 sync_speed_min 1000000
		md_set md127 sync_speed_max 1000000
		wait_until -t 400 md_is md127 reshape_position none
		wait_idle md127
		assert_md md127 degraded 0
		echo 3 >/proc/sys/vm/drop_caches
		assert_equal "$(dpkg --verify | grep -v -e ^missing -e ' c /etc/')" ''
	END
}

image_is_lean() {
	local plain=$BATS_FILE_TMPDIR/plain-$1 ours=$BATS_FILE_TMPDIR/$1 growth added
	growth=$(($(stat -c %s "$ours") - $(stat -c %s "$plain")))
	added=$(comm -13 <(zstd -dc "$plain" | cpio --quiet -t | sort) <(zstd -dc "$ours" | cpio --quiet -t | sort))
	echo "# $1: the image grows by $growth bytes" >&3
	((growth < 3000000))
	assert_contains sbin/mdkeep "$added"
	refute grep -E 'lib(curl|ssl|crypto|gnutls|nghttp|nss3|mbed)[^/]*\.so' <<<"$added"
	refute grep -E 'lib(curl|ssl|gnutls|nghttp)' <(zstd -dc "$ours" | cpio --quiet -t)
}

@test "initramfs-tools: the image is lean" { image_is_lean initramfs-tools; }
@test "initramfs-tools: mirror, whole" { boots_whole initramfs-tools mirror; }
@test "initramfs-tools: mirror, a disk missing" { boots_without_a_disk initramfs-tools mirror; }
@test "initramfs-tools: mirror, in mid-reshape" { boots_in_mid_reshape initramfs-tools mirror; }
@test "initramfs-tools: lvm, whole" { boots_whole initramfs-tools lvm; }
@test "initramfs-tools: lvm, a disk missing" { boots_without_a_disk initramfs-tools lvm; }
@test "initramfs-tools: lvm, in mid-reshape" { boots_in_mid_reshape initramfs-tools lvm; }
@test "dracut: the image is lean" { image_is_lean dracut; }
@test "dracut: mirror, whole" { boots_whole dracut mirror; }
@test "dracut: mirror, a disk missing" { boots_without_a_disk dracut mirror; }
@test "dracut: mirror, in mid-reshape" { boots_in_mid_reshape dracut mirror; }
@test "dracut: lvm, whole" { boots_whole dracut lvm; }
@test "dracut: lvm, a disk missing" { boots_without_a_disk dracut lvm; }
@test "dracut: lvm, in mid-reshape" { boots_in_mid_reshape dracut lvm; }

@test "a refusal at boot prints its cause and the command to type" {
	machine_with lvm
	superblock "$MACHINE/disk0.raw" resync_offset=0
	superblock "$MACHINE/disk1.raw" resync_offset=0
	superblock "$MACHINE/disk2.raw" resync_offset=0
	run boot initramfs-tools mdkeep.wait=1 --disks 3x224M <<<true
	assert_status 125
	output=$(<"$MACHINE_OUT/.vm/console")
	assert_contains "it was not stopped cleanly and lacks a member"
	assert_contains "mdkeep assemble $ARRAY_UUID --force"
}
