# Safety with nothing configured: other people's data, mdadm.conf, secrets and encrypted members.
# vm: disks=10x32M
load ../lib
use native
use monitor
use scrub

CONF=/etc/mdadm/mdadm.conf

write_conf() {
	mkdir -p /etc/mdadm
	printf '%s\n' "$@" >$CONF
}

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups /usr/sbin/mdkeep "$@"
}

# encrypted_disks COUNT: sets MEMBERS.
encrypted_disks() {
	local i
	MEMBERS=()
	for ((i = 0; i < $1; i++)); do
		dmsetup create --concise "crypt$i,,$((40 + i)),,0 32768 crypt aes-xts-plain64 $(printf %063d1 $((i + 7))) 0 ${DISKS[i]} 0"
		MEMBERS+=("/dev/dm-$((40 + i))")
	done
}

@test "the choice of a bitmap stands, the groups of a RAID50 get a PPL, and mdadm's grammar keeps its defaults" {
	new_array data 5 3 --consistency bitmap
	assert_md /dev/md/data consistency_policy bitmap
	mdkeep create both --level 50 --assume-clean "${DISKS[@]:3:6}"
	assert_md /dev/md/both.g1 consistency_policy ppl
	assert_md /dev/md/both.g2 consistency_policy ppl
	assert_equal "$(grep -c ^ARRAY $CONF)" 4
	mdkeep stop --all
	rm $CONF
	ours --create /dev/md0 --run --quiet -l5 -n3 --assume-clean "${DISKS[@]:0:3}"
	assert_md md0 consistency_policy resync
	refute test -e $CONF
}

@test "a new RAID5 that is stopped before its parity is built has right parity in the end" {
	local disk
	for disk in "${DISKS[@]:0:3}"; do fill "$disk" $RANDOM; done
	sync_speed 1
	mdkeep create md0 --level 5 --wipe --yes "${DISKS[@]:0:3}"
	fill /dev/md0 1 1M 30M
	mdkeep stop md0
	mdkeep assemble md0
	sync_speed fast
	run -0 mdkeep wait md0
	bare_check
	assert_md md0 mismatch_cnt 0
	verify /dev/md0 1 1M 30M
}

@test "replace, grow and rescue keep the PPL and the data" {
	sync_speed fast
	new_array data 5 3 --size 4M
	fill /dev/md/data 1 8M
	run -0 mdkeep replace data "${DISKS[1]}" "${DISKS[3]}" --wait
	run -0 mdkeep grow data --add "${DISKS[4]}" --wait --yes
	assert_md /dev/md/data consistency_policy ppl
	drop /dev/md/data "${DISKS[0]}"
	md_set /dev/md/data "dev-${DISKS[2]#/dev/}/state" faulty || true
	mdkeep stop data
	run -0 mdkeep rescue data --commit --yes
	assert_md /dev/md/data consistency_policy ppl
	verify /dev/md/data 1 8M
}

@test "create does not save with --no-save, under AUTO -all, or in the place of another array" {
	new_array data 1 2 --no-save
	refute test -e $CONF
	write_conf 'AUTO -all'
	run -0 mdkeep create second --level 1 "${DISKS[@]:2:2}"
	assert_contains 'not recorded in mdadm.conf'
	assert_equal "$(<$CONF)" 'AUTO -all'
	write_conf 'ARRAY /dev/md/third UUID=11111111:22222222:33333333:44444444'
	run -0 mdkeep create third --level 1 --yes "${DISKS[@]:4:2}"
	assert_contains 'not recorded in mdadm.conf'
	assert_equal "$(<$CONF)" 'ARRAY /dev/md/third UUID=11111111:22222222:33333333:44444444'
	mdkeep stop third
	run -0 mdkeep assemble third
	assert_contains 'gives the name third to another array'
	run -2 mdkeep create fourth --level 1 --save --no-save "${DISKS[@]:6:2}"
}

@test "doctor --fix lists an array that was forgotten, and none that was kept out" {
	new_array shared 1 2 --no-save
	mdadm --create /dev/md1 --run --quiet -l1 -n2 -e1.2 --assume-clean "${DISKS[@]:2:2}"
	mdadm --create /dev/md2 --run --quiet -l1 -n2 -e1.2 --assume-clean "${DISKS[@]:4:2}"
	write_conf "#$(mdadm --detail --brief /dev/md2)"
	run mdkeep doctor --fix
	assert_matches '^ARRAY /dev/md1 [^A]*(UUID=[0-9a-f:]+)[^A]*$' "$(grep ^ARRAY $CONF)"
	mdkeep config save
	refute file_contains $CONF shared
	write_conf 'AUTO -all'
	run mdkeep doctor --fix
	assert_equal "$(<$CONF)" 'AUTO -all'
}

@test "nothing unasked writes to another host's array, until somebody here does" {
	local disk before
	mdadm --create /dev/md0 --run --quiet -l5 -n3 --homehost=nas --name=vol --assume-clean --bitmap=internal "${DISKS[@]:0:3}"
	mdadm --stop --quiet /dev/md0
	before=$(checksum "${DISKS[@]:0:3}")
	for disk in "${DISKS[@]:0:3}"; do mdkeep incremental add "$disk"; done
	settings '[scrub]' 'every = daily' 'window = always' '[tune]' 'mode = auto'
	start_monitor --json
	run -0 mdkeep scrub start --due
	pause 3
	assert_md /dev/md/nas:vol array_state read-auto
	assert_equal "$(checksum "${DISKS[@]:0:3}")" "$before"
	sync_speed fast
	fill /dev/md/nas:vol 1 4K
	kill -HUP "$MONITOR_PID"
	wait_until file_contains monitor.out ScrubFinished
}

@test "on a terminal, mdadm --add asks before it overwrites a filesystem" {
	mdadm_create /dev/md0 1 2
	mkfs.ext4 -q "${DISKS[2]}"
	run -1 script -qec "mdkeep mdadm /dev/md0 --add ${DISKS[2]}" /dev/null <<<n
	assert_contains ext4
	assert_equal "$(blkid -p -s TYPE -o value "${DISKS[2]}")" ext4
	run -0 script -qec "mdkeep mdadm /dev/md0 --add ${DISKS[2]}" /dev/null <<<y
	mkfs.ext4 -q "${DISKS[3]}"
	run -0 ours /dev/md0 --add "${DISKS[3]}" </dev/null
}

@test "an array starts though mdadm gave a new member a PPL that overlaps its data" {
	sync_speed fast
	new_array data 5 3 --data-offset 256K --size 2M --chunk 64K
	fill /dev/md127 1
	drop md127 "${DISKS[2]}"
	mdadm /dev/md127 --add "${DISKS[3]}"
	mdkeep stop data
	run -0 mdkeep assemble data "${DISKS[@]:0:2}" "${DISKS[3]}" --degraded
	assert_contains 'whose PPL overlaps its data'
	wait_until md_is md127 degraded 0
	mdkeep stop data
	mdkeep assemble data "${DISKS[1]}" "${DISKS[3]}" --degraded
	verify /dev/md127 1
}

@test "a mirror within one disk needs --same-disk" {
	partition "${DISKS[0]}" 10M 10M
	refused same-disk create data --level 1 "${DISKS[0]}"{1,2}
	mdkeep create data --level 1 --yes "${DISKS[0]}1" missing
	refused same-disk add data "${DISKS[0]}2"
	run -0 mdkeep add data "${DISKS[0]}2" --same-disk --yes
}

@test "the groups of a RAID60 share their spare" {
	sync_speed fast
	new_array data 60 8 --size 2M --spare "${DISKS[8]}"
	fill /dev/md/data 1 4M
	webhook_settings
	start_monitor
	mdkeep fail data "${DISKS[5]}" --yes
	await MoveSpare
	wait_until md_is /dev/md/data.g2 degraded 0
	drop /dev/md/data.g2 "${DISKS[4]}"
	drop /dev/md/data.g2 "${DISKS[6]}"
	verify /dev/md/data 1 4M
}

@test "the stripe cache is the tuner's again after a grow" {
	sync_speed fast
	new_array data 5 3 --size 4M --chunk 512K
	settings '[tune]' 'mode = auto'
	start_monitor
	mdkeep grow data --add "${DISKS[3]}" --wait --yes
	is_tuned() { [[ $(mdkeep tune data | grep stripe_cache) != *admin* ]]; }
	wait_until is_tuned
}

@test "a member's disk gets a longer timeout by the rule and by the monitor, unless somebody has set one" {
	modprobe scsi_debug dev_size_mb=16 delay=0 num_tgts=2 per_host_store=1 add_host=1
	modprobe sd_mod
	wait_until test -b /dev/sda -a -b /dev/sdb
	echo 45 >/sys/block/sdb/device/timeout
	mdkeep create data --level 1 --assume-clean --yes /dev/sda "${DISKS[0]}"
	settings
	start_monitor
	wait_until file_is /sys/block/sda/device/timeout 180
	stop_monitor
	mdkeep stop data
	echo 30 >/sys/block/sda/device/timeout
	udev_timeouts_rule sda sdb
	assert_equal "$(cat /sys/block/sd{a,b}/device/timeout | xargs)" '180 45'
	rmmod scsi_debug
}

udev_timeouts_rule() {
	local disk
	mkdir -p /run/udev/rules.d
	cp "$REPO/udev/65-mdkeep-timeouts.rules" /run/udev/rules.d/
	for disk; do udevadm test "/sys/block/$disk" >/dev/null 2>&1; done
	rm /run/udev/rules.d/65-mdkeep-timeouts.rules
}

@test "a secret that others can read is closed to them and reported, and alerts and the verdict go on" {
	new_array data 1 2
	webhook_settings 'token_file = /etc/mdkeep/token' '[array data]' 'scrub.every = weekly' 'tune.mode = off'
	echo SECRET >/etc/mdkeep/token
	chmod 644 /etc/mdkeep/{token,mdkeep.conf}
	start_monitor
	await SecretExposed /etc/mdkeep/token
	assert_equal "$(stat -c %a /etc/mdkeep/{token,mdkeep.conf} | xargs)" '600 600'
	run -0 as_nobody status data --check
	run -0 as_nobody scrub status data
	assert_contains 'every 7 d'
	refute grep -rq -e SECRET -e "$RECEIVER_URL" /var/lib/mdkeep /run/mdkeep monitor.log
}

@test "a mistyped line shows no secret" {
	settings '[alert a]' 'type = webhook' 'url = htps://h/SECRET1' 'header = Bearer SECRET2' 'password = SECRET3' \
		'url http://h/SECRET4' 'http://h/SECRET5?a=b' 'token_file = SECRET6'
	run -1 mdkeep monitor --once
	refute_contains SECRET
}

@test "data of encrypted members stays out of /var, and a heal of it can still be undone" {
	encrypted_disks 4
	sync_speed fast
	mdkeep create md0 --level 6 --size 2M --chunk 16K --data-offset 1M --wait "${MEMBERS[@]}"
	yes PATIENT-RECORD | head -c 1M | dd of=/dev/md0 bs=1M iflag=fullblock oflag=direct status=none
	mdkeep stop md0
	dd if=/dev/urandom of="${DISKS[1]}" bs=16 count=1 seek=65539 conv=fsync status=none
	mdkeep assemble md0 "${MEMBERS[@]}"
	run -4 mdkeep scrub start md0 --wait
	run -0 mdkeep scrub heal md0 --yes
	refute grep -rqa PATIENT /var/lib/mdkeep
	grep -rqa PATIENT /run/mdkeep/undo
	run -0 mdkeep undo --yes
	refute grep -rqa PATIENT /var/lib/mdkeep
}

@test "a reshape of encrypted members keeps no backup in the clear unasked" {
	encrypted_disks 3
	mdkeep create md0 --level 5 --metadata 0.90 --size 2M --chunk 64K --assume-clean "${MEMBERS[@]}"
	run -3 mdkeep grow md0 --chunk 128K --yes
	assert_contains 'encrypted members in the clear'
	refute compgen -G '/var/lib/mdkeep/reshape/*'
}

@test "where mdadm would resume it, a reshape with too little room needs --despite-mdadm" {
	encrypted_disks 3
	mdadm --create /dev/md0 --run --quiet -l5 -n3 -e1.2 --chunk 64 --data-offset 192K --assume-clean "${MEMBERS[@]}"
	fill /dev/md0 1 1M
	mkdir -p /etc/udev/rules.d
	: >/etc/udev/rules.d/64-md-raid-assembly.rules
	run -3 mdkeep grow md0 --layout rs --yes --json
	assert_json .error.code mdadm-resumes
	sync_speed fast
	run -0 mdkeep grow md0 --layout rs --yes --wait --despite-mdadm
	verify /dev/md0 1 1M
}

# heals_with_log LEVEL COUNT OPTION...: the healed block must outlast the replay of the log.
heals_with_log() {
	local disk
	new_array md0 "$1" "$2" --size 2M --chunk 16K --data-offset 1M "${@:3}"
	fill /dev/md0 1 2M
	mdkeep stop md0
	spoil "${DISKS[1]}" 0
	mdkeep assemble md0
	fill /dev/md0 1 4K 1M
	run -4 mdkeep scrub start md0 --wait
	run -0 mdkeep scrub heal md0 --distrust "${DISKS[1]}" --yes
	verify /dev/md0 1 2M
	mdkeep stop md0
	for disk in "${DISKS[@]:0:$2}"; do superblock "$disk" resync_offset=0; done
	mdkeep assemble md0
	mdkeep wait md0
	drop md0 "${DISKS[0]}"
	verify /dev/md0 1 2M
}

@test "heal works with a PPL" {
	heals_with_log 5 3 --consistency ppl
}

@test "heal works with a journal" {
	heals_with_log 6 4 --journal "${DISKS[9]}"
}
