# Containers with udevd running. It has no switches in its environment, and virtio disks have serial numbers for us.
# vm: udev=yes disks=4x64M
load ../lib

setup() {
	standard_setup
	use native
	use containers
	unset IMSM_DEVNAME_AS_SERIAL
	echo 'ENV{IMSM_NO_PLATFORM}="1", ENV{MDADM_NO_SYSTEMCTL}="1"' >00-switches.rules
	udev_rules 00-switches.rules "$REPO"/udev/*.rules
	mkdir -p /etc/mdadm
}

# comes_up FORMAT
comes_up() {
	new_array data 1 2 --metadata "$1" --size 16M --spare "${DISKS[2]}"
	partition /dev/md/data +
	mkswap -q -L inner /dev/md/data1
	fill /dev/md/data1 1 1M 1M
	mdkeep stop data
	unplug 0
	unplug 1
	replug 1
	settle
	[[ -b /dev/md/${1}0 && ! -e /dev/md/data && ! -e ${DISKS[1]}1 && ! -e /dev/disk/by-label/inner ]]
	replug 0
	settle
	wait_until test /dev/disk/by-label/inner -ef /dev/md/data1
	assert_contains "MD_CONTAINER=/dev/md/${1}0" "$(udevadm info /dev/md/data)"
	verify /dev/md/data1 1 1M 1M
	udevadm trigger --action add "${DISKS[2]}"
	settle
	unplug 0
	wait_until test -e "/sys/block/md126/md/dev-${DISKS[2]##*/}"
	wait_synced /dev/md/data
	fill /dev/md/data1 2 1M 1M
	unplug 1
	settle
	verify /dev/md/data1 2 1M 1M
}

@test "an IMSM mirror comes up as its disks do, and outlives them" {
	comes_up imsm
}

@test "a DDF mirror comes up as its disks do, and outlives them" {
	comes_up ddf
}

@test "POLICY makes a blank disk a spare of a container" {
	new_array data 1 2 --metadata ddf --size 4M
	fill /dev/md/data 1 1M
	echo 'POLICY domain=all path=* action=spare' >>/etc/mdadm/mdadm.conf
	unplug 0
	unplug 3
	settle
	replug 3
	wait_until test -e "/sys/block/md126/md/dev-${DISKS[3]##*/}"
	wait_synced /dev/md/data
	unplug 1
	settle
	verify /dev/md/data 1 1M
}
