# An array's whole life, with no editor, and with every command run twice.
load lib
use native
use monitor

A=/dev/md/data
CONF=/etc/mdadm/mdadm.conf

# twice ARGUMENT...: the first run changes something, and the second nothing.
twice() {
	run -0 mdkeep "$@" --yes --json
	assert_json .changed true
	run -0 mdkeep "$@" --yes --json
	assert_json .changed false
}

# bats test_tags=slow
@test "each verb is safe to run twice, and ends with its result alone" {
	twice create data --level 5 --size 1M --wait "${DISKS[@]:0:3}"
	refused name-taken create data --level 5 --size 1M --chunk 32K "${DISKS[@]:0:3}"
	twice replace data DISK0 DISK3 --wait
	twice add data DISK4
	twice remove data DISK4
	twice fail data DISK1
	twice replace data slot:1 "${DISKS[5]}" --wait
	twice grow data --size 2M --wait
	twice config save data --spare-group rack
	file_contains $CONF spare-group=rack
	twice config save data --spare-group none
	refute file_contains $CONF spare-group
	twice stop data
	run -1 mdkeep stop nothing
	twice assemble data
	twice wipe DISK0
	run -0 mdkeep fail data DISK2 --yes
	assert_contains 'Next: '
	refute_contains SLOT
}

@test "rename and adopt change the superblocks, the link and mdadm.conf" {
	mdadm_create /dev/md0 1 2 --homehost elsewhere --name old
	fill /dev/md0 1 1M
	mdadm --stop /dev/md0
	mdkeep create old --level 1 --size 1M --assume-clean "${DISKS[@]:2:2}"
	refused name-taken adopt elsewhere:old
	twice destroy old
	mdkeep create old --level 1 --size 1M --assume-clean --wipe --yes "${DISKS[@]:2:2}"
	twice adopt elsewhere:old --name theirs
	verify /dev/md/theirs 1 1M
	refused name-taken rename theirs old
	twice rename theirs data
	assert_contains 'Name : guest:data' "$(mdadm --examine "${DISKS[1]}")"
	refute file_contains $CONF theirs
	mdkeep stop data
	mdadm --assemble $A
	verify $A 1 1M
	mkfs.ext2 -q $A && mkdir mnt && mount $A mnt
	refused in-use rename data other
	refused in-use destroy data
}

# bats test_tags=slow
@test "a raid50 is renamed and destroyed as one, and undo brings it back" {
	new_array old 50 6 --size 1M --chunk 64K
	fill /dev/md/old 1 1M
	refused nested destroy old.g1
	mdkeep rename old data
	assert_health data.g2 ok 1
	run -3 mdkeep destroy data
	twice destroy data
	assert_no_array
	assert_equal "$(mdadm --examine --scan)$(<$CONF)" ''
	mdkeep undo --yes
	mdkeep assemble data
	verify $A 1 1M
}

# bats test_tags=slow
@test "create --from mirrors a filesystem or a partitioned disk in place" {
	mkfs.ext4 -q "${DISKS[0]}"
	mkdir mnt && mount "${DISKS[0]}" mnt
	fill mnt/file 1 8M
	refused in-use create data --from DISK0 DISK1
	umount mnt
	twice create data --from DISK0 DISK1 --wait
	mdkeep fail data DISK0 --yes
	e2fsck -fn $A
	mount $A mnt
	verify mnt/file 1 8M

	partition "${DISKS[2]}" 8M
	fill "${DISKS[2]}" 2 8M 1M
	mdkeep create whole --from "${DISKS[2]}" "${DISKS[3]}" --wait
	mdkeep fail whole DISK2 --yes
	sfdisk --verify /dev/md/whole
	verify /dev/md/whole 2 8M 1M
	fill "${DISKS[4]}" 3 1M
	refused unknown-contents create other --from DISK4 DISK5
}

@test "a rebuild is paused and resumed" {
	new_array data 1 2 --size 4M
	fill $A 1
	drop $A "${DISKS[1]}"
	sync_speed 100
	mdkeep add data DISK2
	twice pause data
	assert_md $A sync_action frozen
	assert_health data degraded 0
	assert_json '.arrays[0].command' 'mdkeep resume data'
	sync_speed fast
	twice resume data
	mdkeep wait data
	drop $A "${DISKS[0]}"
	verify $A 1
}

@test "alert add reaches a running monitor, and keeps its URL from other users" {
	new_array data 1 2
	settings
	start_receiver
	start_monitor
	run -2 mdkeep alert add ops --url ftp://example.org/
	run -2 mdkeep alert add ops --to $'a@example.org\nprogram = /bin/sh'
	twice alert add ops --url "$RECEIVER_URL/raid"
	assert_equal "$(stat -c %a /etc/mdkeep/mdkeep.conf.d/alert-ops.conf)" 600
	wait_until file_contains /run/mdkeep/monitor.json ops
	drop $A "${DISKS[1]}"
	await Fail
}
