# config save, check and export.
load lib

CONF=/etc/mdadm/mdadm.conf

teardown() {
	rm -f /boot/initrd.img-* /usr/sbin/update-initramfs /etc/udev/rules.d/64-mdkeep-assembly.rules
	standard_teardown
}

uuid_of() {
	json '.arrays[0].uuid' "$(mdkeep status "$1" --json)"
}

@test "a saved array is assembled by mdadm under its name, and a second save changes nothing" {
	use native
	new_array data 1 2 --spare "${DISKS[2]}"
	rm $CONF
	run -4 mdkeep config check --json
	assert_json '.problems[0].code' not-listed
	run -0 mdkeep config save --dry-run
	refute test -e $CONF
	mkdir -p /etc/mdadm
	printf '# mine\r\nMAILADDR root' >$CONF
	chmod 640 $CONF
	run -0 mdkeep config save
	assert_equal "$(<$CONF)" $'# mine\r\nMAILADDR root\n'"ARRAY /dev/md/data metadata=1.2 spares=1 UUID=$(uuid_of data)"
	assert_equal "$(stat -c %a $CONF)" 640
	run -0 mdkeep config save --json
	assert_json .changed false
	run -0 mdkeep config check

	mdkeep stop data
	run -4 mdkeep config check
	assert_contains "$CONF:3: /dev/md/data"
	mdadm --assemble --scan
	[[ -b /dev/md/data ]]
	run -0 mdkeep undo --yes
	assert_equal "$(<$CONF)" $'# mine\r\nMAILADDR root'
}

@test "save fixes a line in the drop-in that has it, and export joins the files" {
	mdadm_create /dev/md3 1 2
	mkdir -p $CONF.d
	echo "HOMEHOST <system>" >$CONF
	echo "ARRAY /dev/md3 level=raid5 devices=/dev/sdx spare-group=g UUID=$(uuid_of md3) # note" >$CONF.d/a.conf
	run -4 mdkeep config check --json
	assert_json '.problems[0].code' will-not-start
	run -0 mdkeep config save md3
	assert_equal "$(<$CONF.d/a.conf)" "ARRAY /dev/md3 spare-group=g UUID=$(uuid_of md3) # note"
	run -0 mdkeep config export
	assert_equal "$output" $'HOMEHOST guest\n'"ARRAY /dev/md3 spare-group=g UUID=$(uuid_of md3)"
}

@test "check names each wrong line, and a file that cannot be read fails it" {
	printf 'MAILADDR root\nARRY /dev/md0\nARRAY /dev/md1 UUID=12\n' >wrong.conf
	run -4 mdkeep config check --mdadm-conf wrong.conf
	assert_contains "wrong.conf:2: 'ARRY' is not a keyword"
	assert_contains "wrong.conf:3: 'UUID=12' is not a UUID"
	run -1 mdkeep config check --mdadm-conf absent.conf
	assert_contains absent.conf
}

@test "create says whether the array will come up at boot" {
	mkdir -p /etc/mdadm /etc/udev/rules.d
	run -0 mdkeep create a --level 0 "${DISKS[@]:0:2}"
	assert_contains "will not come up at boot: no udev rule"
	: >/etc/udev/rules.d/64-mdkeep-assembly.rules
	run -0 mdkeep create d --level 0 "${DISKS[@]:6:2}"
	assert_contains "will come up at boot as /dev/md/d"
	run -0 mdkeep create b --level 0 --no-save "${DISKS[@]:2:2}"
	assert_contains "will come up at boot, but it is not in mdadm.conf"
	echo "AUTO -all" >$CONF
	run -0 mdkeep create c --level 0 "${DISKS[@]:4:2}" --json
	assert_json .boot.starts false
	assert_contains AUTO
}

@test "save offers to rebuild an initramfs that is out of date" {
	local image tool=/usr/sbin/update-initramfs
	image=/boot/initrd.img-$(uname -r)
	mdadm_create /dev/md3 1 2
	mkdir -p /boot
	touch -d yesterday "$image"
	printf '#!/bin/sh\necho "$@" >%s\n' "$image" >$tool
	chmod +x $tool
	run -0 mdkeep config save
	assert_contains "update-initramfs -u"
	run -4 mdkeep config check --json
	assert_json '.problems[0].code' stale-boot-image
	run -0 mdkeep config save --yes
	assert_equal "$(<"$image")" "-u -k all"
	run -0 mdkeep config check
}
