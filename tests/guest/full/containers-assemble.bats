# Assembling and stopping containers and volumes, and the traps in that.
# vm: disks=6x64M
load ../lib

CONF=/etc/mdadm/mdadm.conf

setup() {
	standard_setup
	use native
	use containers
	mkdir -p /etc/mdadm
}

# arrives INDEX STARTED
arrives() {
	output=$(ours --incremental --export "${DISKS[$1]}")
	assert_contains "MD_STARTED=$2"
}

# runs_alone INDEX SEED: one disk of the mirror goes on without the other.
runs_alone() {
	mdkeep assemble data "${DISKS[$1]}" --degraded
	fill /dev/md/data "$2" 1M
	mdkeep stop data
}

# crash VOLUME: the metadata stays as it is now.
crash() {
	kill -KILL "$(monitor_pid)"
	wait_until no_metadata_monitor
	MDADM_NO_MDMON=1 mdkeep stop "$1"
}

start_afresh() {
	mdkeep stop --all
	mdkeep wipe --yes "${DISKS[@]:0:4}"
	rm -f "$CONF"
}

@test "mdadm's volumes start by every kind of ARRAY line" {
	local format scan lines
	for format in imsm ddf; do
		new_container mdadm $format 3
		new_volume mdadm one 5 3
		new_volume mdadm two 0 3
		fill /dev/md/one 1 1M
		fill /dev/md/two 2 1M
		scan=$(mdadm --detail --scan)
		stop_containers mdadm
		for lines in "$(mdadm --examine --scan)" "$scan" "$(sed '/member=/s/ UUID=.*//' <<<"$scan")" \
			"$(sed -E 's/ (metadata|container|member)=[^ ]*//g' <<<"$scan")"; do
			echo "$lines" >"$CONF"
			ours --assemble --scan
			verify /dev/md/one 1 1M
			verify /dev/md/two 2 1M
			ours --stop --scan
			assert_no_array
		done
		ours --assemble /dev/md/two
		mdkeep assemble box
		assert_equal "$(mdadm --detail --scan | sort)" "$(sort <<<"$scan")"
		lines=$(sort /run/mdadm/map)
		rm /run/mdadm/map "$CONF"
		ours --incremental --rebuild-map
		assert_equal "$(sort /run/mdadm/map)" "$lines"
		mdkeep config save
		assert_equal "$(grep -c ARRAY "$CONF")" 3
		mdkeep config check
		start_afresh
	done
}

@test "a failed disk that comes first is not believed" {
	local format
	for format in imsm ddf; do
		new_array data 1 2 --metadata $format --size 4M --wipe
		fill /dev/md/data 1 1M
		mdkeep stop data
		runs_alone 1 2
		arrives 0 unsafe
		refused fresher-absent incremental start
		arrives 1 yes
		verify /dev/md/data 2 1M
		[[ ! -e /sys/block/md127/md/dev-${DISKS[0]##*/} ]]
		run -2 ours --incremental "${DISKS[0]}"
		assert_contains "mdkeep add"
		mdkeep stop data
		mdkeep assemble data
		verify /dev/md/data 2 1M
		assert_md /dev/md/data degraded 1
		start_afresh
	done
}

@test "halves that have diverged start only when one is named" {
	local format
	for format in imsm ddf; do
		new_array data 1 2 --metadata $format --size 4M --wipe
		mdkeep stop data
		runs_alone 0 1
		runs_alone 1 2
		refused split assemble data
		refused split assemble --all
		arrives 0 unsafe
		run -2 ours --incremental "${DISKS[1]}"
		refused split incremental start
		mdkeep stop --all
		mdkeep assemble data "${DISKS[1]}" --degraded --read-only
		verify /dev/md/data 2 1M
		start_afresh
	done
}

@test "a new UUID parts a half from its container" {
	new_array data 1 2 --metadata imsm --size 4M
	fill /dev/md/data 1 1M
	mdkeep stop data
	run -1 ours --assemble /dev/md/other --update name "${DISKS[1]}"
	ours --assemble /dev/md/other --update uuid "${DISKS[1]}"
	ours --assemble /dev/md/copy --run /dev/md/other
	mdkeep assemble data --degraded
	fill /dev/md/data 2 1M
	verify /dev/md/copy 1 1M
}

@test "dirty and degraded parity needs --force, or a PPL" {
	local format
	for format in imsm ddf; do
		new_array data 5 3 --metadata $format --size 4M --wipe
		fill /dev/md/data 1 2M
		md_set /dev/md/data safe_mode_delay 0
		fill /dev/md/data 1 2M
		crash data
		refused dirty-degraded assemble data "${DISKS[@]:0:2}" --degraded
		assert_no_array
		arrives 0 no
		arrives 1 unsafe
		refused dirty-degraded incremental start
		mdkeep stop --all
		mdkeep assemble data "${DISKS[@]:0:2}" --force --yes
		verify /dev/md/data 1 2M
		start_afresh
	done
	new_array data 5 3 --metadata imsm --size 4M --wipe --consistency ppl
	md_set /dev/md/data safe_mode_delay 0
	fill /dev/md/data 3 2M
	crash data
	mdkeep assemble data "${DISKS[@]:0:2}" --degraded
	verify /dev/md/data 3 2M
}

@test "a PPL does not stand in for a first sync that was cut short" {
	local disk
	for disk in 0 1 2; do fill "${DISKS[disk]}" "1$disk" 24M; done
	sync_speed 1
	mdkeep create data --metadata imsm --level 5 --size 24M --consistency ppl --wipe --yes "${DISKS[@]:0:3}"
	md_set /dev/md/data sync_action frozen
	md_set /dev/md/data safe_mode_delay 0
	fill /dev/md/data 1 64K
	crash data
	refused dirty-degraded assemble data "${DISKS[@]:0:2}" --degraded
	sync_speed fast
	mdkeep assemble data
	wait_synced /dev/md/data
	disk=$(checksum /dev/md/data)
	mdkeep stop data
	mdkeep assemble data "${DISKS[@]:1:2}" --degraded
	assert_equal "$(checksum /dev/md/data)" "$disk"
}

@test "--force takes back the disk whose failure stopped the volume, and no earlier one" {
	local format
	for format in imsm ddf; do
		new_array data 5 3 --metadata $format --size 4M --wipe
		mdkeep fail data "${DISKS[0]}" --yes
		fill /dev/md/data 1 2M
		md_set /dev/md/data "dev-${DISKS[1]##*/}/state" faulty || true
		mdkeep stop data
		refused too-few-members assemble data --degraded
		refused too-few-members assemble data "${DISKS[0]}" "${DISKS[2]}" --force
		mdkeep assemble data --force --yes
		verify /dev/md/data 1 2M
		fill /dev/md/data 2 2M
		stop_containers ours
		start_container mdadm "${DISKS[@]:1:2}"
		verify "$(volume_node)" 2 2M
		start_afresh
	done
}

@test "--force gives a RAID0 its disk back, and the mirror beside it a rebuild" {
	local format
	for format in imsm ddf; do
		new_array data 1 2 --metadata $format --size 4M --wipe
		mdkeep create fast --level 0 --size 4M ${format}0
		fill /dev/md/fast 1 2M
		mdkeep stop fast
		md_set /dev/md/data "dev-${DISKS[1]##*/}/state" faulty
		fill /dev/md/data 2 2M
		refused too-few-members assemble fast
		mdkeep assemble fast --force --yes
		verify /dev/md/fast 1 2M
		wait_synced /dev/md/data
		mdkeep stop --all
		mdkeep assemble data "${DISKS[1]}" --degraded
		verify /dev/md/data 2 2M
		start_afresh
	done
}

@test "IMSM is never started unasked without the controller" {
	local before
	new_array data 1 2 --metadata imsm --size 4M --no-save
	fill /dev/md/data 1 1M
	mdkeep stop data
	before=$(checksum "${DISKS[@]:0:2}")
	export IMSM_NO_PLATFORM=0
	run -1 ours --incremental --run "${DISKS[0]}"
	run -1 ours --assemble --scan
	run -0 mdkeep assemble --all
	refused no-platform assemble data
	assert_no_array
	mdkeep assemble data --read-only
	verify /dev/md/data 1 1M
	mdkeep stop data
	assert_equal "$(checksum "${DISKS[@]:0:2}")" "$before"
	mdkeep assemble data --force --yes
	fill /dev/md/data 2 1M
}

@test "leftover DDF metadata does not take the disks of a native array" {
	new_array old 1 2 --metadata ddf --size 4M --no-save
	mdkeep stop old
	dd if="${DISKS[0]}" of=tail0 bs=1M skip=32 status=none
	dd if="${DISKS[1]}" of=tail1 bs=1M skip=32 status=none
	new_array data 0 2 --size 8M --destroy old --wipe --no-save
	fill /dev/md/data 1 2M
	mdkeep stop data
	dd if=tail0 of="${DISKS[0]}" bs=1M seek=32 conv=fsync status=none
	dd if=tail1 of="${DISKS[1]}" bs=1M seek=32 conv=fsync status=none
	run -0 mdkeep assemble --all
	assert_contains "not started unasked"
	refute container_node
	verify /dev/md/data 1 2M
	mdkeep stop data
	arrives 0 no
	arrives 1 yes
	verify /dev/md/data 1 2M
}

@test "mdadm.conf and the boot words keep containers stopped" {
	local uuid
	new_array data 1 2 --metadata imsm --size 4M
	uuid=$(grep -o -m1 'UUID=.*' "$CONF")
	mdkeep stop data
	for line in "ARRAY <ignore> $uuid" "AUTO -imsm +all" "AUTO homehost -all" "DEVICE /dev/sd*"; do
		echo "$line" >"$CONF"
		refused excluded incremental add "${DISKS[0]}"
		mdkeep assemble --all
		assert_no_array
	done
	rm "$CONF"
	for line in nodmraid noiswmd; do
		echo "quiet $line" >cmdline
		DEVPATH=/block run -1 unshare --mount sh -ec "mount --bind cmdline /proc/cmdline; mdkeep mdadm -I ${DISKS[0]}"
		assert_contains "$line"
	done
	arrives 0 unsafe
	arrives 1 yes
	[[ -b /dev/md/data_0 ]]
}

@test "a spare that comes first is found, and takes over from an unplugged disk" {
	local format
	for format in imsm ddf; do
		new_array data 1 2 --metadata $format --size 4M --spare "${DISKS[2]}" --wipe
		fill /dev/md/data 1 1M
		mdkeep stop data
		run ours --incremental "${DISKS[2]}"
		arrives 0 unsafe
		arrives 1 yes
		arrives 2 already
		ours --incremental --fail "${DISKS[0]##*/}"
		[[ ! -e /sys/block/md127/md/dev-${DISKS[0]##*/} ]]
		wait_until file_contains "/sys/block/md126/md/dev-${DISKS[2]##*/}/state" in_sync 2>/dev/null
		mdkeep stop data
		mdkeep assemble data "${DISKS[2]}" --degraded
		verify /dev/md/data 1 1M
		start_afresh
	done
}

@test "a member whose metadata is torn takes that of the others" {
	new_array data 5 3 --metadata imsm --size 4M
	fill /dev/md/data 1 2M
	mdkeep stop data
	printf torn | dd of="${DISKS[0]}" bs=1 seek=$((64 * 1048576 - 1024 + 100)) conv=fsync,notrunc status=none
	run -1 ours --incremental "${DISKS[0]}"
	arrives 1 unsafe
	arrives 2 yes
	assert_md /dev/md/data degraded 0
	fill /dev/md/data 2 2M
	mdkeep stop data
	mdadm --examine "${DISKS[0]}"
}

@test "read-only, writable, and clean before a shutdown" {
	local format
	for format in imsm ddf; do
		new_array data 1 2 --metadata $format --size 4M --wipe
		fill /dev/md/data 1 1M
		ours --readonly /dev/md/data
		assert_md /dev/md/data array_state readonly
		refute fill /dev/md/data 2 1M
		ours --readwrite /dev/md/data
		md_set /dev/md/data safe_mode_delay 100
		fill /dev/md/data 3 1M
		ours --wait-clean --scan
		crash data
		mdkeep assemble data --read-only
		assert_md /dev/md/data resync_start none
		ours --readwrite /dev/md/data
		fill /dev/md/data 4 1M
		mdkeep stop data
		ours --assemble /dev/md/box --update resync "${DISKS[@]:0:2}"
		ours --assemble /dev/md/data --readonly /dev/md/box
		assert_md /dev/md/data resync_start 0
		verify /dev/md/data 4 1M
		start_afresh
	done
}
