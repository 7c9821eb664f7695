# Arrays with checksums. tests/guest/full/checksums.bats has the long runs.
load lib
use manual
use checksums
use monitor

@test "each level reads right past corruption, pins it on its disk, and is clean after a scrub" {
	local shape disk=${DISKS[0]}
	for shape in '1 2' '5 3' '6 4' '10 4'; do
		# shellcheck disable=SC2086
		checked_array $shape --size 4M --wipe --destroy data
		spoil_at "$disk" 256 2048
		forget_stripes
		verify "$A" 1 1M
		run -0 mdkeep scrub start data --wait --json
		assert_json '.scrubs[0].repaired[].device' "$disk"
		assert_json '.scrubs[0].mismatch_sectors' 0
		assert_json '.scrubs[0].last_full.mismatch_sectors' 0
		checksum "$(mapping_of "$disk")" >/dev/null
		verify "$A" 1
		run -0 mdkeep detail data --json
		assert_json '.arrays[0] | [.health, .mismatch_bytes, [.members[].read_errors] - [0], [.members[1:][].checksum_errors] - [0]]' \
			'["ok",0,[],[]]'
		mdkeep stop data >/dev/null
		assert_no_mapping
	done
}

@test "repairs by reads fail no mirror leg, and the count outlasts a restart" {
	local kib count
	checked_array 1 2 --size 4M --write-mostly "${DISKS[1]}"
	spoil_at "${DISKS[0]}" 0 2048
	for kib in $(seq 0 64 1984); do verify "$A" 1 4K "${kib}K"; done
	# If the log's rate limit let a line through, status also finds the corruption that is left.
	assert_health data warning '[01]'
	count=$(errors_of "${DISKS[0]}")
	((count >= 32))
	assert_json '.arrays[0].command' 'mdkeep scrub start data --wait'
	mdkeep stop data
	rm -r /run/mdkeep
	mdkeep assemble data
	assert_health data warning '[01]'
	assert_json ".arrays[0].members[0] | [.checksum_errors >= $count, .read_errors]" '[true,0]'
	count=$(errors_of "${DISKS[0]}")
	assert_matches "mdkeep_member_checksum_errors\\{[^}]*DISK0\"\\} $count" "$(mdkeep metrics)"
	mdkeep scrub start data --wait
	assert_health data ok 1
}

@test "the alert names the disk, and says whether the data was repaired" {
	checked_array 1 2 --size 4M --write-mostly "${DISKS[1]}"
	webhook_settings
	start_monitor
	spoil_at "${DISKS[0]}" 64
	verify "$A" 1 4K 64K
	await ChecksumErrors 'It was repaired'
	assert_contains '"serial":"DISK0"'
	spoil_at "${DISKS[0]}" 128
	spoil_at "${DISKS[1]}" 128
	refute verify "$A" 1 4K 128K
	await ChecksumErrors 'could not be repaired'
	assert_contains '"severity":"critical"'
}

@test "where no good copy is left, the read fails and the file is named" {
	local block
	checked_array 5 3 --size 4M --chunk 64K
	mkfs.ext4 -q -F -b 4096 -O ^has_journal "$A"
	mkdir mnt && mount "$A" mnt
	fill mnt/precious 2 2M
	umount mnt
	block=$(debugfs -R 'bmap precious 256' "$A" 2>/dev/null)
	spoil_at "${DISKS[0]}" $(((block >> 5) * 64 + block % 16 * 4))
	spoil_at "${DISKS[1]}" $(((block >> 5) * 64 + block % 16 * 4))
	forget_stripes
	mount -o ro "$A" mnt
	refute cat mnt/precious >/dev/null
	assert_health data warning 0
	assert_json '.arrays[0].data' lost
	run bash -c "$(json '.arrays[0].command')"
	assert_contains precious
}

# bats test_tags=slow
@test "the admin names disks: fail, add, replace, a spare, a reshape, and a larger size" {
	local index
	for index in 0 1 2 3 4; do partition "${DISKS[index]}" 8M; done
	mdkeep create data --level 5 --chunk 64K --checksums --consistency bitmap --wait "${DISKS[0]}1" "${DISKS[1]}1" "${DISKS[2]}1"
	fill "$A" 1 6M
	mdkeep fail data DISK1 --yes
	run -0 mdkeep add data "${DISKS[1]}1" --wait
	assert_contains 'back into slot 1'
	mdkeep replace data "${DISKS[0]}1" "${DISKS[3]}1" --wait
	mdkeep grow data --add "${DISKS[4]}1" --wait --yes
	for index in 1 2 3 4; do
		sfdisk --quiet --no-reread --no-tell-kernel -N 1 "${DISKS[index]}" <<<,12M
		partx --update "${DISKS[index]}"
	done
	mdkeep grow data --size max --wait --yes
	(($(md_get "$A" component_size) > 9000))
	restart
	run -0 mdkeep scrub start data --wait
	run -0 mdkeep status data --json
	refute_contains dm-
	assert_json '.arrays[0] | [.health, .checksums, .checksums_pending_bytes, [.members[].checksum_errors]]' '["ok","bitmap",0,[0,0,0,0]]'
	verify "$A" 1 6M
}

@test "a stopped member is examined without a write, and its wipe can be undone" {
	local before
	checked_array 1 2 --size 2M --checksum-mode journal
	mdkeep stop data
	before=$(checksum "${DISKS[@]:0:2}")
	run -0 mdkeep examine "${DISKS[0]}" --json
	assert_contains '"checksums": "journal"'
	mdkeep assemble data --dry-run
	refused holds-data create other --level 1 "${DISKS[@]:0:2}" --wipe
	mdkeep rescue data --try
	verify /dev/md/rescue 1
	mdkeep rescue --abort
	assert_equal "$(checksum "${DISKS[@]:0:2}")" "$before"
	mdkeep wipe "${DISKS[@]:0:2}" --yes
	refute blkid --probe "${DISKS[0]}"
	mdkeep undo --yes
	ours --assemble "$A" --update name --name other "${DISKS[@]:0:2}"
	verify "$A" 1
}

# bats test_tags=slow
@test "a member with a damaged header or journal is rebuilt in place" {
	local offset
	checked_array 1 2 --size 2M
	for offset in 0 8K; do
		mdkeep stop data
		fill "${DISKS[1]}" 7 4K $offset
		mdkeep assemble data --degraded --yes
		assert_health data degraded 0
		mdkeep add data "${DISKS[1]}" --wait
		assert_health data ok 1
		verify "$A" 1
	done
	mdkeep fail data "${DISKS[0]}" --yes
	verify "$A" 1
}

@test "integritysetup and mdadm alone open it, as the manual says" {
	local index
	checked_array 5 3 --size 2M
	mdkeep stop data
	for index in 0 1 2; do ln -sf "${DISKS[index]}" "/dev/sd$(tr 012 bcd <<<$index)"; done
	DM_DISABLE_UDEV=1 bash -ec "$(commands_of checksums 'Without mdkeep')"
	rm /dev/sd[bcd]
	verify /dev/md0 1
	fill /dev/md0 2
	assert_health md0 ok 1
	mdadm --stop /dev/md0
	for index in sdb sdc sdd; do DM_DISABLE_UDEV=1 integritysetup close $index; done
	mdkeep assemble data
	verify "$A" 2
}

# bats test_tags=slow
@test "the layout is the one that integritysetup gives, and its device is never taken for ours" {
	local ours_says
	checked_array 1 2 --size 1M
	ours_says=$(integritysetup dump "${DISKS[0]}" | grep -E 'interleave|tag_size|journal_sections|provided')
	export DM_DISABLE_UDEV=1
	integritysetup format --batch-mode --no-wipe "${DISKS[2]}"
	assert_equal "$(integritysetup dump "${DISKS[2]}" | grep -E 'interleave|tag_size|journal_sections|provided')" "$ours_says"
	integritysetup open --integrity-recalculate "${DISKS[2]}" theirs
	mdadm --create --quiet --run /dev/md5 --name theirs -l1 -n2 /dev/mapper/theirs missing
	mdadm --stop /dev/md5
	integritysetup close theirs
	run -1 mdkeep incremental add "${DISKS[2]}"
	run -1 mdkeep assemble theirs --degraded
	refused holds-data add data "${DISKS[2]}"
	assert_contains "not mdkeep's"
}

@test "a header beside a sound superblock hides no member" {
	mdkeep create inner --level 1 --metadata 1.0 --size 8M --assume-clean "${DISKS[@]:0:2}"
	mdkeep create data --level 1 --checksums --size 2M --wait /dev/md/inner "${DISKS[2]}"
	fill "$A" 1
	mdkeep stop --all
	mdkeep assemble --all
	assert_health inner ok 1
	assert_health data ok 2
	verify "$A" 1
}

@test "a superblock that fails its checksum is restored" {
	checked_array 1 2 --size 2M
	mdkeep stop data
	mkdir saved
	ours --dump saved "${DISKS[0]}"
	fill "${DISKS[0]}" 7 512 $(((8 + $(od -An -tu4 -j12 -N4 "${DISKS[0]}") * 176 + 256 + 8) * 512))
	ours --restore saved "${DISKS[0]}"
	mdkeep assemble data --degraded --yes "${DISKS[0]}"
	verify "$A" 1
}

# bats test_tags=slow
@test "a conversion keeps copies apart, and a disk's flags with the disk" {
	partition "${DISKS[0]}" 8M 8M
	mdkeep create data --level 1 --size 2M --wait "${DISKS[0]}1" "${DISKS[1]}" --write-mostly "${DISKS[0]}1"
	refused same-disk grow data --checksums on --spare "${DISKS[0]}2"
	run -0 mdkeep grow data --checksums on --spare "${DISKS[2]}" --wait --yes --json
	assert_json '[.arrays[0].members[] | select(.write_mostly) | .device]' "[\"${DISKS[0]}1\"]" "$(mdkeep detail data --json)"
}

@test "what cannot have checksums is refused" {
	run -2 mdkeep create data --level 0 --checksums "${DISKS[@]:0:2}"
	run -2 mdkeep create data --level 1 --metadata 1.0 --checksums "${DISKS[@]:0:2}"
	echo '/dev/md/data /boot ext4 defaults 0 2' >fstab
	mount --bind fstab /etc/fstab
	run -3 mdkeep create data --level 1 --checksums "${DISKS[@]:0:2}" --json
	umount /etc/fstab
	assert_contains boot-array
	refute blkid --probe "${DISKS[0]}"
	new_array data 1 2 --size 4M --spare "${DISKS[2]}"
	mkfs.ext4 -q "$A"
	mount "$A" /boot
	refused boot-array grow data --checksums on
}

# bats test_tags=slow
@test "grow turns checksums on and off through a spare, and says beforehand what is missing" {
	new_array data 5 3 --chunk 64K --size 4M
	fill "$A" 1
	refused no-spare grow data --checksums on
	mdkeep grow data --checksums on --spare "${DISKS[3]}" --wait --yes
	assert_health data ok 1
	assert_json '.arrays[0] | [.checksums, [.members[].state]]' '["bitmap",["in_sync","in_sync","in_sync","spare"]]'
	assert_contains '"changed": false' "$(mdkeep grow data --checksums on --json)"
	mdkeep grow data --checksums off --wait --yes
	verify "$A" 1
	assert_no_mapping
	mdkeep stop data

	mdkeep create full --level 1 --assume-clean --data-offset 64K --size 32704K "${DISKS[@]:4:2}" --spare "${DISKS[6]}"
	refused no-room grow full --checksums on
	assert_matches 'mdkeep grow full --size [0-9]+K'
	bash -c "${BASH_REMATCH[0]} --truncate --yes"
	mdkeep grow full --checksums on --dry-run
}

# bats test_tags=slow
@test "a conversion that has lost its helper and its spare takes the spare that is named" {
	new_array data 1 2 --size 4M
	fill "$A" 1
	sync_speed 1
	mdkeep grow data --checksums on --spare "${DISKS[2]}" --yes
	run -5 mdkeep grow data --checksums on --spare "${DISKS[3]}" --yes
	pkill -KILL -x mdkeep
	drop "$A" "$(realpath "$(mapping_of "${DISKS[2]}")")"
	sync_speed fast
	mdkeep grow data --checksums on --spare "${DISKS[3]}" --wait --yes
	assert_health data ok 1
	assert_json '.arrays[0].checksums' bitmap
	verify "$A" 1
}
