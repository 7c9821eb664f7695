# Growing and reshaping. full/ has every transition, and many more power cuts.
# vm: disks=8x12M,2x256M,1x320M
load lib
use native
use reshape_cuts

teardown() {
	rig_forget
	standard_teardown
}

@test "a mirror becomes a raid6 under a mounted filesystem" {
	transition '1 2 --bitmap internal' '--level 6 +2 +3' '6 4 64 2'
	assert_md md0 consistency_policy bitmap
}

@test "raid10 becomes offset with every copy in its place" {
	RESTARTS=1000 transition '10 4' '--layout o2' '10 4 64 66049'
}

# All of so small an array is still in the stripe cache when its reshape ends.
idle_array() {
	sync_speed fast
	new_array data 5 3 --chunk 64K --size 1M --consistency bitmap
	fill /dev/md127 1 2M
}

@test "a rebuild just after a reshape leaves nothing out, whichever program starts which" {
	idle_array
	mdkeep grow data --chunk 32K --wait --yes
	drop md127 "${DISKS[1]}"
	mdadm --quiet /dev/md127 --add "${DISKS[3]}"
	wait_until md_is md127 degraded 0
	verify /dev/md127 1 2M

	wait_idle md127
	mdadm --quiet --grow /dev/md127 --chunk 64
	wait_until md_is md127 chunk_size 65536
	wait_idle md127
	drop md127 "${DISKS[0]}"
	mdkeep add data "${DISKS[4]}" --wait
	verify /dev/md127 1 2M
	assert_md md127 stripe_cache_size 256
}

@test "a rebuild leaves nothing out after a reshape that ended before grow looked at it" {
	idle_array
	strace -o /dev/null -P /sys/devices/virtual/block/md127/md/suspend_lo -e inject=close:delay_exit=2s:when=2 \
		mdkeep grow data --chunk 32K --yes
	assert_md md127 chunk_size 32768
	drop md127 "${DISKS[1]}"
	mdadm --quiet /dev/md127 --add "${DISKS[3]}"
	wait_until md_is md127 degraded 0
	verify /dev/md127 1 2M
}

spare_waits_for_reshape() {
	idle_array
	sync_speed 1
	mdkeep grow data --chunk 32K --yes
	mdkeep add data "${DISKS[3]}"
	md_set md127 "dev-${DISKS[1]#/dev/}/state" faulty
	refute md_is md127 reshape_position none
	sync_speed fast
	mdkeep wait data
	assert_md md127 degraded 0
	verify /dev/md127 1 2M
}

@test "a spare that waited for a reshape to end is rebuilt whole" {
	spare_waits_for_reshape
}

# On slow disks the kernel's rebuild still holds the stripes while mdkeep first empties the cache.
@test "a spare that waited for a reshape to end is rebuilt whole on slow disks" {
	local index
	for index in 0 1 2 3; do null_disk "DISKS[$index]" 12 10; done
	spare_waits_for_reshape
}

# bats test_tags=slow
@test "a stripe that is written without pause after a reshape is rebuilt too" {
	local index writer
	for index in 0 1 2 3; do null_disk "DISKS[$index]" 12 10; done
	idle_array
	fio --name=hot --filename=/dev/md127 --rw=write --bs=4k --size=4k --direct=1 --ioengine=libaio --iodepth=4 \
		--time_based --runtime=100 >/dev/null 3>&- &
	writer=$!
	wait_until md_is md127 array_state active
	mdkeep grow data --chunk 32K --wait --yes
	drop md127 "${DISKS[1]}"
	mdkeep add data "${DISKS[3]}"
	# Some kernels let the writer keep the rebuild from that stripe.
	wait_until md_is md127 sync_action recover
	kill $writer
	mdkeep wait data
	verify /dev/md127 1 2044K 4K
}

@test "long writes that wait out a takeover by raid0 land in their place" {
	local part writers=()
	small_array 5 4 --layout parity-last
	fill data 4 8M
	for part in 0 2 4 6; do
		until [[ -e enough ]]; do
			dd if=data of=/dev/md0 bs=1M count=2 skip=$part seek=$part oflag=direct status=none
		done 3>&- &
		writers+=($!)
	done
	fill /dev/md0 5 10M 8M
	mdkeep grow md0 --level 0 --devices 3 --yes --wait
	touch enough
	wait "${writers[@]}"
	assert_shape '0 3 64'
	verify /dev/md0 4 8M
	verify /dev/md0 5 10M 8M
}

# The helper sleeps through the rest of a reshape.
stop_behind_helper() {
	idle_array
	sync_speed 1
	mdkeep grow data --chunk 32K --yes
	HELPER=$(pgrep -x mdkeep)
	wait_until file_contains "/proc/$HELPER/stack" do_sys_poll
	kill -STOP "$HELPER"
	mdadm --quiet --stop /dev/md127
	sync_speed fast
}

assert_helper_fails_nothing() {
	dmesg -C
	kill -CONT "$HELPER"
	wait_until refute pgrep -x mdkeep
	refute_contains 'Disk failure' "$(dmesg)"
	assert_md md127 degraded 0
}

@test "a member that is back under another name is not taken for such a spare" {
	stop_behind_helper
	cp "${DISKS[1]}" "${DISKS[4]}"
	mdadm --quiet --assemble /dev/md127 "${DISKS[0]}" "${DISKS[4]}" "${DISKS[2]}"
	wait_until md_is md127 reshape_position none
	wait_idle md127
	assert_helper_fails_nothing
	verify /dev/md127 1 2M
}

@test "nor are the members of a new array with the same UUID" {
	stop_behind_helper
	local uuid
	uuid=$(mdadm --examine --export "${DISKS[0]}" | sed -n 's/^MD_UUID=//p')
	mdadm --quiet --create /dev/md127 --run -l5 -n3 -c32 -z1M --uuid "$uuid" "${DISKS[@]:3:3}"
	wait_until md_is md127 degraded 0
	wait_idle md127
	assert_helper_fails_nothing
}

@test "power cuts in a reshape with room lose nothing" {
	survives_cuts 2 '5 3' '--chunk 128K' '5 3 128' mdadm
}

# bats test_tags=slow
@test "power cuts in a reshape without room lose nothing" {
	survives_cuts 2 '5 3 --metadata 0.90' '--chunk 128K' '5 3 128' writes
}

@test "the plan comes first, and what cannot be done is refused with nothing changed" {
	small_array 5 3
	local before
	before=$(checksum "${DISKS[@]:0:4}")
	run -0 mdkeep grow md0 --level 6 --add "${DISKS[3]}" --dry-run
	assert_matches 'Now: raid5 of 3 disks.*12 MiB.*After: raid6 of 4 disks.*1 now, 1 meanwhile, 2 after'
	assert_matches 'Estimated time.*--revert'
	refused too-few-disks grow md0 --devices 4
	refused no-route grow md0 --level 10 --layout f2
	refused unknown-contents grow md0 --size 4M
	run -2 mdkeep grow md0 --chunk 100K
	run -3 mdkeep grow md0 --level 0
	assert_equal "$(checksum "${DISKS[@]:0:4}")" "$before"
	md_set md0 "dev-${DISKS[1]##*/}/bad_blocks" '5000 8'
	refused member-faults grow md0 --chunk 128K
}

@test "a killed helper leaves the array usable, status says so, and the monitor takes it up" {
	local pid
	small_array 5 3 --metadata 0.90
	fill /dev/md0 1
	slow_reshape --chunk 128K
	helper_pid pid
	kill -KILL "$pid"
	sync_speed fast
	fill /dev/md0 2
	wait_until is_stalled
	wait_until status_has grow-stalled
	mdkeep monitor --once >/dev/null 2>&1 || true
	wait_until shape_is '5 3 128'
	verify /dev/md0 2
}

@test "after a clean stop it needs its backup, and finds it by itself" {
	local backups
	small_array 5 3 --metadata 0.90
	fill /dev/md0 1
	slow_reshape --chunk 128K
	mdkeep stop md0
	backups=(/var/lib/mdkeep/reshape/*)
	mv "${backups[0]}" aside
	refused needs-backup assemble md0 "${DISKS[@]:0:3}"
	mv aside "${backups[0]}"
	sync_speed fast
	mdkeep assemble md0 "${DISKS[@]:0:3}"
	mdkeep wait md0
	assert_shape '5 3 128'
	verify /dev/md0 1
	assert_no_grow_left
}

@test "a shrink that stopped in its last stripe, where the partition table is read, starts again" {
	local pid
	small_array 5 4
	fill /dev/md0 1 12M
	slow_reshape --devices 3 --truncate
	helper_pid pid
	kill -KILL "$pid"
	sync_speed fast
	md_set md0 sync_max $((12288 - 128))
	wait_until is_stalled
	mdadm --quiet --stop /dev/md0
	mdkeep assemble md0 "${DISKS[@]:0:4}"
	mdkeep wait md0
	assert_shape '5 3'
	verify /dev/md0 1 12M
}

@test "a member that fails in mid-reshape loses nothing" {
	small_array 5 3
	fill /dev/md0 1
	slow_reshape --add "${DISKS[3]}"
	mdkeep fail md0 "${DISKS[1]}" --yes
	sync_speed fast
	wait_until md_is md0 reshape_position none
	assert_md md0 raid_disks 4
	verify /dev/md0 1 12M
}

@test "--revert turns a reshape round" {
	small_array 5 3
	fill /dev/md0 1
	slow_reshape --level 6 --add "${DISKS[3]}"
	mdkeep grow md0 --revert
	sync_speed fast
	mdkeep wait md0
	assert_shape '5 3 64 2'
	verify /dev/md0 1
}

@test "a shrink never cuts a filesystem, in either grammar, and --resize-fs grows it" {
	small_array 5 3
	mkfs.ext4 -q /dev/md0
	refused cuts-data grow md0 --devices 2
	assert_contains 'resize2fs /dev/md0 6144K'
	run -1 ours --grow /dev/md0 --size 4M
	run -1 ours --grow /dev/md0 --array-size 6M
	mkdir mnt && mount /dev/md0 mnt
	fill mnt/file 1 1M
	mdkeep grow md0 --size 8M --resize-fs --wait
	(($(stat -fc '%b * %S' mnt) > 13 * 1024 * 1024))
	verify mnt/file 1 1M
}

@test "new space is synced from the middle of a bitmap chunk on, and across a restart" {
	local shape disk
	for shape in '5 3' '10 4'; do
		for disk in 0 1 2 3; do fill "${DISKS[disk]}" $disk; done
		# shellcheck disable=SC2086
		set -- $shape
		mdkeep create data --level "$1" --chunk 64K --size 1M --consistency bitmap --bitmap-chunk 4M \
			--wipe --yes --wait "${DISKS[@]:0:$2}"
		sync_speed 1
		mdkeep grow data --size max --yes
		run -0 mdkeep stop data
		assert_contains 'first sync goes on'
		sync_speed fast
		mdkeep assemble data
		mdkeep wait data
		run -0 mdkeep scrub start data --wait --json
		assert_json '.scrubs[0].last_full.mismatch_sectors' 0
		mdkeep stop data
	done
}

@test "bitmap, PPL and journal go on and off" {
	small_array 5 3
	fill /dev/md0 1 2M
	mdkeep grow md0 --bitmap internal
	assert_md md0 consistency_policy bitmap
	mdkeep grow md0 --ppl on
	mdadm --stop --quiet /dev/md0 && mdadm --assemble --quiet /dev/md0 "${DISKS[@]:0:3}"
	assert_md md0 consistency_policy ppl
	mdkeep grow md0 --journal "${DISKS[3]}"
	assert_md md0 consistency_policy journal
	fill /dev/md0 2 1M 2M
	refused no-route grow md0 --chunk 128K
	mdkeep grow md0 --journal none
	mdadm --stop --quiet /dev/md0 && mdadm --assemble --quiet /dev/md0 "${DISKS[@]:0:3}"
	assert_md md0 consistency_policy resync
	verify /dev/md0 1 2M
	verify /dev/md0 2 1M 2M
}

@test "mdadm's grammar grows, and --wait lasts through every step" {
	small_array 0 2
	fill /dev/md0 1
	ours --grow /dev/md0 --raid-devices 3 --add "${DISKS[2]}"
	ours --wait /dev/md0 || true
	assert_shape '0 3'
	verify /dev/md0 1 12M
}
