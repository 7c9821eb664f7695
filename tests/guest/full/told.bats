# Somebody is told with nothing configured, and when the disks beneath the monitor are gone.
load ../lib
use native
use monitor
use scrub

# The guest's changes to the host's files are thrown away.
setup() {
	standard_setup
	rm -rf /run/motd.d /usr/{sbin,lib}/sendmail
}

teardown() {
	rm -f /usr/sbin/sendmail
	standard_teardown
}

@test "with no destination, root gets mail" {
	printf '#!/bin/sh\n{ echo "$@"; cat; } >>%s/mail\n' "$PWD" >/usr/sbin/sendmail
	chmod +x /usr/sbin/sendmail
	mdadm_create /dev/md0 1 2
	start_monitor
	fail_disk md0 1
	wait_until file_contains mail 'Subject: Fail event on /dev/md0'
	assert_contains 'To: root' "$(<mail)"
}

@test "with no mailer either, users are told, and it shows at login until it is fixed" {
	mkdir bin
	printf '#!/bin/sh\ncat >>%s/wall\n' "$PWD" >bin/wall
	chmod +x bin/wall
	mdadm_create /dev/md0 1 2
	PATH=$PWD/bin:$PATH start_monitor
	fail_disk md0 1
	wait_until file_contains wall DISK1
	wait_until file_contains /run/motd.d/mdkeep DISK1
	assert_equal "$(stat -c %a /run/motd.d/mdkeep)" 644
	sync_speed fast
	mdkeep replace md0 DISK1 "${DISKS[2]}" --wait
	wait_until test ! -e /run/motd.d/mdkeep
}

@test "the webhook hears of the loss of the array that holds libcurl and the token" {
	local library
	library=$(realpath /usr/lib/*/libcurl.so.4)
	new_array md0 1 2
	mkfs.ext4 -q /dev/md0
	mkdir mnt
	mount /dev/md0 mnt
	cp "$library" mnt/libcurl
	echo TOKEN >mnt/token
	mount --bind mnt/libcurl "$library"
	webhook_settings "token_file = $PWD/mnt/token"
	start_monitor
	is_locked() { [[ $(grep VmLck "/proc/$MONITOR_PID/status") != *' 0 kB' ]]; }
	wait_until is_locked
	sync
	echo 3 >/proc/sys/vm/drop_caches
	unplug 0
	unplug 1
	await Fail
	assert_contains 'Bearer TOKEN' "$(<"$RECEIVER_DIR/requests")"
	stop_monitor
	umount "$library"
}

@test "damage to parity is alerted while the check still runs" {
	small_array 5 3 --size 30M
	spoil "${DISKS[0]}" 8
	sync_speed 500
	webhook_settings '[scrub]' 'every = monthly' 'window = always'
	start_monitor
	await ScrubMismatch
	assert_md md0 sync_action check
}
