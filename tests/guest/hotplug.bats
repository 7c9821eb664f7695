# The udev rules: assembly, unplugging and replugging with udevd running.
# vm: udev=yes
load lib

setup() {
	standard_setup
	use native
	project_udev_rules
}

@test "an unplugged disk leaves its array, and returns by bitmap" {
	new_array data 5 3 --bitmap internal
	unplug 1
	wait_until md_is md127 degraded 1
	fill /dev/md/data 1 1M
	replug 1
	wait_until md_is md127 degraded 0
	unplug 0
	settle
	assert_health data degraded 0
	verify /dev/md/data 1 1M
}

@test "an array of arrays comes up with its links" {
	local i
	mdkeep create left --level 1 --assume-clean "${DISKS[@]:0:2}"
	mdkeep create right --level 1 --assume-clean "${DISKS[@]:2:2}"
	mdkeep create both --level 0 /dev/md/left /dev/md/right
	partition /dev/md/both +
	mkswap -q -L inner /dev/md/both1
	mdkeep stop --all
	udevadm trigger --action=add --sysname-match='vd*' --settle
	wait_until test -b /dev/disk/by-label/inner
	settle
	for i in /dev/md/{left,right,both,both1} /dev/disk/by-id/md-name-guest:both{,-part1}; do
		[[ -b $i ]] || fail "$i is missing"
	done
}

@test "beside mdadm's rule, ours does nothing" {
	new_array data 1 2
	mdkeep stop data
	echo "# stands for mdadm's" >64-md-raid-assembly.rules
	udev_rules 64-md-raid-assembly.rules
	udevadm trigger --action=add --settle "${DISKS[@]:0:2}"
	assert_no_array
}
