# Stories for the differential test that go through mdadm's options, one topic each.

use differential

CLEAN=(-R --assume-clean)

# recreate OPTION...: an array made and described, then stopped.
recreate() {
	try -C "$MD" "$@"
	result -D --export "$MD"
	result -E "$A" "$B"
	look -D "$MD"
	look -E "$A" "$B"
	look -X "$A"
	look --examine-badblocks "$A"
	mdadm -q -S --scan
	blank "${DISKS[@]}"
}

story_of_usage() {
	local line
	while read -ra line; do
		try "${line[@]}"
	done <<-END
		--bogus
		-v
		-C -A
		-C
		-A
		-D
		-E
		-G
		-I
		--manage
		--level=1
		-s -E
		-E -l 1
		-E -D $A
		-E -e 7 $A
		$MD -D
		$MD $A
		$A
		-C $MD -l 1 -l 2
		-C $MD -l 7
		-C $MD -n0
		-C $MD -p ls
		-C $MD -c 3
		-C $MD -l1 -n1 $A
		-C $MD -l1 -n3 $A $B
		-C $MD -l1 -n2 $A $B $C
		-C $MD -n2 $A $B
		-C $MD -l1 $A $B
		-C $MD -l6 -n3 $A $B $C
		-C $MD -l0 -n2 $A missing
		-C $MD -l0 -n2 -x1 $A $B $C
		-C $MD -l1 -n2 -c64 -R $A $B
		-C $MD -l1 -n2 $A $B
		-C $MD -l1 -n2 -R $A /dev/absent
		-C $MD -l5 -n3 -p n2 $A $B $C
		-C $MD -l1 -n2 -b typo $A $B
		-B $MD -l5 -n3 $A $B $C
		-A $MD -U typo
		-A $MD -u zz
		-A $MD
		-A $MD $A
		-A $MD -u 01234567:01234567:01234567:01234567
		-A $MD --no-degraded $A $B
		-As
		-Ds
		-Es
		-Ss
		-D $A
		-D --test /dev/absent
		-E $A
		-Eb $A
		-E /dev/absent
		-X $A
		--examine-badblocks $A
		-Q /dev/absent
		-W $A
		-W /dev/absent
		--wait-clean $A
		--wait-clean --scan
		-S $A
		-R /dev/absent
		--zero $A
		--zero-superblock $A /dev/absent
		--zero-superblock -s
		--action=dance $MD
		--detail-platform
		--udev-rules
		--auto-detect
		/dev/absent --add $A
	END
}

story_of_create_options() {
	recreate "${CLEAN[@]}" -l1 -n2 -b internal --bitmap-chunk=128 --delay=9 --write-behind=99 -N 'a b' "$A" -W "$B"
	recreate "${CLEAN[@]}" -l1 -n2 -e1.0 -b internal --homehost=far "$A" --failfast "$B"
	recreate "${CLEAN[@]}" -l1 -n2 -e0.90 -b internal -u 01234567:89abcdef:00112233:44556677 "$A" "$B"
	recreate "${CLEAN[@]}" -l1 --force -n1 -x1 -e1.1 -z 10M --homehost='<none>' "$A" "$B"
	recreate "${CLEAN[@]}" -l5 -n3 -k ppl -p right-asymmetric "$A" "$B" "$C"
	# 4.6 fails to make this one.
	[[ $MDADM == new ]] || recreate "${CLEAN[@]}" -l5 -n3 -e1.0 -k ppl "$A" "$B" "$C"
	recreate "${CLEAN[@]}" -l6 -n4 -p ddf-N-continue -c 16 --data-offset=3M "$A" missing "$B" "$C"
	recreate "${CLEAN[@]}" -l10 -n4 -p f2 -b internal "$A" "$B" "$C" "$D"
	recreate "${CLEAN[@]}" -l10 -n3 -p o3 -c 4 "$A" "$B" "$C"
	recreate "${CLEAN[@]}" -l1 -n2 --data-offset=variable "$A:2M" "$B:3M"
	recreate -R -l5 -n3 -x1 --readonly "$A" "$C" "$B" "$D"
	recreate -R -l5 -n3 --force --readonly "$A" "$C" "$B"
	recreate -R -l6 -n4 --readonly "$A" missing "$C" "$B"
	recreate -R -l0 -n3 -p alternate --data-offset=variable "$A:2M" "$B:2M" "$C:9M"
	recreate -R -l0 -n2 -z 10M "$A" "$B"
	mkdir /etc/mdadm
	echo "CREATE metadata=1.0 bbl=no" >/etc/mdadm/mdadm.conf
	recreate "${CLEAN[@]}" -l1 -n2 "$A" "$B"
}

story_of_large_members() {
	local size version bitmap
	for size in 9G 101G 3T 3T:internal; do
		note "members of $size"
		IFS=: read -r size bitmap <<<"$size"
		loop_disk A "$size"
		loop_disk B "$size"
		for version in 1.2 1.0; do
			try -C "$MD" "${CLEAN[@]}" -l5 -n2 -e "$version" ${bitmap:+-b "$bitmap"} "$A" "$B"
			result -E "$A"
			look -D "$MD"
			look -E "$A"
			look -EY "$A"
			try -S "$MD"
			try --zero-superblock "$A" "$B"
		done
	done
	use differential
}

# manage ARGUMENT...: and how the array is once it has settled.
manage() {
	try "$@"
	wait_idle "$MD"
	wait_until is_quiet
	result -D "$MD"
}

story_of_members() {
	try -C "$MD" "${CLEAN[@]}" -l1 -n3 -z 2M -b internal "$A" "$B" "$C"
	manage "$MD" -f "$A" --remove "$A" -a "$A"
	manage --fail "$MD" "$B"
	manage "$MD" --re-add faulty
	manage "$MD" --set-faulty vdc --remove failed
	manage "$MD" --re-add missing
	manage "$MD" --add "$D"
	try "$MD" --add "$D"
	try "$MD" --re-add "$E"
	try "$MD" --fail "$E"
	try "$MD" --remove "$E"
	try "$MD" --add missing
	try --manage "$MD" --test --fail detached
	try "$MD" --replace "$A"
	wait_until md_is "$MD" "dev-${A#/dev/}/slot" none
	manage --manage "$MD" --test --remove faulty
	manage "$MD" -f "$D" --remove "$D" --re-add --write-mostly --failfast "$D"
	manage "$MD" -f "$D" --remove "$D" --re-add --readwrite --nofailfast "$D"
	manage "$MD" -f "$B" --remove "$B" --re-add --update=no-bbl "$B"
	result -E "$B"
	try -o "$MD"
	try -o "$MD"
	try -w "$MD"
	try -w "$MD"
	try -R "$MD"
	try --action=frozen "$MD"
	assert_md "$MD" sync_action frozen
	manage --action=repair "$MD"
	assert_md "$MD" last_sync_action repair
	try --zero-superblock "$B"
	try --manage --stop "$MD"
	try -C "$MD" "${CLEAN[@]}" -l10 -n4 -z 2M "$A" "$B" "$C" "$D"
	manage "$MD" --fail set-B
	look -D "$MD"
	try -W --stop "$MD"
}

# reassemble ARGUMENT...
reassemble() {
	try -A "$@"
	result -D --scan -v
	look -D --scan
	mdadm -q -S --scan
	# Without udev mdadm leaves nodes and links behind, and then avoids their names.
	rm -rf /dev/md*
}

story_of_assembly() {
	local uuid=01234567:89abcdef:00112233:44556677
	try -C /dev/md/data "${CLEAN[@]}" -l5 -n3 -z 2M -u "$uuid" "$A" "$B" "$C"
	try -C /dev/md3 "${CLEAN[@]}" -l1 -n2 -e0.90 "$D" "$E"
	try -A /dev/md1 "$A" "$B" "$C"
	look -Es
	try -Ss
	reassemble "$MD" "$A" "$B"
	reassemble "$MD" -R "$A" "$B"
	reassemble "$MD" "$A" "$B" "$D"
	reassemble "$MD" -a yes -u "$uuid" "${DISKS[@]}"
	reassemble /dev/md/other -N data
	reassemble /dev/md4 --super-minor=3 --readonly
	try --zero-superblock "$D" "$E"
	reassemble --scan
	reassemble --scan --homehost=elsewhere
	mdadm -Eb "$A" >one.conf
	reassemble /dev/md/data --config=one.conf
	reassemble --scan --config=one.conf /dev/md/absent
	try -As -c one.conf
	try -As -c one.conf
	try -Ss
	try --zero-superblock "$C"
	try -As -c one.conf --no-degraded
	try -Ds
	try --run /dev/md/data
	try -Dsv
	try -Ss
	reassemble --scan -c one.conf
	try --zero-superblock "$B"
	reassemble --scan -c one.conf
	try --zero-superblock "$A"
	reassemble --scan -c one.conf
}

story_of_force() {
	try -C "$MD" "${CLEAN[@]}" -l5 -n3 -z 2M -e "$1" "$A" "$B" "$C"
	fill "$MD" 1
	wait_until is_quiet
	md_set "$MD" "dev-${A#/dev/}/state" faulty
	fill "$MD" 2
	wait_until is_quiet
	md_set "$MD" "dev-${B#/dev/}/state" faulty 2>/dev/null || true
	try -S "$MD"
	superblock "$B" events+=-2
	try -A "$MD" "$A" "$B" "$C"
	try -A "$MD" --force "$A" "$B" "$C"
	result -D "$MD"
	verify "$MD" 2
}

# update WHAT [OPTION]...: of the array on A and B.
update() {
	try -A "$MD" --readonly --update="$1" "${@:2}" "$A" "$B"
	result -E "$A"
	! grep -q "^md0 : active" /proc/mdstat || verify "$MD" 1 64K
	mdadm -q -S --scan
}

stage_pair() {
	blank "$A" "$B"
	mdadm -C "$MD" -q "${CLEAN[@]}" -n2 "$@" "$A" "$B"
	fill "$MD" 1 64K
	mdadm -q -S "$MD"
}

story_of_updates() {
	local uuid=01234567:89abcdef:00112233:44556677
	stage_pair -l5 -b internal
	update uuid -u "$uuid"
	assert_contains "$uuid" "$(mdadm -X "$A")"
	update name -N renamed
	update homehost --homehost=other
	update no-bitmap
	update no-bbl
	note with a PPL
	update ppl
	update uuid
	update no-ppl
	note without a PPL
	update bbl
	update force-no-bbl
	update super-minor
	update resync
	stage_pair -l1 -z 8M
	superblock "$A" data_size+=-2048
	update devicesize
	stage_pair -l0
	update layout-alternate
	update layout-original
	update layout-unspecified
	stage_pair -l1 -e0.90
	update uuid -u "$uuid"
	update homehost --homehost=other
	update summaries
	update name
	superblock "$A" swap
	superblock "$B" swap
	note swapped
	update byteorder
	MD=/dev/md5 update super-minor
	update metadata
}

story_of_build() {
	local level
	for level in "$@"; do
		# shellcheck disable=SC2086
		try -B "$MD" -l $level -n2 --assume-clean "$A" "$B"
		result -D "$MD"
		look -D "$MD"
		look -DY "$MD"
		look -Ds
		fill "$MD" 1 1M
		checksum_range "$A" 1M >>"story.$TOOL"
		checksum_range "$B" 1M >>"story.$TOOL"
		try -S "$MD"
	done
	try -B "$MD" -l1 -n2 -z 2M --assume-clean "$A" "$B"
	fill "$MD" 2 2M
	manage "$MD" --fail "$B" --remove "$B" --add "$C"
	verify "$C" 2 2M
}

story_of_copies() {
	mkdir copies
	try -C "$MD" "${CLEAN[@]}" -l1 -n2 "$A" "$B"
	echo 4000 8 >"/sys/block/md0/md/dev-${A#/dev/}/bad_blocks"
	fill "$MD" 1 64K
	try -S "$MD"
	look --examine-badblocks "$A" "$B"
	try --dump=copies "$A" "$B" "$C"
	look -E copies/vda
	try --zero-superblock "$A" "$B"
	try --restore=copies "$A" "$B" "$C"
	try -A "$MD" --update=no-bbl "$A" "$B"
	mdadm -q -S --scan
	try -A "$MD" "$A" "$B"
	verify "$MD" 1 64K
	rm -r copies
	sfdisk -q "$C" <<<,
	look -E "$C"
	look -EY "$C"
}

story_of_journal() {
	try -C "$MD" "${CLEAN[@]}" -l5 -n3 -z 2M "$A" "$B" "$C" --write-journal "$D"
	fill "$MD" 1 1M
	wait_until is_quiet
	look -D "$MD"
	look -E "$D"
	try -S "$MD"
	try -A "$MD" "$A" "$B" "$C" "$D"
	try "$MD" --fail "$D"
	try "$MD" --remove "$D"
	try --readonly "$MD"
	try "$MD" --add-journal "$E"
	try -D --export "$MD"
	verify "$MD" 1 1M
}

story_of_swaps() {
	try -C "$MD" "${CLEAN[@]}" -l5 -n3 -x2 -z 2M "$A" "$B" "$C" "$D" "$E"
	fill "$MD" 1
	try "$MD" --replace "$B" --with "$D"
	wait_until md_is "$MD" "dev-${B#/dev/}/slot" none
	try -D --export "$MD"
	unplug 0
	try "$MD" --fail detached
	wait_until md_is "$MD" "dev-${E#/dev/}/state" in_sync
	try "$MD" --remove detached
	try -D --export "$MD"
	verify "$MD" 1
}

# grow ARGUMENT...: to its end.
grow() {
	try -G "$MD" "$@"
	wait_until -t 90 md_is "$MD" reshape_position none
	wait_idle "$MD"
	wait_until -t 30 md_is "$MD" degraded 0
	record "story.$TOOL" mdadm -D --export "$MD"
	echo "$(md_get "$MD" layout) $(md_get "$MD" chunk_size) $(</sys/block/md0/size)" >>"story.$TOOL"
	verify "$MD" 1 2M
}

story_of_growth() {
	try -C "$MD" "${CLEAN[@]}" -l1 -n2 -z 4M --data-offset=8M "$A" "$B"
	fill "$MD" 1 2M
	grow --bitmap=internal
	grow --bitmap=none
	grow --size=8M
	grow --level=5
	grow --raid-devices=3 --add "$C"
	grow --chunk=32
}
