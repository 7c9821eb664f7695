# The list of disks.
load lib
use native
use smartctl

@test "disks gives each disk's place, health and use, and reads no member" {
	local before after
	new_array data 1 2 --spare "${DISKS[2]}"
	mkswap -q "${DISKS[3]}"
	partition "${DISKS[4]}" 8M +
	mkfs.ext4 -q -L home "${DISKS[4]}2"
	smart_says "${DISKS[0]}" "{$SMART_SOUND}"
	smart_says "${DISKS[1]}" "{$SMART_SOUND,$SMART_PENDING}"
	count_io before read-sectors "${DISKS[@]:0:3}"
	run -0 mdkeep disks
	count_io after read-sectors "${DISKS[@]:0:3}"
	assert_equal "$after" "$before"
	assert_matches 'DISK0 +pci-[^ ]+ +38 C +ok +data: slot 0, in sync'
	assert_matches 'DISK1 [^/]* warning +data: slot 1.*DISK2 [^/]* data: spare.*DISK3 [^/]* a swap area'
	assert_matches "2 partitions.*${DISKS[4]}2 [^/]* ext4 filesystem labelled home.*DISK5 [^/]* blank"
	assert_matches 'DISK1\): pending sectors: 8'

	run -0 mdkeep disks --json
	assert_json '.disks[].blank' $'false\nfalse\nfalse\nfalse\nfalse\ntrue\ntrue\ntrue'
	assert_json '.disks[1].array.name' data
	assert_json '.disks[4].partitions[1].contents[0].type' ext4

	run -1 mdkeep disks --locate DISK1
	assert_contains "${DISKS[1]} (serial DISK1) is in no bay"
	run -0 setpriv --reuid 65534 /usr/sbin/mdkeep disks
	refute_contains blank
}
