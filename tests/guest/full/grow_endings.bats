# Shrinks under partition tables and open devices, root arrays, and grows that fail.
load ../lib
use grow
use native
use endings

@test "a GPT survives a smaller size, another level, and mdadm's two steps" {
	partitioned_array 6 6
	mdkeep grow md0 --size 5M
	assert_table_fits
	ours --grow /dev/md0 --size 4M
	assert_table_fits
	ours --grow /dev/md0 --array-size 12M
	assert_table_fits
	ours --grow /dev/md0 --raid-devices 5
	mdkeep wait md0
	assert_table_fits
	mdkeep grow md0 --level 5 --devices 3 --wait --yes
	assert_table_survives 6
}

@test "a GPT that mdadm's --array-size has hidden is still measured and rewritten" {
	partitioned_array 5 4
	mdadm --grow /dev/md0 --array-size 12M
	ours --grow /dev/md0 --raid-devices 3
	mdkeep wait md0
	assert_table_survives 4
}

@test "a filesystem that mdadm's --array-size has cut is not cut for good" {
	small_array 5 4
	mkfs.ext4 -q /dev/md0
	mdadm --grow /dev/md0 --array-size 12M
	run -1 ours --grow /dev/md0 --raid-devices 3
	refused cuts-data grow md0 --devices 3
}

@test "a GPT of 4096-byte blocks is rewritten" {
	local a b
	loop_disk a 16M 4096 && loop_disk b 16M 4096
	mdadm --create /dev/md0 --quiet --run --assume-clean --level 1 -n 2 "$a" "$b"
	partition /dev/md0 3M
	TABLE=$(table_of_md0)
	mdkeep grow md0 --size 6M
	assert_table_fits
}

@test "a refused or dry shrink leaves the GPT, and one with a damaged first copy is refused until it is repaired" {
	local before
	partitioned_array 1 2
	before=$(checksum /dev/md0)
	refused cuts-data grow md0 --size 4M
	run -0 mdkeep grow md0 --size 5M --dry-run
	assert_contains 'GPT is first rewritten'
	assert_equal "$(checksum /dev/md0)" "$before"
	dd if=/dev/zero of=/dev/md0 bs=512 seek=1 count=1 conv=fsync status=none
	refused damaged-gpt grow md0 --size 5M
	run -1 ours --grow /dev/md0 --size 5M
	run -0 mdkeep grow md0 --size 5M --truncate --dry-run
	echo w | fdisk /dev/md0
	mdkeep grow md0 --size 5M
	assert_table_fits
}

# is_kept TEXT: no way of shrinking md0 from 18 MiB to 12 is taken.
is_kept() {
	refused cuts-user grow md0 --devices 3 --truncate
	assert_contains "$1"
	run -1 ours --grow /dev/md0 --size 4M
	run -1 ours --grow /dev/md0 --array-size 12M
	assert_equal "$(</sys/block/md0/size)" 36864
}

@test "nothing that is open on the array is cut" {
	local loop pid
	small_array 5 4
	dmsetup create user --table '0 8192 striped 2 128 /dev/md0 0 /dev/md0 24576'
	is_kept /dev/mapper/user
	dmsetup remove user
	dmsetup create user --table '0 8 delay /dev/md0 0 0'
	is_kept 'may use all of it'
	dmsetup remove user
	addpart /dev/md0 1 24576 2048
	is_kept /dev/md0p1
	delpart /dev/md0 1
	loop=$(losetup --find --show /dev/md0)
	is_kept "$loop"
	losetup --detach "$loop"
	mdadm --build /dev/md1 --quiet --level 1 -n 2 /dev/md0 missing
	is_kept /dev/md1
	mdadm --stop --quiet /dev/md1
	mkswap --quiet /dev/md0 && swapon /dev/md0
	refused cuts-data grow md0 --devices 3 --truncate
	swapoff /dev/md0
	wipefs --quiet --all /dev/md0
	python3 -c 'import os, signal; os.open("/dev/md0", os.O_EXCL); open("claimed", "w"); signal.pause()' 3>&- &
	pid=$!
	wait_until test -e claimed
	is_kept 'claimed by another program'
	kill "$pid"
	wait "$pid" || true
	mdkeep grow md0 --devices 3 --truncate --yes --wait
}

# as_system DEVICE PLACE ARGUMENT...: mdkeep in a system whose / is the device, or (with the place "usr") whose /usr
# is. Its /var is another disk.
as_system() {
	mkdir -p root
	# shellcheck disable=SC2016
	unshare --mount bash -ec '
		if [[ $2 == usr ]]; then
			mount -t tmpfs none root && mkdir root/usr && mount "$1" root/usr
		else
			mount "$1" root
		fi
		cd root && mkdir -p var usr
		for folder in usr/{bin,sbin,lib,lib64} dev proc sys run etc job; do
			mkdir -p $folder && mount --rbind /$folder $folder
		done
		for link in bin sbin lib lib64; do ln -sfn usr/$link $link; done
		mount "$3" var && mkdir -p var/lib
		exec chroot . "${@:4}"' - "$1" "$2" "${DISKS[7]}" "$(type -P mdkeep)" "${@:3}"
}

@test "a root array is not reshaped in place, on a partition or mapping either, or as /usr" {
	mkfs.ext4 -q "${DISKS[7]}"
	small_array 5 3 --metadata 0.90
	partition /dev/md0 8M
	mkfs.ext4 -q /dev/md0p1
	run -3 as_system /dev/md0p1 root grow md0 --chunk 32K --yes
	assert_contains --despite-initramfs
	run -1 as_system /dev/md0p1 root mdadm --grow /dev/md0 --chunk 32 --backup-file /var/backup
	assert_contains initramfs
	dmsetup create system --table '0 16384 linear /dev/md0p1 0'
	run -3 as_system /dev/dm-0 usr grow md0 --add "${DISKS[3]}" --yes --json
	assert_json .error.code root-array
	assert_shape '5 3 64'
	run -3 as_system /dev/dm-0 root grow md0 --chunk 32K --despite-initramfs
	assert_contains 'cannot boot by itself'
	run -0 as_system /dev/dm-0 root grow md0 --chunk 32K --despite-initramfs --yes --wait
	assert_shape '5 3 32'
}

@test "a root array with room is reshaped, once its ARRAY line allows it" {
	mkfs.ext4 -q "${DISKS[7]}"
	small_array 5 3
	mkfs.ext4 -q /dev/md0
	mkdir -p /etc/mdadm
	mdadm --detail --scan --verbose >/etc/mdadm/mdadm.conf
	run -3 as_system /dev/md0 root grow md0 --add "${DISKS[3]}" --yes
	assert_contains 'mdkeep config save'
	mdkeep config save --boot-image keep --yes
	run -0 as_system /dev/md0 root grow md0 --add "${DISKS[3]}" --yes --wait
	assert_contains 'members alone'
	assert_shape '5 4'
}

@test "a journal that cannot serve is refused before the bitmap goes" {
	local wide tiny
	loop_disk wide 32M 4096 && loop_disk tiny 2M
	small_array 5 3 --bitmap internal
	refused mixed-blocks grow md0 --journal "$wide"
	run -3 mdkeep grow md0 --journal "$tiny" --yes
	assert_md md0 consistency_policy bitmap
}

# small_state_disk SIZE: /var/lib/mdkeep on a filesystem of its own, whose free blocks are left in FREE.
small_state_disk() {
	mkfs.ext4 -q -m0 -O ^has_journal "${DISKS[7]}" "$1"
	mkdir -p /var/lib/mdkeep && mount "${DISKS[7]}" /var/lib/mdkeep
	FREE=$(stat -fc %f /var/lib/mdkeep)
}

assert_space_is_back() {
	assert_equal "$(ls -A /var/lib/mdkeep/reshape)" ''
	(($(stat -fc %f /var/lib/mdkeep) > FREE * 9 / 10))
}

@test "a backup that does not fit gives the space back, and the bitmap returns with its chunk" {
	SIZE=24M small_array 5 3 --metadata 0.90 --bitmap internal --bitmap-chunk 1M
	fill /dev/md0 1 2M
	small_state_disk 8M
	run -1 mdkeep grow md0 --chunk 128K --bitmap none --yes --wait
	assert_contains 'No space'
	assert_space_is_back
	assert_md md0 consistency_policy bitmap
	assert_md md0 bitmap/chunksize 1048576
	verify /dev/md0 1 2M
}

@test "so it is when the step fails in the helper, and after a cancel" {
	SIZE=24M small_array 5 3 --metadata 0.90 --bitmap internal
	small_state_disk 8M
	sync_speed 100
	md_set md0 sync_action check
	mdkeep grow md0 --chunk 128K --bitmap none --yes
	sync_speed fast
	run mdkeep wait md0
	assert_contains 'No space'
	assert_space_is_back
	assert_md md0 consistency_policy bitmap
	mdkeep grow md0 --cancel
	assert_space_is_back
	assert_no_grow_left
}

@test "a grow that is cancelled in mid-reshape gets its PPL back" {
	small_array 5 3 --consistency-policy ppl --data-offset 4M
	fill /dev/md0 1
	slow_reshape --chunk 128K
	assert_md md0 consistency_policy resync
	mdkeep grow md0 --cancel
	sync_speed fast
	mdkeep wait md0
	assert_md md0 consistency_policy ppl
	assert_no_grow_left
	verify /dev/md0 1
}
