# Replacing a partitioned disk in all its arrays.
# vm: udev=yes
load lib

# two_mirrors TABLE FIRST SECOND: both disks get the table, and those partitions form boot and root.
two_mirrors() {
	local disk
	use native
	project_udev_rules
	for disk in "${DISKS[@]:0:2}"; do
		sfdisk --quiet --lock --no-reread "$disk" <<<"$1"
	done
	settle
	mdkeep create boot --level 1 --metadata 1.0 --assume-clean "${DISKS[0]}$2" "${DISKS[1]}$2"
	mdkeep create root --level 1 --assume-clean "${DISKS[0]}$3" "${DISKS[1]}$3"
	fill /dev/md/boot 1 1M
	fill /dev/md/root 2 1M
}

layout_of() {
	sfdisk --dump "$1" | sed -n 's/^.* : //; s/, uuid=[^,]*//; /^start/p'
}

# With the survivor failed, only the new disk can answer.
assert_swapped() {
	assert_equal "$(layout_of "$1")" "$(layout_of "${DISKS[0]}")"
	assert_contains "No errors detected" "$(sfdisk --verify "$1" 2>&1)"
	assert_equal "$(sfdisk --dump "$1" 2>&1 | grep -iE 'corrupt|not on the end|mismatch')" ''
	assert_equal "$({ sfdisk --dump "$1" && sfdisk --dump "${DISKS[0]}"; } | grep -oE '(uuid=|label-id).*' | sort | uniq -d)" ''
	mdkeep incremental remove "${DISKS[0]}$2"
	mdkeep incremental remove "${DISKS[0]}$3"
	verify /dev/md/boot 1 1M
	verify /dev/md/root 2 1M
}

@test "an unplugged GPT disk is replaced by a larger one" {
	local old=${DISKS[1]} large small
	two_mirrors $'label: gpt\n,2M,U\n,8M,R\n,+,R' 2 3
	unplug 1
	settle
	assert_health root degraded 0
	refused degraded replace root "${DISKS[0]}" "${DISKS[2]}"
	loop_disk small 20M
	refused too-small replace root DISK1 "$small"
	run -0 mdkeep replace root slot:1 "${DISKS[2]}" --whole-disk --dry-run
	assert_contains "joins boot"
	refute sfdisk --dump "${DISKS[2]}"
	loop_disk large 40M
	run -0 mdkeep replace root "$old" "$large" --wait --yes
	assert_contains "mkfs.vfat -F32 ${large}p1"
	assert_swapped "$large" 2 3
}

@test "a working MBR disk with logical partitions is replaced, and a used disk needs --wipe" {
	two_mirrors $'label: dos\n,8M,R,*\n,+,E\n,2M,S\n,+,R' 1 6
	mkswap -q "${DISKS[2]}"
	refused holds-data replace boot "${DISKS[1]}" "${DISKS[2]}"
	run -0 mdkeep replace boot "${DISKS[1]}" "${DISKS[2]}" --wipe --wait --yes
	assert_contains "grub-install ${DISKS[2]}"
	refute grep -q "${DISKS[1]##*/}" /proc/mdstat
	assert_swapped "${DISKS[2]}" 1 6
}

@test "one pasted command repairs every array of a dead disk" {
	two_mirrors $'label: gpt\n,8M,R\n,+,R' 1 2
	sync_speed fast
	unplug 1
	settle
	run -0 mdkeep add root "${DISKS[2]}" --no-partition --dry-run
	assert_contains "Add ${DISKS[2]} (serial DISK2) to root"
	run -0 mdkeep status
	assert_equal "$(grep -c 'Fault:' <<<"$output") $(grep -c 'mdkeep \(add\|replace\)' <<<"$output")" '1 1'
	next=$(sed -n "s|^ *Next: \(.*\)NEW-DISK|\1${DISKS[2]}|p" <<<"$output")
	$next --wait
	run -0 mdkeep status --check
	run -0 mdkeep add root "${DISKS[2]}"
	assert_contains 'already a member'
	assert_swapped "${DISKS[2]}" 1 2
}

@test "a disk that no roster knows is made up for, and one that comes back keeps its partitions" {
	local table
	two_mirrors $'label: dos\n,8M,R\n,+,R' 1 2
	sync_speed fast
	drop /dev/md/boot "${DISKS[1]}1"
	drop /dev/md/root "${DISKS[1]}2"
	table=$(sfdisk --dump "${DISKS[1]}")
	run -0 mdkeep add boot "${DISKS[1]}" --wait
	assert_equal "$(sfdisk --dump "${DISKS[1]}")" "$table"
	assert_md /dev/md/root degraded 0
	drop /dev/md/boot "${DISKS[1]}1"
	drop /dev/md/root "${DISKS[1]}2"
	rm -r /run/mdkeep/rosters /var/lib/mdkeep/rosters
	run -0 mdkeep add boot "${DISKS[2]}" --wait
	assert_swapped "${DISKS[2]}" 1 2
}
