# Debian with its root on a mirror, the package installed, and nothing configured.
# shellcheck disable=SC2016
load ../lib
load ../../debian/lib

DEBIAN_PACKAGES+=,exim4-daemon-light,libcurl4,ca-certificates,netbase,iproute2

setup_file() {
	build_packages
	debian_tree
	sed -i /MAILADDR/d "$ROOT/etc/mdadm/mdadm.conf"
	cp "$DEBS"/mdkeep_*.deb "$ROOT/var/tmp/"
	in_root sh -c 'dpkg -i /var/tmp/*.deb && rm /var/tmp/*.deb'
	# As after `make install`, only udev's rule can start the monitor.
	in_root systemctl --quiet disable mdkeep-monitor
	cp "$(command -v receiver)" "$ROOT/usr/local/bin/"
	boot_image initramfs-tools initrd
	export ROOT RELEASE
}

setup() {
	machine_create --disks 2x420M --timeout 600
	pack_tree
	machine_boot -e "UUID=$ARRAY_UUID" <<-'END'
		mdkeep create root --level 1 --uuid $UUID --assume-clean --yes "${DISKS[@]}"
		dd if=/out/root.img of=/dev/md127 bs=4M conv=sparse oflag=direct status=none
		mdkeep stop root
	END
}

@test "root gets mail when a disk fails" {
	debian_boot "$BATS_FILE_TMPDIR/initrd" '' <<-'END'
		wait_until -t 60 systemctl --quiet is-active mdkeep-monitor
		assert_equal "$(stat -c %a /etc/mdkeep/mdkeep.conf)" 600
		echo faulty >/sys/block/md127/md/dev-vdb/state
		wait_until -t 60 grep -rqs 'Subject: Fail event' /var/mail
		assert_contains 'To: root' "$(cat /var/mail/*)"
		assert_contains DISK1 "$(cat /var/mail/*)"
	END
}

# With its root gone the guest cannot even shut down, so the receiver writes to /out, and the host ends the boot.
@test "a webhook hears of the loss of both disks" {
	debian_boot "$BATS_FILE_TMPDIR/initrd" '' 3>&- <<-'END' &
		ip link set lo up
		mkdir /out/hook
		cp /usr/local/bin/receiver /run/
		mount -o remount,exec /run
		/run/receiver /out/hook 8080 &
		printf '[alert ops]\ntype = webhook\nurl = http://localhost:8080/raid\n' >>/etc/mdkeep/mdkeep.conf
		systemctl restart mdkeep-monitor
		pause 10
		sync
		echo 3 >/proc/sys/vm/drop_caches
		for disk in /sys/bus/virtio/drivers/virtio_blk/virtio*; do echo "${disk##*/}" >"${disk%/*}/unbind"; done
		pause 200
	END
	local boot=$!
	run wait_until -t 240 grep -qs '"event":"ArrayFailed"' "$MACHINE_OUT/hook/bodies"
	kill "$boot"
	assert_success
}
