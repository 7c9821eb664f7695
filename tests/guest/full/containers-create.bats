# Creating, renaming and deleting containers and volumes, in both grammars.
# vm: disks=6x64M
load ../lib

CONF=/etc/mdadm/mdadm.conf

setup() {
	standard_setup
	use native
	use containers
}

# crosses FORMAT LEVEL COUNT [OPTION]...: mdadm reads what we make, also without its first disk.
crosses() {
	mdkeep create data --metadata "$1" --level "$2" --size 2M --wipe --yes --wait "${@:4}" "${DISKS[@]:0:$3}" >/dev/null
	fill /dev/md/data "$2" 2M
	stop_containers ours
	if [[ $2 == 0 ]]; then
		start_container mdadm "${DISKS[@]:0:$3}"
	else
		start_container mdadm "${DISKS[@]:1:$3-1}"
	fi
	verify "$(volume_node)" "$2" 2M
	stop_containers mdadm
	mdadm --zero-superblock "${DISKS[@]:0:$3}"
	rm "$CONF"
}

@test "mdadm reads each IMSM level" {
	crosses imsm 0 2
	crosses imsm 1 2 --bitmap internal
	crosses imsm 5 3 --consistency ppl
	crosses imsm 10 4 --chunk 16K
}

@test "mdadm reads each DDF level" {
	crosses ddf 0 2
	crosses ddf 1 3
	crosses ddf 4 3
	crosses ddf 5 3
	crosses ddf 6 4
	crosses ddf 10 4
}

@test "disks with data are guarded, a dry run writes nothing, and undo gives the data back" {
	local before format
	mkswap -q "${DISKS[0]}"
	partition "${DISKS[2]}" +
	before=$(checksum "${DISKS[@]:0:2}")
	for format in imsm ddf; do
		refused holds-data create data --metadata $format --level 0 "${DISKS[@]:0:2}"
		refused not-a-disk create data --metadata $format --level 0 "${DISKS[1]}" "${DISKS[2]}1"
		run -0 mdkeep create data --metadata $format --level 0 "${DISKS[@]:0:2}" --wipe --dry-run --json
		assert_json '.plans[0].risk' data
		assert_no_array
		mdkeep create data --metadata $format --level 0 "${DISKS[@]:0:2}" --wipe --yes
		run -0 mdkeep create data --metadata $format --level 0 "${DISKS[@]:0:2}"
		assert_contains "exists already"
		mdkeep stop data
		refused holds-data create other --level 1 "${DISKS[@]:0:2}"
		mdkeep undo --yes
		assert_equal "$(checksum "${DISKS[@]:0:2}")" "$before"
		refute grep -qs ARRAY "$CONF"
	done
}

@test "what a format cannot have is refused before anything is written" {
	local before
	before=$(checksum "${DISKS[@]:0:4}")
	IMSM_NO_PLATFORM=0 refused no-platform create data --metadata imsm --level 1 "${DISKS[@]:0:2}"
	refused bad-shape create data --metadata imsm --level 6 "${DISKS[@]:0:4}"
	refused no-room create data --metadata ddf --level 1 --size 60M "${DISKS[@]:0:2}"
	run -2 mdkeep create data --metadata imsm --level 1 --checksums "${DISKS[@]:0:2}"
	run -2 mdkeep create data --metadata imsm --level 1 "${DISKS[0]}" "${DISKS[0]}"
	run -2 mdkeep create data --metadata ddf --level 6 "${DISKS[@]:0:3}" missing
	run -2 mdkeep create a_name_of_17_bytes --metadata imsm --level 1 "${DISKS[@]:0:2}"
	run -3 mdkeep create data --metadata ddf --level 5 --consistency ppl "${DISKS[@]:0:3}"
	run -1 ours --create /dev/md/box --level container --raid-devices 2 "${DISKS[@]:0:2}"
	assert_no_array
	assert_equal "$(checksum "${DISKS[@]:0:4}")" "$before"
}

@test "a volume is added and deleted while another is in use, and mdadm.conf follows" {
	local format
	for format in imsm ddf; do
		new_array first 1 2 --metadata $format --size 8M --spare "${DISKS[2]}" --wipe
		fill /dev/md/first 1 2M
		exec 7</dev/md/first
		mdkeep create second --level 0 --size 4M ${format}0
		fill /dev/md/second 2 2M
		fill /dev/md/first 3 2M
		assert_equal "$(grep -c ARRAY "$CONF")" 3
		refused in-use destroy ${format}0
		mdkeep destroy second --yes
		refute grep -q second "$CONF"
		mdkeep create second --level 1 --size 4M --assume-clean ${format}0
		fill /dev/md/second 4 2M
		exec 7<&-
		verify /dev/md/first 3 2M
		if [[ $format == imsm ]]; then
			refused in-use destroy first
			mdkeep stop second
		fi
		mdkeep destroy first --yes
		mdkeep assemble second
		mdkeep config check
		stop_containers ours
		mdadm --assemble --scan --quiet
		verify /dev/md/second 4 2M
		stop_containers mdadm
		mdkeep destroy second --yes
		refute grep -q ARRAY "$CONF"
		mdkeep undo --yes
		mdkeep assemble second
		verify /dev/md/second 4 2M
		mdkeep destroy ${format}0 --yes
		assert_no_array
	done
}

@test "a running volume is renamed" {
	local format
	for format in imsm ddf; do
		new_array old 1 2 --metadata $format --size 4M --wipe
		fill /dev/md/old 1 1M
		mdkeep rename old new
		mdkeep rename old new
		[[ ! -e /dev/md/old ]]
		verify /dev/md/new 1 1M
		run -0 mdadm --examine --brief "${DISKS[0]}"
		assert_contains "$(grep -o '/dev/md/new .*' "$CONF")"
		mdkeep destroy new --yes
	done
}

@test "mdadm's grammar makes, updates and kills volumes" {
	local update
	new_container ours imsm 3
	ours --create /dev/md/one --level 5 --raid-devices 3 --size 4M /dev/md/box </dev/null
	new_volume ours two 0 3
	wait_synced /dev/md/one
	fill /dev/md/one 1 1M
	run -2 ours --kill-subarray=1 /dev/md/box
	run -2 ours --kill-subarray=7 /dev/md/box
	run -2 ours --update-subarray=0 --update ppl /dev/md/box
	run -1 ours --stop /dev/md/box
	for update in ppl:ppl no-ppl:resync bitmap:bitmap no-bitmap:resync; do
		ours --stop /dev/md/one
		ours --update-subarray=0 --update "${update%:*}" /dev/md/box
		ours --assemble /dev/md/one /dev/md/box
		assert_md /dev/md/one consistency_policy "${update#*:}"
		verify /dev/md/one 1 1M
	done
	ours --stop /dev/md/one /dev/md/two
	ours --kill-subarray=1 /dev/md/box
	ours --update-subarray=0 --update name --name three /dev/md/box
	run -0 mdadm --examine --brief "${DISKS[1]}"
	assert_contains /dev/md/three
	refute_contains member=1
	ours --kill-subarray=0 /dev/md/box
	new_volume ours four 1 2
}

@test "a volume is made with a missing disk, and on 4Kn disks" {
	local a b
	mdkeep create data --metadata imsm --level 5 --size 4M "${DISKS[@]:0:2}" missing --yes
	fill /dev/md/data 1 2M
	mdkeep stop data
	mdkeep assemble data
	verify /dev/md/data 1 2M
	loop_disk a 64M 4096
	loop_disk b 64M 4096
	run -3 mdkeep create native --metadata ddf --level 1 "$a" "$b"
	refused mixed-blocks create native --metadata imsm --level 1 "$a" "${DISKS[3]}"
	mdkeep create native --metadata imsm --level 1 --size 4M --bitmap internal --wait "$a" "$b"
	fill /dev/md/native 2 2M
	stop_containers ours
	start_container mdadm "$b"
	verify "$(volume_node)" 2 2M
}

@test "a volume with a bitmap starts, also where the kernel cannot use that" {
	new_array data 1 2 --metadata imsm --size 4M
	ours --stop /dev/md/data
	ours --update-subarray=0 --update bitmap /dev/md/imsm0
	run -0 mdkeep assemble data
	md_is /dev/md/data consistency_policy bitmap || assert_contains "cannot use its bitmap"
	fill /dev/md/data 1 1M
	mdkeep stop data
	run -0 mdkeep assemble data
	refute_contains "Write a new bitmap"
	verify /dev/md/data 1 1M
}
