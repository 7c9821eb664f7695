# Programs that call mdadm, unmodified from Debian, with ours in its place. Some depend on the mdadm package, so
# they are unpacked and never installed.
# shellcheck disable=SC2016
load ../lib
load ../../vm/cache

die() {
	fail "$@"
}

setup_file() {
	CALLERS=$(packed_with_dependencies udisks2 libblockdev-mdraid2 resource-agents)
	export CALLERS
	make -s -C "$REPO" mdadm-names PREFIX=/usr DESTDIR="$BATS_FILE_TMPDIR/names" >/dev/null
}

# A machine whose scripts can run `source /out/callers.bash`, after which the only mdadm is ours.
callers_machine() {
	machine_create --udev yes --timeout 300 "$@"
	tar -cf "$MACHINE_OUT/names.tar" -C "$BATS_FILE_TMPDIR/names" sbin lib/udev
	cat >"$MACHINE_OUT/callers.bash" <<-END
		tar -xf $CALLERS -C / --keep-directory-symlink
		rm -f /sbin/mdadm
		tar -xf /out/names.tar -C / --keep-directory-symlink
		udevadm control --reload
		PATH=/usr/sbin:/usr/bin:/job/bin
		hash -r
		# The agent takes this name of the harness for the program to run.
		unset MDADM
		assert_contains mdkeep "\$(mdadm --version 2>&1)"
	END
}

@test "grub-probe names an array, and udisks creates, stops, starts, adds, removes and deletes one" {
	callers_machine --disks 4x32M
	machine_boot <<-'END'
		source /out/callers.bash
		for version in 0.90 1.2; do
			mdadm -C /dev/md0 -q -R -l1 -n2 -e $version --assume-clean /dev/vda /dev/vdb
			uuid=$(cat /sys/block/md0/md/uuid)
			[[ $version == 1.2 ]] || uuid=$(blkid -p -o value -s UUID /dev/vda)
			partition /dev/md0 +
			mkfs.ext4 -q /dev/md0p1
			mount /dev/md0p1 /mnt
			assert_equal "$(grub-probe --target=drive /mnt)" "(mduuid/${uuid//-/},1)"
			assert_equal "$(grub-probe --target=fs /mnt)" ext2
			assert_matches 'diskfilter.mdraid(09|1x)' "$(grub-probe --target=abstraction /mnt)"
			umount /mnt
			mdadm -q -S /dev/md0
			blank /dev/vda /dev/vdb
		done

		udevadm trigger --subsystem-match=block --settle
		mkdir -p /run/dbus
		dbus-daemon --system --fork --nosyslog
		/usr/libexec/udisks2/udisksd --no-debug &>/out/udisksd.log &
		name=org.freedesktop.UDisks2 root=/org/freedesktop/UDisks2 disk=/org/freedesktop/UDisks2/block_devices
		is_up() { busctl --auto-start=no status $name &>/dev/null; }
		wait_until -t 90 is_up
		raid() { busctl --timeout=90 call $name "$array" $name.MDRaid "$@"; }
		shows() { [[ $(busctl get-property $name "$array" $name.MDRaid "$1") == $2 ]]; }

		array=$(busctl --timeout=90 call $name $root/Manager $name.Manager MDRaidCreate 'aossta{sv}' \
			3 $disk/vda $disk/vdb $disk/vdc raid5 data 65536 0 | cut -d'"' -f2)
		sync_speed fast
		wait_idle /dev/md/data
		fill /dev/md/data 1 4M
		wait_until shows Level 's "raid5"'
		wait_until shows Name 's "guest:data"'
		wait_until shows NumDevices 'u 3'

		raid Stop 'a{sv}' 0
		refute grep -q '^md' /proc/mdstat
		wait_until shows Running 'b false'
		raid Start 'a{sv}' 0
		wait_until shows Running 'b true'
		verify /dev/md/data 1 4M

		raid AddDevice 'oa{sv}' $disk/vdd 0
		wait_until shows ActiveDevices '*vdd*'
		raid RemoveDevice 'oa{sv}' $disk/vda 1 wipe b true
		wait_until md_is /dev/md/data dev-vdd/state in_sync
		refute mdadm --examine /dev/vda
		verify /dev/md/data 1 4M
		mdkeep status data --check

		raid Delete 'a{sv}' 0
		refute grep -q '^md' /proc/mdstat
	END
}

# on_node NAME boot|boot_until_cut: the script runs on that node, and has `agent ACTION`.
on_node() {
	local script
	script=$(cat)
	MACHINE=${NODES[$1]} "machine_$2" -e "NODE=$1" <<-END
		hostname \$NODE
		echo 'AUTO -all' >/etc/mdadm/mdadm.conf
		echo 'ARRAY /dev/md0 UUID=$SHARED_UUID' >/etc/mdadm/shared.conf
		source /out/callers.bash
		udevadm trigger --action=add --subsystem-match=block --settle
		export OCF_ROOT=/usr/lib/ocf OCF_RESOURCE_INSTANCE=shared OCF_RESKEY_raiddev=/dev/md0 \
			OCF_RESKEY_raidconf=/etc/mdadm/shared.conf OCF_RESKEY_force_stop=false
		agent() { /usr/lib/ocf/resource.d/heartbeat/Raid1 "\$1"; }
		is_stopped() { agent monitor || ((\$? == 7)) && refute grep -q '^md' /proc/mdstat; }
		is_stopped
		$script
	END
}

@test "the Raid1 agent hands an array on shared disks to another node and back" {
	local disk
	declare -A NODES
	SHARED_UUID=5ba2ed00:11111111:22222222:33333333
	for disk in left right; do
		callers_machine --disks 2x32M
		NODES[$disk]=$MACHINE
	done
	for disk in disk0.raw disk1.raw; do
		truncate -s 32M "${NODES[left]}/$disk"
		ln -s "${NODES[left]}/$disk" "${NODES[right]}/$disk"
	done
	on_node left boot <<-END
		mdadm -C /dev/md0 -q -R -l1 -n2 -b internal --assume-clean -u $SHARED_UUID /dev/vda /dev/vdb
		agent stop
		agent start
		fill /dev/md0 1 4M
		agent stop
		is_stopped
	END
	# It loses a leg, takes it back, and is then fenced.
	on_node right boot_until_cut <<-'END'
		agent start
		verify /dev/md0 1 4M
		mdadm /dev/md0 --fail /dev/vdb
		fill /dev/md0 2 4M 8M
		OCF_CHECK_LEVEL=10 OCF_RESKEY_CRM_meta_interval=10000 agent monitor
		wait_until md_is md0 degraded 0
		fill /dev/md0 3 4M 16M
		power_cut
	END
	on_node left boot <<-'END'
		OCF_RESKEY_udev=false agent start
		agent monitor
		assert_md md0 degraded 0
		verify /dev/md0 1 4M
		verify /dev/md0 2 4M 8M
		verify /dev/md0 3 4M 16M
		agent stop
		is_stopped
	END
}
