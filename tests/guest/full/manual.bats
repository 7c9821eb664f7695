# The commands of the manual's pages, each in the state that its page describes, with files on the array.
# recovery_guide.bats and tests/host/full/walks.bats have the other pages.
# vm: disks=8x24M
TEST_TIMEOUT=400
load ../lib
use rescue
use scrub
use kernels
use monitor
use manual

A=/dev/md/data

setup() {
	standard_setup
	hurry_kernel
}

make_files() {
	mkfs.ext4 -q -F -E nodiscard,lazy_itable_init=1,lazy_journal_init=1 $A
	write_files $A 1
}

# with_files LEVEL COUNT [OPTION]...
with_files() {
	new_array data "$1" "$2" --size 4M "${@:3}"
	make_files
}

assert_whole() {
	assert_health data ok "$1"
	assert_files $A 1
}

@test "the README" {
	start_receiver
	follow ../README mdkeep '/^make\|^apt-get /d'
	mountpoint /srv/data
	received ''
}

@test "automation, concepts and booting" {
	follow automation
	make_files
	follow concepts
	stand_in update-initramfs
	project_udev_rules
	follow boot
	file_contains /etc/mdadm/mdadm.conf $A
	assert_whole 1
}

@test "levels" {
	follow levels
	assert_md $A consistency_policy journal
}

@test "checksums" {
	follow checksums '# Checksums'
	make_files
	follow checksums 'When corruption is found'
	follow checksums 'Turn them on or off'
	assert_whole 1
	assert_json '[.arrays[0].members[].checksums] | unique' '["bitmap"]' "$(mdkeep status data --json)"
}

@test "a shared array" {
	follow cluster 'One owner'
	assert_contains '"shared": true' "$(mdkeep examine "${DISKS[0]}" --json)"
}

@test "disks" {
	follow disks
	refute blkid --probe "${DISKS[4]}"
}

@test "firmware RAID" {
	export IMSM_DEVNAME_AS_SERIAL=1
	follow firmware-raid 'Create and start'
	make_files
	follow firmware-raid 'Status, failures'
	follow firmware-raid 'Read the disks'
	mdkeep assemble data
	assert_whole 1
}

@test "growing" {
	with_files 5 3 --chunk 64K
	mkdir -p /srv/data && mount $A /srv/data
	follow growing 'Add a disk'
	follow growing 'Change the level'
	follow growing 'Move to larger'
	umount /srv/data
	sync_speed 1
	follow growing 'Change your mind' 's/^mdkeep wait/sync_speed fast; &/'
	assert_md $A raid_disks 5
	assert_whole 2
}

@test "kernels" {
	with_files 5 3 --consistency bitmap
	mdkeep stop data
	record_block_size 512 "${DISKS[@]:0:3}"
	follow kernels
	mdkeep wait data
	assert_md $A consistency_policy resync
	assert_whole 1
}

@test "alerts" {
	with_files 5 3
	start_receiver
	stand_in sendmail
	stand_in systemctl
	follow monitoring
	received data || received test
	file_contains sendmail.calls admin@example.org
	file_contains /etc/mdadm/mdadm.conf spare-group=rack
}

@test "replacing" {
	with_files 5 3
	follow replacing
	assert_whole 1
	assert_md $A "dev-${DISKS[3]#/dev/}/state" spare
}

@test "scrubbing finds and heals a mismatch" {
	with_files 6 4 --data-offset 1M
	mdkeep stop data && spoil "${DISKS[1]}" 512 && mdkeep assemble data
	FINDS_TROUBLE=1 follow scrubbing '# Scrubbing'
	assert_health data warning 0
	FINDS_TROUBLE=1 follow scrubbing 'If it finds a mismatch'
	assert_whole 2
}

@test "scrubbing leaves a doubt, and bad blocks" {
	with_files 5 3 --data-offset 1M
	mdkeep stop data && spoil "${DISKS[1]}" 4000 && mdkeep assemble data
	run -4 mdkeep scrub start data --wait
	md_set $A sync_action repair
	run -4 mdkeep wait data
	FINDS_TROUBLE=1 follow scrubbing 'Doubtful data'
	assert_whole 1
	md_set $A "dev-${DISKS[0]#/dev/}/bad_blocks" '3072 8'
	mkdir -p /srv/data && mount $A /srv/data
	FINDS_TROUBLE=1 follow scrubbing 'Unreadable sectors' "s,^mount ,&$A ,"
	umount /srv/data
	assert_whole 1
}

@test "tuning" {
	with_files 5 3
	follow tuning '' 's/^mdkeep bench .*/& --time 1s/'
	assert_whole 1
}
