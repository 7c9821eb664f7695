# Reshapes that are interrupted or turned round, and what lies on an array that changes size.
# vm: disks=8x12M,2x256M,1x320M
load ../lib
use native
use grow

finish_and_verify() {
	sync_speed fast
	mdkeep wait md0 >/dev/null 2>&1
	assert_shape "$1"
	verify /dev/md0 1 12M
	assert_parity_agrees
}

filled_array() {
	small_array "$@"
	fill /dev/md0 1 12M
}

@test "a killed helper with room: it stalls, takes writes, and --continue ends it" {
	local pid
	OFFSET=512K SIZE=11M filled_array 5 3
	slow_reshape --chunk 32K
	helper_pid pid
	kill -KILL "$pid"
	sync_speed fast
	wait_until is_stalled
	fill /dev/md0 1 12M
	status_has grow-stalled
	mdkeep grow md0 --continue
	finish_and_verify '5 3 32'
}

@test "a clean stop with room: mdadm can assemble it" {
	filled_array 5 3
	slow_reshape --chunk 128K
	mdadm --stop --quiet /dev/md0
	MDADM_NO_SYSTEMCTL=1 mdadm --assemble --quiet /dev/md0 "${DISKS[@]:0:3}" 3>&-
	finish_and_verify '5 3 128'
}

@test "a member fails in a reshape without room" {
	filled_array 6 4 --metadata 0.90
	slow_reshape --chunk 128K
	mdkeep fail md0 "${DISKS[0]}" --yes
	sync_speed fast
	wait_until md_is md0 reshape_position none
	verify /dev/md0 1 12M
}

@test "a damaged backup is refused" {
	local backups
	filled_array 5 3 --metadata 0.90
	slow_reshape --chunk 128K
	mdadm --quiet --stop /dev/md0
	backups=(/var/lib/mdkeep/reshape/*)
	cp "${backups[0]}" good
	fill "${backups[0]}" 9 3M 4K
	refused needs-backup assemble md0 "${DISKS[@]:0:3}"
	assert_contains checksum
	mdkeep assemble md0 "${DISKS[@]:0:3}" --backup-file "$PWD/good"
	finish_and_verify '5 3 128'
}

@test "a backup may lie neither on the array nor in memory" {
	small_array 5 3 --metadata 0.90
	mkfs.ext4 -q /dev/md0
	mkdir mnt && mount /dev/md0 mnt
	refused on-array grow md0 --chunk 128K --backup-file mnt/backup
	refused not-lasting grow md0 --chunk 128K --backup-file /run/backup
}

@test "revert: more disks" {
	filled_array 5 3
	slow_reshape --add "${DISKS[3]}"
	mdkeep grow md0 --revert
	finish_and_verify '5 3'
}

@test "revert: a new chunk in place" {
	SIZE=12224K filled_array 5 3 --metadata 1.0
	slow_reshape --chunk 32K
	mdkeep grow md0 --revert
	finish_and_verify '5 3 64'
}

@test "revert: a new chunk in 0.90, by a second reshape" {
	filled_array 5 3 --metadata 0.90
	slow_reshape --chunk 128K
	mdkeep grow md0 --revert
	finish_and_verify '5 3 64'
}

@test "revert: more disks without room" {
	filled_array 5 3 --metadata 0.90
	slow_reshape --add "${DISKS[3]}"
	mdkeep grow md0 --revert
	finish_and_verify '5 3'
}

@test "revert: raid10" {
	filled_array 10 4
	sync_speed 1000
	mdkeep grow md0 --chunk 128K
	wait_until has_moved
	mdkeep grow md0 --revert
	finish_and_verify '10 4 64'
}

@test "revert: raid0" {
	filled_array 0 2
	slow_reshape --add "${DISKS[2]}"
	mdkeep grow md0 --revert
	finish_and_verify '0 2'
}

@test "revert: in mdadm's grammar" {
	filled_array 5 3
	slow_reshape --add "${DISKS[3]}"
	ours --stop /dev/md0
	ours --assemble /dev/md0 --update=revert-reshape "${DISKS[@]:0:4}"
	finish_and_verify '5 3'
}

@test "it queues behind a check, and the same command again is no error" {
	filled_array 5 3
	sync_speed 100
	md_set md0 sync_action check
	run -0 mdkeep grow md0 --add "${DISKS[3]}" --json
	assert_json .outcome queued
	run -0 mdkeep grow md0 --add "${DISKS[3]}"
	status_has grow-pending
	finish_and_verify '5 4'
}

@test "members that have grown are used, with superblocks at either end" {
	local version one two
	for version in 1.2 1.0 0.90; do
		truncate -s 8M one two
		one=$(losetup --find --show one) two=$(losetup --find --show two)
		mdadm --create /dev/md0 --quiet --run --level 1 -n 2 --metadata $version --bitmap internal "$one" "$two"
		fill /dev/md0 1 4M
		truncate -s 16M one two
		losetup --set-capacity "$one" && losetup --set-capacity "$two"
		mdkeep grow md0 --size max --wait
		mdadm --stop --quiet /dev/md0 && mdadm --assemble --quiet /dev/md0 "$one" "$two"
		(($(</sys/block/md0/size) > 13 * 2048))
		assert_md md0 consistency_policy bitmap
		verify /dev/md0 1 4M
		mdadm --stop --quiet /dev/md0
		losetup --detach "$one" "$two" && rm one two
	done
}

@test "contents: partitions, swap and LUKS are measured" {
	small_array 5 3
	partition /dev/md0 7M
	refused cuts-data grow md0 --devices 2
	mdkeep grow md0 --size 5M
	wipefs --all --quiet /dev/md0
	mkswap --quiet /dev/md0
	refused cuts-data grow md0 --size 4M
	cryptsetup luksFormat --batch-mode --type luks1 --pbkdf-force-iterations 1000 /dev/md0 - <<<key
	refused unknown-contents grow md0 --size 4M
	run -1 ours --grow /dev/md0 --size 4M
	cryptsetup open --key-file - /dev/md0 inner <<<key
	cryptsetup resize --size 8192 inner
	refused cuts-data grow md0 --size 2M
	mdkeep grow md0 --size 4M
}

@test "contents: an LVM volume is measured and grown" {
	small_array 5 3
	lvm pvcreate --quiet --quiet /dev/md0
	refused cuts-data grow md0 --size 4M
	mdkeep grow md0 --add "${DISKS[3]}" --resize-fs --wait
	assert_matches '18\.00m' "$(lvm pvs --noheadings -o pv_size /dev/md0)"
}

@test "contents: XFS is measured and grown, mounted or not" {
	mdadm --create /dev/md0 --quiet --run --force --level 1 -n 1 --size 304M "${DISKS[10]}" 2>/dev/null
	mkfs.xfs -q -K /dev/md0
	refused cuts-data grow md0 --size 300M --degraded
	mdkeep grow md0 --size 310M --resize-fs --degraded --wait
	mkdir mnt && mount /dev/md0 mnt
	mdkeep grow md0 --size 316M --resize-fs --degraded --wait
	assert_contains "blocks=$((316 * 256))" "$(xfs_growfs -n mnt)"
	refused cuts-data grow md0 --size 312M --degraded
}

@test "mdadm's grammar ends where mdadm does" {
	local story words tool results status size
	for story in '5 3: --bitmap internal' '5 3: --bitmap none' '5 3: --size max' '1 2: --size max' '1 2: -n 3' \
		'1 3: -n 2' '1 2: -l 5' '1 2: -l 0' "0 2: -l 10 -a ${DISKS[*]:2:2}" '0 2: -l 4' '0 2: -l 5' '4 3: -l 5' '5 3: -n 4' '5 3: -n 2' \
		'5 3: -l 6' '5 3: --array-size 8M' '10 4: -l 0' '1 2: -n 3 --force'; do
		results=()
		for tool in mdadm ours; do
			[[ $story == 0* ]] && size=max || size=2M
			# shellcheck disable=SC2086
			SIZE=$size small_array ${story%%:*}
			read -ra words <<<"${story#*:}"
			status=0
			MDADM_NO_SYSTEMCTL=1 "$tool" --grow /dev/md0 "${words[@]}" >/dev/null 2>&1 3>&- || status=$?
			"$tool" --wait /dev/md0 || true
			shape_is none || true
			# raid4 has one layout, whatever the number says.
			[[ $SHAPE != 4* ]] || SHAPE=${SHAPE/ 5 (/ 0 (}
			results+=("$status $SHAPE $(</sys/block/md0/size) $(</sys/block/md0/md/consistency_policy)")
			reset_guest
		done
		[[ ${results[0]} == "${results[1]}" ]] || differences+="$story: ${results[0]} / ${results[1]}"$'\n'
	done
	assert_equal "${differences:-}" ''
}

@test "mdkeep's own arrays have room at both ends" {
	local disk loops=()
	for _ in 1 2 3 4; do
		loop_disk disk 64M
		loops+=("$disk")
	done
	mdkeep create md0 --level 5 --assume-clean --yes "${loops[@]}" >/dev/null
	run -0 mdkeep grow md0 --add "${DISKS[8]}" --dry-run
	assert_matches 'MiB down.*members alone'
	run -0 mdkeep grow md0 --devices 3 --truncate --dry-run
	assert_matches 'MiB up.*members alone'
}

@test "a disk whose SMART says that it is failing is refused" {
	small_array 5 3
	mkdir bin
	cat >bin/smartctl <<-'END'
		#!/bin/sh
		echo '{"smartctl": {"exit_status": 8}, "smart_status": {"passed": false}}'
		exit 8
	END
	chmod +x bin/smartctl
	PATH=$PWD/bin:$PATH refused member-faults grow md0 --chunk 128K
	PATH=$PWD/bin:$PATH run -0 mdkeep grow md0 --chunk 128K --despite-faults --dry-run
	assert_contains 'may not survive'
}
