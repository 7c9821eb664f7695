# fail, remove, add and replace on containers and volumes.
# vm: disks=6x64M,1x40M,1x6M
load ../lib
use volumes

spare_serves_both() {
	filled_volumes "$1" 3 5:3 5:3
	mdkeep add v "${DISKS[3]}"
	run -0 mdkeep status w --json
	assert_json '.arrays[0].members[3].state' spare
	sync_speed 100
	mdkeep fail box DISK0 --yes
	run -0 mdkeep status box --json
	assert_json '[.arrays[1:][].sync.action] | unique' '["recover"]'
	refute_contains NEW-DISK
	sync_speed fast
	mdkeep wait box
	run -4 mdkeep status --check
	assert_contains DISK0
	paste_advice v
	mdkeep status --check
	verify_volumes
	restart_volumes mdadm "${DISKS[@]:2:2}"
}

@test "IMSM: one spare serves both volumes" {
	spare_serves_both imsm
}

@test "DDF: one spare serves both volumes" {
	spare_serves_both ddf
}

replace_working() {
	filled_volumes "$1" 2 1:2 1:2
	run -0 mdkeep replace v slot:0 "${DISKS[2]}" --yes --wait
	mdkeep wait box
	refute in_container "${DISKS[0]}"
	mdkeep status --check
	run -0 mdkeep replace v "${DISKS[0]}" "${DISKS[2]}"
	restart_volumes mdadm "${DISKS[2]}"
}

@test "IMSM: a working disk is replaced in both volumes" {
	replace_working imsm
}

@test "DDF: a working disk is replaced in both volumes" {
	replace_working ddf
}

failed_disk_returns() {
	filled_volumes "$1" 2 1:2
	mdkeep fail v "${DISKS[1]}" --yes
	fill /dev/md/v 7 4M
	refused cannot-re-add add v "${DISKS[1]}" --re-add
	mdkeep add v "${DISKS[1]}" --wait
	mdkeep status --check
	mdkeep fail v "${DISKS[0]}" --yes
	mdkeep remove v "${DISKS[0]}"
	verify /dev/md/v 7 4M
	fill /dev/md/v 1 4M
	mdkeep add box "${DISKS[0]}" --wait
	restart_volumes mdadm "${DISKS[0]}"
}

@test "IMSM: a failed disk goes back, and is rebuilt in full" {
	failed_disk_returns imsm
}

@test "DDF: a failed disk goes back, and is rebuilt in full" {
	failed_disk_returns ddf
}

guards_each_volume() {
	filled_volumes "$1" 2 1:2 0:2
	refused last-copy fail v "${DISKS[0]}"
	assert_contains 'data in w'
	refused last-copy replace v "${DISKS[0]}" "${DISKS[2]}"
	refute in_container "${DISKS[2]}"
	refused member-active remove box "${DISKS[0]}"
	refused no-redundancy add w "${DISKS[2]}"
	mdkeep stop w
	refused last-copy fail v "${DISKS[0]}"
	assert_contains stopped
	run -0 mdkeep status box --check
	assert_contains 'volume w is not running'
	mdkeep assemble w

	# The kernel asks nobody.
	md_set /dev/md/v "dev-${DISKS[0]#/dev/}/state" faulty
	wait_until has_health w warning
	assert_contains failed-in-container
	verify_volumes
}

@test "IMSM: no disk is failed that a RAID0 needs, running or stopped" {
	guards_each_volume imsm
}

@test "DDF: no disk is failed that a RAID0 needs, running or stopped" {
	guards_each_volume ddf
}

refusals() {
	local before
	filled_volumes "$1" 3 1:2
	mkswap -q "${DISKS[3]}"
	partition "${DISKS[4]}" +
	wait_until md_is /dev/md/v array_state clean
	before=$(checksum "${DISKS[@]:3}")
	refused holds-data add box "${DISKS[3]}"
	refused not-a-disk add box "${DISKS[4]}1"
	run -3 mdkeep add box "${DISKS[7]}"
	refused no-journal add v "${DISKS[5]}" --journal
	refused unsupported add v "${DISKS[5]}" --write-mostly
	refused not-active fail box "${DISKS[2]}"
	refused no-such-member fail v "${DISKS[5]}"
	refused unsupported expect v 1
	refused unsupported grow v --checksums on --spare "${DISKS[5]}"
	refused unsupported scrub bad-blocks v --clear
	run -3 mdkeep tune box
	mdkeep add box "${DISKS[5]}" --dry-run
	assert_equal "$(checksum "${DISKS[@]:3}")" "$before"
	assert_md /dev/md/v array_state clean
	mdkeep add box "${DISKS[3]}" --wipe --yes
	mdkeep remove v "${DISKS[2]}"
	mdkeep add v "${DISKS[2]}"
	mdkeep status --check
}

@test "IMSM: what is refused changes nothing" {
	refusals imsm
}

@test "DDF: what is refused changes nothing" {
	refusals ddf
}

unplugged() {
	filled_volumes "$1" 3 5:3
	mdkeep add box "${DISKS[3]}"
	mdkeep remove box "${DISKS[3]}"
	unplug 1
	wait_until has_health v degraded
	assert_contains DISK1
	paste_advice v "${DISKS[4]}"
	mdkeep wait v
	mdkeep status --check
	verify_volumes
}

@test "IMSM: an unplugged disk is named, and the advice replaces it" {
	unplugged imsm
}

@test "DDF: an unplugged disk is named, and the advice replaces it" {
	unplugged ddf
}

# The container is mdadm's, and so at first is the metadata monitor.
mdadm_grammar() {
	new_container mdadm "$1" 2
	new_volume mdadm v 1 2
	fill /dev/md/v 1 4M
	for array in /dev/md/box /dev/md/v; do
		assert_equal "$(ours --detail --export "$array" | grep -v RESHAPE | sort)" \
			"$(mdadm --detail --export "$array" | grep -v RESHAPE | sort)"
	done
	assert_equal "$(ours --detail --scan --verbose)" "$(mdadm --detail --scan --verbose)"
	run -0 ours --detail --test /dev/md/box /dev/md/v
	run -1 ours /dev/md/v --replace "${DISKS[0]}"
	ours /dev/md/v --fail "${DISKS[0]}"
	run -1 ours --detail --test /dev/md/v
	assert_contains 'Total Devices : 1'
	run -1 ours --detail --test /dev/md/box
	run -2 ours /dev/md/v --fail "${DISKS[1]}"
	ours /dev/md/box --remove failed
	refute in_container "${DISKS[0]}"
	sync_speed 2000
	ours /dev/md/box --add "${DISKS[2]}"
	run -0 ours --wait /dev/md/v
	restart_volumes mdadm "${DISKS[2]}"
}

@test "IMSM: mdadm's grammar reports and manages what mdadm has made" {
	mdadm_grammar imsm
}

@test "DDF: mdadm's grammar reports and manages what mdadm has made" {
	mdadm_grammar ddf
}
