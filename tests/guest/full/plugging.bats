# Many disks at once, in random orders. MDKEEP_ORDERS sets how many; MDKEEP_SEED which.
# vm: udev=yes disks=24x16M cpus=2
# shellcheck disable=SC2034
TEST_TIMEOUT=3000
load ../lib

# Plugs in every disk before udevd may look at the first, so that all its workers race.
plug_at_once() {
	local order=("${!DISKS[@]}") i j swap
	for ((i = ${#order[@]} - 1; i > 0; i--)); do
		j=$((RANDOM % (i + 1))) swap=${order[i]}
		order[i]=${order[j]} order[j]=$swap
	done
	echo "order: ${order[*]}"
	udevadm control --stop-exec-queue
	for i in "${order[@]}"; do replug "$i"; done
	udevadm control --start-exec-queue
}

@test "24 members always give the same three arrays, with no rebuild" {
	local round name i seed=0
	local -A uuids
	mdkeep create alpha --level 6 --chunk 64K --assume-clean --yes "${DISKS[@]:0:10}"
	mdkeep create beta --level 10 --chunk 64K --assume-clean --yes "${DISKS[@]:10:8}"
	mdkeep create 3 --level 5 --chunk 64K --bitmap internal --assume-clean --yes "${DISKS[@]:18:6}"
	for name in alpha beta 3; do
		fill /dev/md/$name $((++seed)) 1M
		uuids[$name]=$(md_get /dev/md/$name uuid)
	done
	project_udev_rules
	udevadm control --children-max=24
	RANDOM=${MDKEEP_SEED:-1}
	for ((round = 0; round < ${MDKEEP_ORDERS:-20}; round++)); do
		mdkeep stop --all >/dev/null
		udevadm control --stop-exec-queue
		for i in "${!DISKS[@]}"; do unplug "$i"; done
		udevadm control --start-exec-queue
		settle
		dmesg --clear
		plug_at_once
		settle
		assert_equal "$(grep -c '^md' /proc/mdstat)" 3
		assert_equal "$(echo /dev/md/*) $(readlink /dev/md/3)" "/dev/md/3 /dev/md/alpha /dev/md/beta ../md3"
		seed=0
		for name in alpha beta 3; do
			assert_md /dev/md/$name uuid "${uuids[$name]}"
			assert_md /dev/md/$name degraded 0
			verify /dev/md/$name $((++seed)) 1M
		done
		refute_contains "of RAID array" "$(dmesg)"
		echo "# order $((round + 1)) passed after $SECONDS s" >&3
	done
}
