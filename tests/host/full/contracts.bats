# The real programs that other suites stand in for.
# shellcheck disable=SC2016
load ../lib
load ../monitor/lib

@test "smartctl's reports of a SCSI and an NVMe disk are understood" {
	local tools
	unpacked tools smartmontools
	machine_create --disks 1x8M
	machine_boot -e "TOOLS=$tools" <<-'END'
		PATH=$TOOLS/usr/sbin:$PATH
		modprobe -a scsi_debug sd_mod nvme_loop
		target=/sys/kernel/config/nvmet
		mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
		mkdir $target/subsystems/disk $target/subsystems/disk/namespaces/1 $target/ports/1
		echo 1 >$target/subsystems/disk/attr_allow_any_host
		echo -n "${DISKS[0]}" >$target/subsystems/disk/namespaces/1/device_path
		echo 1 >$target/subsystems/disk/namespaces/1/enable
		echo loop >$target/ports/1/addr_trtype
		ln -s $target/subsystems/disk $target/ports/1/subsystems/
		echo transport=loop,nqn=disk >/dev/nvme-fabrics
		wait_until test -b /dev/sda -a -b /dev/nvme0n1
		mdkeep disks --json >/out/disks
	END
	output=$(<"$MACHINE_OUT/disks")
	assert_json '.disks[] | select(.device == "/dev/sda") | [.smart, .celsius]' '["ok",38]'
	assert_json '.disks[] | select(.device == "/dev/nvme0n1") | .smart' ok
	assert_json '.disks[] | select(.device == "/dev/vda") | .smart' null
}

@test "systemd's watchdog leaves an idle monitor alone, and replaces one that hangs" {
	machine_create --disks 2x8M
	machine_boot --init systemd <<-'END'
		use monitor
		webhook_settings
		mdadm_create /dev/md0 1 2
		sed 's/^WatchdogSec=.*/WatchdogSec=8s/' "$REPO/systemd/mdkeep-monitor.service" >/etc/systemd/system/mdkeep-monitor.service
		systemctl daemon-reload
		systemctl start mdkeep-monitor
		pause 12
		assert_equal "$(systemctl show --value -p NRestarts mdkeep-monitor)" 0
		systemctl kill --kill-whom main --signal STOP mdkeep-monitor
		fail_disk md0 1
		wait_until -t 90 received '"event":"Fail"'
		assert_equal "$(systemctl show --value -p NRestarts mdkeep-monitor)" 1
	END
}

@test "inside its unit, the monitor reads the kernel's log and follows a mapping to free space" {
	machine_create --disks 5x16M
	machine_boot --init systemd <<-'END'
		use monitor
		use scrub
		webhook_settings
		sed -i 's/^every = never/window = always/' /etc/mdkeep/mdkeep.conf
		small_array 1 2
		dmsetup create --noudevsync volume --table '0 8192 linear /dev/md0 0'
		dmsetup mknodes
		with_file /dev/mapper/volume
		spoil "${DISKS[1]}" 4000
		faulty_disk bad "${DISKS[2]}"
		mdadm -q --create /dev/md1 --run -l 5 -n 3 --assume-clean --data-offset 1M --size 4M "$bad" "${DISKS[@]:3:2}"
		set_faults "$bad" read:4096+16
		cp "$REPO/systemd/mdkeep-monitor.service" /etc/systemd/system/
		systemctl daemon-reload
		systemctl start mdkeep-monitor
		wait_until -t 60 received 'even after md rewrote'
		wait_until -t 60 eval '[[ $(mdkeep scrub status md0) == *"free space or swap"* ]]'
	END
}

@test "under systemd a shared array's heartbeat is a unit, which is restarted, and ends with the array" {
	machine_create
	machine_boot --init systemd <<-'END'
		use sharing
		cp "$REPO/systemd/mdkeep-heartbeat@.service" /etc/systemd/system/
		systemctl daemon-reload
		new_array data 1 2 --shared
		uuid=$(uuid_of data)
		unit=mdkeep-heartbeat@${uuid//:/}.service first=$(heartbeat_of "$uuid")
		assert_equal "$(systemctl show --value -p MainPID "$unit")" "$first"
		kill -KILL "$first"
		wait_until refute file_contains "/run/mdkeep/lease/$uuid" ":$first,"
		mdkeep status data --check
		mdkeep stop data
		wait_until refute systemctl --quiet is-active "$unit"
		assert_contains 'no host runs it' "$(mdkeep status data)"
	END
}
