# Each of the doctor's findings is raised, and then cleared, by its own remedy where it prints one.
# vm: udev=yes
load ../lib
use native
use monitor
use smartctl
use doctor

TIMEOUT_RULES=/etc/udev/rules.d/66-mdkeep-timeouts.rules

teardown() {
	rm -rf "$TIMEOUT_RULES" /etc/sysctl.d/50-raid.conf "${LEFTOVERS[@]}"
	standard_teardown
	[[ ! -d /sys/module/scsi_debug ]] || wait_until rmmod scsi_debug
}

# make_temporarily PATH COMMAND...: runs the command unless the path exists, and removes the path after the test.
make_temporarily() {
	[[ ! -e $1 ]] || return 0
	LEFTOVERS+=("$1")
	"${@:2}"
}

@test "degraded, fault and array-down" {
	new_array data 1 2 --save
	drop md127 "${DISKS[1]}"
	raised degraded 'No redundancy'
	assert_contains '"severity": "critical"'
	refute_contains stale-signature "$CODES"
	follow_remedy "${DISKS[2]} --wait"
	cleared degraded
	md_set md127 "dev-${DISKS[0]##*/}/errors" 3
	raised fault DISK0
	mdadm --stop /dev/md/data
	raised array-down inactive
	mdkeep assemble data
	md_set md127 "dev-${DISKS[0]##*/}/errors" 0
	cleared array-down
	refute_contains fault "$CODES"
}

@test "alert routes: none, no mailer, and one that takes nothing" {
	new_array data 1 2 --save
	raised no-alert-route 'only on terminals'
	if [[ ! -x /usr/sbin/sendmail && ! -x /usr/lib/sendmail ]]; then
		echo 'MAILADDR root' >>/etc/mdadm/mdadm.conf
		raised no-alert-route 'no sendmail'
		sed -i /MAILADDR/d /etc/mdadm/mdadm.conf
	fi
	webhook_settings
	cleared no-alert-route
	echo 500 >"$RECEIVER_DIR/reply"
	start_monitor
	fail_disk md127 1
	wait_until file_contains /run/mdkeep/monitor.json 500
	raised alerts-undelivered ops
	rm "$RECEIVER_DIR/reply"
	wait_until cleared alerts-undelivered
}

@test "monitor-not-running: --fix enables the service" {
	new_array data 1 2
	make_temporarily /run/systemd/system mkdir -p /run/systemd/system
	stand_in systemctl 'echo "$*" >asked; mdkeep monitor >/dev/null 2>&1 3>&- &
		until [ -e /run/mdkeep/monitor.json ]; do sleep 0.1; done'
	raised monitor-not-running
	cleared monitor-not-running --fix
	file_is asked 'enable --now mdkeep-monitor'
}

@test "scrub-overdue" {
	new_array data 1 2
	cleared scrub-overdue
	mdkeep stop data
	superblock "${DISKS[0]}" ctime+=-8000000
	superblock "${DISKS[1]}" ctime+=-8000000
	mdkeep assemble data
	raised scrub-overdue 'no full scrub'
	follow_remedy
	wait_idle md127
	mdkeep scrub start data --wait
	cleared scrub-overdue
}

@test "config and stale-boot-image: --fix fixes the second that the first brings about" {
	local image
	image=/boot/initrd.img-$(uname -r)
	new_array old 1 2 --save
	make_temporarily "$image" install -D /etc/mdadm/mdadm.conf "$image"
	make_temporarily /usr/sbin/update-initramfs touch /usr/sbin/update-initramfs
	stand_in update-initramfs "cp /etc/mdadm/mdadm.conf $image"
	# shellcheck disable=SC2016
	stand_in unmkinitramfs 'install -D "$1" "$2/etc/mdadm/mdadm.conf"'
	stand_in lsinitrd "cat $image"
	cleared stale-boot-image
	mdkeep create new --level 0 "${DISKS[@]:2:2}"
	sed -i /new/d /etc/mdadm/mdadm.conf
	raised config 'not in mdadm.conf'
	cleared config --fix
	assert_json '.fixed[].code' $'config\nstale-boot-image'
	refute_contains stale-boot-image "$CODES"
	file_contains "$image" /dev/md/new
}

@test "timeout-mismatch: the fix holds for disks and partitions that are found again" {
	local disk ata='"model_name":"X","device":{"protocol":"ATA"}'
	modprobe sd_mod
	modprobe scsi_debug dev_size_mb=32 add_host=2 per_host_store=1
	wait_until test -b /dev/sda -a -b /dev/sdb
	partition /dev/sdb +
	mdkeep create data --level 1 /dev/sda /dev/sdb1 --assume-clean --yes
	smart_says sda "{$ata,\"ata_sct_erc\":{\"read\":{\"enabled\":true,\"deciseconds\":70}}}"
	smart_says sdb '{"scsi_model_name":"X","device":{"protocol":"SCSI"}}'
	cleared timeout-mismatch
	smart_says sdb "{$ata,\"ata_sct_erc\":{\"read\":{\"enabled\":false}}}"
	raised timeout-mismatch /dev/sdb
	cleared timeout-mismatch --fix
	file_is /sys/block/sdb/device/timeout 180

	echo 30 >/sys/block/sdb/device/timeout
	udevadm control --reload
	udevadm trigger --action=add --settle /dev/sda /dev/sdb1
	for disk in sda sdb; do
		file_is "/sys/block/$disk/device/timeout" 180
	done
}

@test "timeout-mismatch: also of a disk under a mapping" {
	modprobe sd_mod
	modprobe scsi_debug dev_size_mb=32
	wait_until test -b /dev/sda
	settle
	faulty_disk mapped /dev/sda
	mdkeep create data --level 1 "$mapped" "${DISKS[0]}" --assume-clean --yes
	smart_says sda '{"model_name":"X","device":{"protocol":"ATA"},"ata_sct_erc":{"read":{"enabled":false}}}'
	raised timeout-mismatch /dev/sda
	cleared timeout-mismatch --fix
	echo 30 >/sys/block/sda/device/timeout
	udevadm control --reload
	udevadm trigger --action=add --settle /dev/sda
	file_is /sys/block/sda/device/timeout 180
}

@test "stale-signature: on a member, on a former member, and of an array that is gone" {
	mkfs.ext4 -q "${DISKS[3]}"
	new_array data 1 2 --spare "${DISKS[2]}"
	dd if="${DISKS[3]}" of="${DISKS[0]}" bs=4k count=1 oflag=direct status=none
	fill /dev/md/data 1 1M
	raised stale-signature ext4
	HOME=$PWD follow_remedy
	cleared stale-signature
	verify /dev/md/data 1 1M

	mdkeep remove data "${DISKS[2]}" --yes
	raised stale-signature 'no longer a member'
	mdkeep stop data
	mdkeep wipe "${DISKS[@]:0:2}" --yes
	raised stale-signature 'too few members'
	mdkeep wipe "${DISKS[2]}" --yes
	cleared stale-signature
}

@test "an array's own contents are no stale signature" {
	new_array data 1 2 --metadata 1.0
	partition /dev/md127 +
	mkfs.ext4 -q /dev/md127p1
	cleared stale-signature
}

@test "bad-blocks" {
	new_array data 1 2
	md_set md127 "dev-${DISKS[0]##*/}/bad_blocks" '8192 8'
	raised bad-blocks DISK0
	run -4 follow_remedy
	assert_contains 'has a good copy'
	mdkeep replace data DISK0 "${DISKS[2]}" --wait
	cleared bad-blocks
}

@test "no-bitmap" {
	local one two
	loop_disk one 200G
	loop_disk two 200G
	mdkeep create data --level 1 "$one" "$two" --bitmap none --assume-clean
	raised no-bitmap
	cleared no-bitmap --fix
	assert_md md127 consistency_policy bitmap
}

@test "write-hole: advice alone is no problem" {
	new_array data 5 3 --consistency bitmap
	webhook_settings
	start_monitor
	run -0 mdkeep doctor
	assert_contains 'advice: write-hole'
	raised write-hole
	follow_remedy
	cleared write-hole
}

@test "same-disk" {
	partition "${DISKS[0]}" 12M 12M
	mdkeep create data --level 1 "${DISKS[0]}"{1,2} --assume-clean --same-disk --yes
	raised same-disk
	follow_remedy "${DISKS[1]} --wait"
	cleared same-disk
}

@test "misaligned" {
	sfdisk --quiet --lock "${DISKS[0]}" <<<$'label: dos\nstart=63, size=40000'
	settle
	mdkeep create data --level 1 "${DISKS[0]}1" "${DISKS[1]}" --assume-clean --yes
	raised misaligned "${DISKS[0]}1"
	follow_remedy "${DISKS[2]} --wait"
	cleared misaligned
}

@test "spare-too-small: for another array of its spare group" {
	local small
	loop_disk small 20M
	new_array large 1 2 --save
	mdkeep create little --level 1 "${DISKS[@]:2:2}" --size 8M --spare "$small" --assume-clean --save --yes
	cleared spare-too-small
	sed -i '/^ARRAY/s/$/ spare-group=all/' /etc/mdadm/mdadm.conf
	raised spare-too-small 'too small for large'
	follow_remedy "${DISKS[4]}"
	cleared spare-too-small
}

@test "sync-limit: the system's is lifted for good, and a freeze is left to the admin" {
	new_array data 1 2
	mkdir -p /etc/sysctl.d
	printf '%s\n' 'vm.swappiness = 1' 'dev.raid.speed_limit_max = 5000' >/etc/sysctl.d/50-raid.conf
	sync_speed 5000
	md_set md127 sync_max 2048
	raised sync-limit 'first 1 MiB'
	cleared sync-limit --fix
	file_is /proc/sys/dev/raid/speed_limit_max 200000
	file_is /etc/sysctl.d/50-raid.conf $'vm.swappiness = 1\n# dev.raid.speed_limit_max = 5000'
	assert_md md127 sync_max max

	md_set md127 sync_action frozen
	examine_machine --fix
	raised sync-limit frozen
	follow_remedy
	cleared sync-limit
}
