# What create and add refuse to overwrite, and undo.
load lib
use native

stage_ext4() { mkfs.ext4 -q -L precious "$1"; }
stage_xfs() { mkfs.xfs -q -l size=64m,lazy-count=1 -K "$1"; }
stage_swap() { mkswap -q "$1"; }
stage_gpt() { partition "$1" 8M; }
stage_lvm() { lvm pvcreate -q --devices "$1" "$1" >/dev/null; }
stage_luks() {
	cryptsetup luksFormat -q --type luks1 --pbkdf-force-iterations 1000 "$1" <<<secret
}

@test "a disk that holds anything is refused, named and left alone, until --wipe" {
	local spec disk=${DISKS[2]} before
	mdkeep create mirror --level 1 --size 2M "${DISKS[0]}" missing
	for spec in ext4:precious xfs:xfs swap:swap gpt:GPT lvm:LVM luks:LUKS; do
		[[ $spec != xfs:* ]] || loop_disk disk 300M
		"stage_${spec%:*}" "$disk"
		before=$(checksum_range "$disk" 32M)$(checksum "${DISKS[3]}")
		refused holds-data create new --level 1 "${DISKS[3]}" "$disk"
		assert_contains "${spec#*:}"
		refused holds-data add mirror "$disk"
		assert_contains "${spec#*:}"
		assert_equal "$(checksum_range "$disk" 32M)$(checksum "${DISKS[3]}")" "$before"
		run -0 mdkeep create new --level 1 --size 2M --assume-clean --wipe --yes "${DISKS[3]}" "$disk"
		run -0 wipefs --noheadings --output TYPE "$disk"
		assert_equal "$output" linux_raid_member
		[[ ! -e ${disk}1 ]]
		mdkeep stop new
		disk=${DISKS[2]}
		blank "${DISKS[@]:2:2}"
	done
}

@test "another array's member takes --destroy with its name; --wipe and --yes are not enough" {
	local before
	new_array old 1 2
	mdkeep stop old
	mdkeep create mirror --level 1 --size 2M "${DISKS[2]}" missing
	before=$(checksum "${DISKS[@]:0:2}")
	refused holds-data create new --level 1 --wipe "${DISKS[@]:0:2}"
	assert_contains 'mdkeep assemble old'
	refused holds-data add mirror "${DISKS[0]}" --wipe
	refused holds-data create new --level 1 --destroy other "${DISKS[@]:0:2}"
	run -3 mdkeep create new --level 1 --destroy old "${DISKS[@]:0:2}"
	assert_equal "$(checksum "${DISKS[@]:0:2}")" "$before"
	run -0 mdkeep add mirror "${DISKS[0]}" --destroy old --yes
	run -0 mdkeep create new --level 1 --destroy old --yes "${DISKS[1]}" missing
}

@test "a disk in use is refused whatever is given" {
	mkfs.ext4 -q "${DISKS[2]}"
	mkdir mounted
	mount "${DISKS[2]}" mounted
	refused in-use create new --level 1 --wipe "${DISKS[@]:2:2}"
	assert_contains "$PWD/mounted"
	new_array data 1 2
	refused in-use create new --level 1 --wipe --destroy data "${DISKS[0]}" "${DISKS[3]}"
	refused in-use wipe "${DISKS[0]}"
	run -2 mdkeep create new --level 1 "${DISKS[3]}" "${DISKS[3]}"
}

@test "undo brings back wiped superblocks, and can itself be undone" {
	local before wiped
	new_array data 5 3
	fill /dev/md/data 1 2M
	mdkeep stop data
	before=$(checksum "${DISKS[@]:0:3}")
	run -0 mdkeep wipe --yes "${DISKS[@]:0:3}"
	run -1 mdadm --examine "${DISKS[0]}"
	wiped=$(checksum "${DISKS[@]:0:3}")
	run -0 mdkeep undo --dry-run
	assert_equal "$(checksum "${DISKS[@]:0:3}")" "$wiped"
	run -0 mdkeep undo
	assert_equal "$(checksum "${DISKS[@]:0:3}")" "$before"
	run -0 mdkeep undo 3
	assert_equal "$(checksum "${DISKS[@]:0:3}")" "$wiped"
	run -0 mdkeep undo
	run -0 mdkeep assemble data
	verify /dev/md/data 1 2M
}

@test "undo refuses a disk that has been written since, anywhere, or that is in use" {
	local before
	new_array data 1 2
	mdkeep stop data
	mdkeep wipe --yes "${DISKS[0]}"
	fill "${DISKS[0]}" 2 4K 21012K
	before=$(checksum "${DISKS[0]}")
	refused data-changed undo
	assert_equal "$(checksum "${DISKS[0]}")" "$before"

	mdkeep wipe --yes "${DISKS[1]}"
	mdkeep create other --level 1 --wipe --yes "${DISKS[1]}" missing
	fill /dev/md/other 3 1M
	refused in-use undo 3
	mdkeep stop other
	refused data-changed undo 3
	refused data-changed undo
}

@test "undo finds a disk under a new name, and asks where it cannot count the writes" {
	new_array data 1 2
	mdkeep stop data
	mdkeep wipe --yes "${DISKS[1]}"
	unplug 0
	unplug 1
	refused no-such-device undo
	replug 1
	replug 0
	run -3 mdkeep undo
	run -0 mdkeep undo --yes
	run -0 mdkeep assemble data
	assert_health data ok 1
}

@test "a create that fails half-way puts back all that it wrote" {
	local before
	mkfs.ext4 -q "${DISKS[0]}"
	before=$(checksum "${DISKS[@]:0:2}")
	run -1 strace -o /dev/null -P "${DISKS[1]}" -e inject=pwrite64:error=EIO:when=2 \
		mdkeep create data --level 1 --wipe --yes "${DISKS[@]:0:2}"
	assert_contains 'was put back'
	assert_equal "$(checksum "${DISKS[@]:0:2}")" "$before"
	assert_no_array
}

@test "a full /var does not block a change, and the record is still of use" {
	new_array data 1 2
	mdkeep stop data
	mount -t tmpfs -o size=4k full /var/lib/mdkeep
	fill /var/lib/mdkeep/ballast 1 4K
	run -0 mdkeep wipe --yes "${DISKS[@]:0:2}"
	assert_contains /run/mdkeep/undo
	run -0 mdkeep undo
	run -0 mdkeep assemble data
}
