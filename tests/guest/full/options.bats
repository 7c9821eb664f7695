# The differential test, over mdadm's options.
# vm: mdadm=old,new
load ../lib
use stories

TEST_TIMEOUT=400

@test "wrong and idle command lines give the same statuses" {
	compare story_of_usage
}

@test "the options of --create give the same superblocks" {
	compare story_of_create_options
}

@test "large members get the same offsets, bitmaps and figures" {
	compare story_of_large_members
}

@test "members are managed the same, by name and by word" {
	compare story_of_members
}

@test "arrays are picked for assembly the same" {
	compare story_of_assembly
}

@test "forced assembly comes to the same array" {
	compare story_of_force 1.2
	compare story_of_force 0.90
}

@test "each --update comes to the same superblock" {
	compare story_of_updates
}

@test "--build lays the data out the same" {
	compare story_of_build 0 '10 -p n2 -c 64' 1
}

@test "superblocks are dumped and restored the same" {
	compare story_of_copies
}

# 4.2 fixes it too, but then takes the second member for slot 16.
@test "a superblock from SPARC reads the same, and is mended" {
	stage_pair -l1 -e0.90
	pad_like_sparc "$A"
	pad_like_sparc "$B"
	assert_equal "$(ours -Eb --sparc2.2 "$A")" "$(mdadm -Eb --sparc2.2 "$A" 2>/dev/null)"
	ours -A "$MD" --update=sparc2.2 "$A" "$B"
	assert_md "$MD" degraded 0
	verify "$MD" 1 64K
}

@test "a journal is made, lost and renewed the same" {
	compare story_of_journal
}

@test "--with and detached pick the same members" {
	compare story_of_swaps
}

@test "--grow comes to the same shapes" {
	compare story_of_growth
}

@test "where 4.2 is no oracle: a bitmap by --update, --super-minor=dev, names, links and rules" {
	stage_pair -l1 -e0.90
	ours -A /dev/md0 --super-minor=dev --update=bitmap
	assert_md md0 consistency_policy bitmap
	ours -S /dev/md0
	for version in 1.0 1.2; do
		stage_pair -l5 -e "$version"
		ours -A /dev/md0 --update=bitmap "$A" "$B"
		assert_md md0 consistency_policy bitmap
		mdadm -X "$B"
		verify /dev/md0 1 64K
		ours -S /dev/md0
	done
	printf 'CREATE names=yes\nPOLICY domain=d path=pci-1* type=disk action=spare\n' >test.conf
	ours -C home --config=test.conf -R -l0 -n2 "$C" "$D"
	assert_equal "$(readlink /dev/md/home)" ../md_home
	run -0 ours --udev-rules --config=test.conf
	assert_contains 'ENV{DEVTYPE}=="disk", ENV{ID_PATH}=="pci-1*", RUN+="/sbin/mdadm --incremental'
}
