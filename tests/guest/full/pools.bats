# Pools: every loss that they must survive, their other verbs, and power cuts as they grow. CUT_SEED picks other cuts.
# vm: disks=8x4M,2x256M timeout=3600
load ../lib
use pools
use reshape_cuts

TEST_TIMEOUT=1800

teardown() {
	rig_forget
	standard_teardown
}

# reads_without INDEX...
reads_without() {
	local index left=("${D[@]}")
	for index; do unset "left[index]"; done
	mdkeep assemble tank "${left[@]}" --degraded --read-only --yes >/dev/null
	verify "$V" 1 "$FILLED"
	mdkeep stop tank >/dev/null
}

@test "any one disk can be lost, and with redundancy 2 any two" {
	local one two
	sized_disks 10 18 26 26 26
	new_pool 1 5
	mdkeep stop tank
	for one in 0 1 2 3 4; do reads_without $one; done
	mdkeep destroy tank --yes
	new_pool 2 5 --wipe --yes
	assert_tiers 'raid6x5 raid6x4 raid1x3'
	assert_health tank ok 2
	mdkeep stop tank
	for one in 0 1 2 3; do
		for ((two = one + 1; two < 5; two++)); do reads_without $one $two; done
	done
}

@test "the plan says when the redundancy drops from two to one" {
	sized_disks 12 12 12 12
	new_pool 2 3
	run -3 mdkeep grow tank --add "${D[3]}"
	assert_contains 'drops from two disks to one'
	mdkeep grow tank --add "${D[3]}" --wait --yes
	assert_tiers raid6x4
	assert_health tank ok 2
	verify "$V" 1 "$FILLED"
}

speeds() {
	cat /sys/block/md*/md/sync_speed_max | cut -d' ' -f1 | sort -n | paste -s
}

one_tier_waits() {
	[[ $(speeds) == $'1\t1000' ]]
}

@test "tiers take turns to rebuild, also with checksums, which repair corruption" {
	sized_disks 14 28 28 28 28
	new_pool 1 3 --checksums
	fill "${D[1]}" 9 1M 6M
	run -0 mdkeep scrub start tank --wait
	assert_contains "repaired corrupt data on ${D[1]}p1"
	sync_speed 1000
	mdkeep replace tank "${D[1]}" "${D[3]}"
	wait_until one_tier_waits
	sync_speed fast
	mdkeep wait tank
	verify "$V" 1 "$FILLED"
	mdkeep destroy tank --yes
	new_pool 1 3 --wipe --yes
	sync_speed 1000
	mdkeep replace tank "${D[1]}" "${D[4]}"
	wait_until grep -q DELAYED /proc/mdstat
}

@test "it is renamed, rescued, destroyed and brought back" {
	local tier
	sized_disks 12 24 24
	new_pool 1 3
	mdkeep rename tank store
	verify /dev/store/data 1 "$FILLED"
	mdkeep rename store tank
	tier=$(readlink -f /dev/md/tank.t1)
	drop "$tier" "${D[0]}p1"
	md_set "$tier" "dev-${D[1]##*/}p1/state" faulty || assert_md "$tier" degraded 2
	assert_health tank failed 0
	mdkeep stop tank
	run -3 mdkeep assemble tank
	mdkeep rescue tank --commit --yes
	mdkeep assemble tank
	verify "$V" 1 "$FILLED"
	mdkeep destroy tank --yes
	refute grep tank /etc/mdadm/mdadm.conf
	mdkeep undo --yes
	mdkeep assemble tank --degraded --yes
	verify "$V" 1 "$FILLED"
}

# Device-mapper's devices take no partitions, so each has a loop device on it.
plug_in() {
	local index sizes=(10 18 18)
	D=()
	for index in 0 1 2; do D+=("$(losetup --find --show --partscan --direct-io=on --sizelimit "${sizes[index]}M" "${DISKS[index]}")"); done
}

pull_out() {
	mdkeep stop --all >/dev/null
	losetup --detach "${D[@]}"
}

grow_pool() {
	plug_in
	mdkeep assemble tank "${D[@]}" >/dev/null 2>&1
	mdkeep grow tank --add "${D[2]}" --wait --yes >/dev/null
	pull_out
}

@test "50 power cuts spread over a growth lose nothing" {
	local point turn=0 grown
	MEMBER_SECTORS=36864 MEMBER_COUNT=3
	RIG_SECTORS=$((MEMBER_COUNT * MEMBER_SECTORS + STATE_SECTORS))
	rig_create
	hurry_kernel
	plug_in
	new_pool 1 2 --no-save
	pull_out
	log_writes grow_pool
	for point in $(replay "$LOG" points "${CUT_SEED:-1}" 50); do
		echo "cut $((++turn)) before entry $point"
		power_returns "$point" $((turn % 3 ? 0 : point))
		plug_in
		mdkeep assemble tank "${D[@]}" >assembly 2>&1 || fail "$(<assembly)"
		verify "$V" 1 "$FILLED"
		refute_contains '"health": "degraded"' "$(mdkeep status tank.t1 --json)"
		if ((turn % 3 == 2)); then
			mdkeep grow tank --add "${D[2]}" --wait --yes --wipe >assembly 2>&1 || fail "$(<assembly)"
			assert_health tank ok 1
			assert_equal "$(volume_bytes)" "${grown:=$(volume_bytes)}"
			verify "$V" 1 "$FILLED"
		fi
		pull_out
		power_off
	done
	((turn == 50 && grown > 3 * FILLED))
}
