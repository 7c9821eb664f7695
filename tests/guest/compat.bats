# Where mdadm's grammar departs from mdadm or goes beyond 4.2, so that the differential test has no oracle.
load lib

A=${DISKS[0]} B=${DISKS[1]} C=${DISKS[2]} D=${DISKS[3]}

# make_array ARRAY LEVEL DEVICE...
make_array() {
	ours -C "$1" -q -R --assume-clean -l "$2" -n $(($# - 2)) -z 2M "${@:3}"
}

@test "mdadm's grammar does not fail the last copy, and -r takes a device" {
	make_array /dev/md0 5 "$A" "$B" "$C"
	fill /dev/md0 1
	run -0 ours /dev/md0 -f "$A" -r "$A"
	run -2 ours /dev/md0 -f "$B"
	assert_contains "last copy"
	assert_md md0 degraded 1
	verify /dev/md0 1
}

@test "--add takes a disk that another array can spare, and no other" {
	make_array /dev/md1 1 "$A" "$B"
	ours -q -S /dev/md1
	make_array /dev/md0 1 "$C" "$D"
	run -0 ours /dev/md0 --add "$A"
	before=$(checksum_range "$B" 1M)
	run -1 ours /dev/md0 --add "$B"
	assert_contains "could not start without $B"
	assert_equal "$(checksum_range "$B" 1M)" "$before"
}

@test "--create asks as 4.2 does, keeps data that is meant to stay, and can be undone" {
	mkfs.ext4 -q "$A" 8M
	run -1 ours -C /dev/md0 -l1 -n2 -e1.0 "$A" missing <<<n
	assert_contains "Continue creating array?"
	run -0 ours -C /dev/md0 -l1 -n2 -e1.0 "$A" missing <<<$'what\nYes'
	e2fsck -fn /dev/md0
	ours -q -S /dev/md0
	run -0 ours --zero-superblock "$A"
	refute mdadm -E "$A"
	mdkeep undo --yes
	mdadm -E "$A"
}

@test "--write-zeroes leaves right parity on used disks" {
	for disk in "$A" "$B" "$C"; do fill "$disk" 1 5M; done
	run -0 ours -C /dev/md0 -R -l5 -n3 -z 2M --write-zeroes "$A" "$B" "$C"
	assert_md md0 degraded 0
	cmp -n 4M /dev/md0 /dev/zero
	verify "$A" 1 1M 4M
	ours --action=check /dev/md0
	wait_idle md0
	assert_md md0 mismatch_cnt 0
}

@test "what is not done is refused, and writes nothing" {
	count_io before writes "$A" "$B"
	for option in -eimsm --bitmap=/tmp/file; do
		run -1 ours -C /dev/md0 -R -l1 -n2 "$option" "$A" "$B"
		assert_matches "does not|not behind an Intel"
	done
	count_io after writes "$A" "$B"
	assert_equal "$after" "$before"
}

@test "--scan with a UUID starts that array alone, listed or not" {
	make_array /dev/md/one 1 "$A" "$B"
	make_array /dev/md/two 1 "$C" "$D"
	mkdir /etc/mdadm
	ours -Db /dev/md/one >/etc/mdadm/mdadm.conf
	uuid=$(md_get /dev/md/two uuid)
	ours -Ss
	run -0 ours --assemble --scan --uuid="$uuid"
	[[ -b /dev/md/two && ! -e /dev/md/one ]]
}

@test "a name cannot add a key to an export or a word to an ARRAY line" {
	ours -C /dev/md0 -q -R -l0 -n2 -N $'a b\nMD_UUID=0' "$A" "$B"
	run -0 ours -D --export /dev/md0
	assert_equal "$(grep -c ^MD_UUID= <<<"$output")" 1
	run -0 ours -Es
	assert_equal "${#lines[@]}" 1
}
