# The first release's packages are upgraded to these under systemd, with two reshapes and a scrub in flight.
# shellcheck disable=SC2016
load ../lib
load ../../debian/lib

setup_file() {
	release_packages dc4e65c
	build_packages
	server_tree
	mkdir "$ROOT"/var/tmp/{old,new}
	cp "$RELEASE_DEBS"/mdkeep{,-mdadm}_*.deb "$ROOT/var/tmp/old/"
	cp "$DEBS"/mdkeep{,-mdadm}_*.deb "$ROOT/var/tmp/new/"
	export ROOT
}

# script_of FUNCTION...: a script that runs these in turn. They and the helpers below run in the guest.
script_of() {
	declare -f says limit_speed values_of assert_kept assert_data "$@"
	printf '%s\n' 'cd /scratch' "$@"
}

# says VERB...: leaves the output in $output, also where the verb has found trouble.
says() {
	output=$(mdkeep "$@") || (($? == 4))
}

# limit_speed ARRAY SPEED
limit_speed() {
	printf '[array %s]\ntune.sync_speed_min = %s\ntune.sync_speed_max = %s\n' "$1" "$2" "$2" >"/etc/mdkeep/mdkeep.conf.d/$1.conf"
}

values_of() {
	says "$@" --json
	echo "${output//,$'\n'/$'\n'}"
}

# assert_kept FILE VERB...: the verb still prints each line of JSON that the release printed.
assert_kept() {
	[[ -s $1 ]]
	assert_equal "$(comm -23 <(sort -u "$1") <(values_of "${@:2}" | sort -u))" ''
}

# assert_data ARRAY...: each holds what it was filled with.
assert_data() {
	local array
	for array; do
		assert_equal "$(checksum_range "/dev/md/$array" "$(<"$array.bytes")")" "$(<"$array.sum")"
	done
}

install_the_release() {
	dpkg -i /var/tmp/old/*.deb
	start_receiver receiver 8080
	smart_says /dev/vdm "{$SMART_SOUND,$SMART_PENDING}"
	cp smart/* /usr/local/sbin/
	mkdir -p /etc/mdkeep/mdkeep.conf.d
	printf '%s\n' '[scrub]' 'every = never' '[alert ops]' 'type = webhook' "url = $RECEIVER_URL/raid" >/etc/mdkeep/mdkeep.conf
	limit_speed busy 50K
	systemctl restart mdkeep-monitor
}

make_arrays() {
	local seed=0 name options
	while read -r name options; do
		eval "mdkeep create $name $options --assume-clean --yes" >/dev/null
		fill "/dev/md/$name" $((++seed))
		blockdev --getsize64 "/dev/md/$name" >"$name.bytes"
		checksum_range "/dev/md/$name" "$(<"$name.bytes")" >"$name.sum"
	done <<-'END'
		wide --level 5 --chunk 64K /dev/vd[b-d]
		tight --level 5 --chunk 64K --metadata 0.90 /dev/vd[f-h]
		rotten --level 6 --chunk 64K --size 4M --data-offset 1M /dev/vd[i-l]
		busy --level 1 /dev/vd[mn]
		half --level 1 --size 4M /dev/vd[op]
		wiped --level 1 --size 4M /dev/vd[qr]
	END
	udevadm settle
	mdkeep stop wiped
	[[ $(mdkeep wipe /dev/vd[qr] --yes) =~ undo\ record\ ([0-9]+) ]]
	WIPE=${BASH_REMATCH[1]}
	mdkeep config save --yes
	# It reads SMART as it starts.
	systemctl restart mdkeep-monitor
}

store_faults() {
	mdkeep stop rotten
	fill /dev/vdi 99 4K $((1024 + 128))K
	mdkeep assemble rotten
	says scrub start rotten --wait
	wait_until received ScrubMismatch
	wait_until received SmartWarning
	mdkeep alert ack rotten
	wait_until grep -q '"acknowledged":true' /var/lib/mdkeep/monitor/state.jsonl

	echo 500 >"$RECEIVER_DIR/reply"
	unplug 15
	wait_until grep -q DISK15 "$RECEIVER_DIR/requests"
	wait_until grep -q '^{"to":.*DISK15' /var/lib/mdkeep/monitor/state.jsonl
}

start_work() {
	sync_speed 40
	mdkeep grow wide --add /dev/vde --yes
	mdkeep grow tight --chunk 128K --yes
	mdkeep scrub start busy
	wait_until md_is /dev/md/wide sync_action reshape
	wait_until md_is /dev/md/tight sync_action reshape
	wait_until md_is /dev/md/busy sync_speed_max '50 (local)'
	says scrub status busy --json
	SCRUB_STARTED=$(json '.scrubs[0].pass.started')
	for path in /var/lib/mdkeep/{undo,rosters,scrub,events,metadata,grow,reshape}/\* /run/mdkeep/tuning-\*; do
		compgen -G "$path" >/dev/null || fail "the release has not stored $path"
	done
	values_of undo --list >undo.json
	values_of scrub history rotten >history.json
	values_of events >events.json
	md5sum /etc/mdadm/mdadm.conf /etc/mdkeep/mdkeep.conf /var/lib/mdkeep/{undo,grow}/* >files.md5
}

upgrade() {
	local monitor
	monitor=$(systemctl show --value -p MainPID mdkeep-monitor)
	cp /usr/sbin/mdkeep release
	dpkg -i --force-confold /var/tmp/new/*.deb
	refute cmp -s release /usr/sbin/mdkeep
	refute test -e /etc/apt/apt.conf.d/50mdkeep
	wait_until systemctl --quiet is-active mdkeep-monitor
	refute test -e "/proc/$monitor"
	[[ /proc/$(systemctl show --value -p MainPID mdkeep-monitor)/exe -ef /usr/sbin/mdkeep ]]
	assert_md /dev/md/wide sync_action reshape
	assert_md /dev/md/tight sync_action reshape
	assert_md /dev/md/busy sync_action check
}

check_records() {
	md5sum --quiet --check files.md5
	assert_kept undo.json undo --list
	assert_kept history.json scrub history rotten
	assert_kept events.json events
	wait_until md_is /dev/md/busy sync_speed_max '50 (local)'
	wait_until grep -qs DISK12 /var/lib/mdkeep/smart/trouble.json
	says status half
	assert_contains 'last held by /dev/vdp (serial DISK15)'

	refute received DISK15
	rm "$RECEIVER_DIR/reply"
	wait_until -t 180 received DISK15
	assert_equal "$(grep '"event":"Fail"' "$RECEIVER_DIR/bodies" | grep -o '"id":"[^"]*"')" \
		"$(grep '"event":"Fail"' events.json | grep -o '"id":"[^"]*"')"
	grep -q '"acknowledged":true' /var/lib/mdkeep/monitor/state.jsonl
}

repair() {
	says scrub locate rotten
	assert_contains /dev/vdi
	mdkeep scrub heal rotten --yes
	replug 15
	udevadm settle
	mdkeep add half "${DISKS[15]}" --yes
	mdkeep undo "$WIPE" --yes
	mdkeep assemble wiped
	mdkeep config save wiped --yes
	assert_data rotten half wiped
}

# The release's helper still runs these. The other reshape is left for the new release to resume from its backup.
finish_work() {
	limit_speed wide 100M
	limit_speed busy 100M
	limit_speed half 100M
	systemctl reload mdkeep-monitor
	mdkeep wait wide
	mdkeep wait busy
	mdkeep wait half
	assert_md /dev/md/wide raid_disks 4
	wait_until eval 'says scrub status busy --json; [[ $(json .scrubs[0].last_full.started) == "$SCRUB_STARTED" ]]'
	assert_data wide busy
	for event in SmartWarning ScrubMismatch Fail; do
		assert_equal "$event $(grep -c "\"debian\",\"event\":\"$event\"" "$RECEIVER_DIR/bodies")" "$event 1"
	done
	says events
	refute_contains StateUnreadable
	assert_md /dev/md/tight sync_action reshape
	sync
	power_cut
}

resume_after_the_power_cut() {
	udevadm settle
	assert_contains 'reshape of RAID array' "$(dmesg)"
	sync_speed fast
	mdkeep wait tight
	assert_md /dev/md/tight chunk_size 131072
	assert_data wide tight rotten busy half wiped
	assert_equal "$(find /var/lib/mdkeep/{grow,reshape} -type f)" ''
	mdkeep config check
	assert_equal "$(systemctl --failed --no-legend)" ''
}

@test "all that the first release stored is whole after the upgrade" {
	server_create 17x32M
	local status=0
	debian_boot "$BATS_FILE_TMPDIR/image" '' < <(
		script_of install_the_release make_arrays store_faults start_work upgrade check_records repair finish_work
	) || status=$?
	((status == 137)) || fail "expected a power cut, but the boot ended with status $status"
	debian_boot "$BATS_FILE_TMPDIR/image" '' < <(script_of resume_after_the_power_cut)
}
