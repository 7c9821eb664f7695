# Incremental assembly, called by hand as udev would.
# vm: disks=8x32M
load lib

setup() {
	standard_setup
	use native
	mkdir -p /etc/mdadm
}

# arrives INDEX STARTED [ALIAS]...
arrives() {
	output=$(ours --incremental --export "${DISKS[$1]}" "${@:3}")
	assert_contains "MD_STARTED=$2"
}

@test "an array starts with its last member, and a late spare joins it" {
	new_array data 5 3 --spare "${DISKS[3]}"
	fill /dev/md/data 1 2M
	mdkeep stop data
	arrives 2 no
	assert_equal "$output" $'MD_DEVICE=md127\nMD_DEVNAME=data\nMD_FOREIGN=no\nMD_STARTED=no'
	arrives 0 unsafe
	arrives 0 unsafe
	arrives 1 yes
	arrives 1 already
	arrives 3 already
	assert_md md127 degraded 0
	assert_md md127 "dev-${DISKS[3]##*/}/state" spare
	verify /dev/md/data 1 2M
}

@test "early members are collected without reading the others, and a clone among them is still noticed" {
	local before after disk
	new_array data 5 6
	fill /dev/md/data 1 1M
	mdkeep stop data
	cp "${DISKS[1]}" "${DISKS[6]}"
	arrives 0 no
	count_io before read-sectors "${DISKS[0]}"
	arrives 1 no
	count_io after read-sectors "${DISKS[0]}"
	assert_equal "$after" "$before"
	run ! ours --incremental "${DISKS[6]}"
	assert_contains "left out ${DISKS[6]}"
	for disk in 1 2 3; do arrives $disk no; done
	arrives 4 unsafe
	arrives 5 yes
	verify /dev/md/data 1 1M
}

@test "the last resort starts degraded, and a latecomer still joins" {
	mdadm_create /dev/md5 5 3 --bitmap=none
	mdadm --stop /dev/md5
	mdadm --incremental "${DISKS[0]}"
	run -3 mdkeep incremental start
	assert_contains "too few members"
	arrives 1 unsafe
	run -0 mdkeep incremental start
	assert_md md5 array_state read-auto
	assert_md md5 degraded 1
	arrives 2 already
	wait_until md_is md5 degraded 0
}

@test "a stale member is put back by bitmap, whether it comes first or last" {
	new_array data 1 3 --bitmap internal
	for order in "0 1 2" "2 1 0"; do
		drop md127 "${DISKS[0]}"
		fill /dev/md/data "${order:0:1}" 1M
		mdkeep stop data
		for i in $order; do ours -q --incremental "${DISKS[i]}"; done
		wait_until md_is md127 degraded 0
		cmp -n 1M -i "0:$(($(md_get md127 "dev-${DISKS[0]##*/}/offset") * 512))" /dev/md/data \
			<(dd if="${DISKS[0]}" iflag=direct bs=1M count=8 status=none)
	done
}

@test "neither half of a split mirror starts" {
	new_array data 1 2
	mdkeep stop data
	for i in 0 1; do
		mdadm -q --assemble --run /dev/md127 "${DISKS[i]}"
		fill /dev/md127 "$i" 1M
		mdadm -q --stop /dev/md127
	done
	for order in "0 1" "1 0"; do
		for i in $order; do arrives "$i" unsafe; done
		run -3 mdkeep incremental start
		assert_contains "have diverged"
		assert_contains "mdkeep assemble"
		mdkeep stop --all
	done
}

@test "another host's array gets a marked name, and is not written to" {
	mdadm_create /dev/md0 1 2 --homehost=other --name=data
	mdadm /dev/md0 --add "${DISKS[2]}"
	mdadm --stop /dev/md0
	count_io before writes "${DISKS[@]:0:3}"
	arrives 0 unsafe
	assert_contains $'MD_DEVNAME=other:data\nMD_FOREIGN=yes'
	run -0 mdkeep incremental start
	assert_md md127 array_state inactive
	arrives 1 yes
	run -2 ours --incremental "${DISKS[2]}"
	assert_md md127 array_state read-auto
	count_io after writes "${DISKS[@]:0:3}"
	# shellcheck disable=SC2154
	assert_equal "$after" "$before"
}

@test "mdadm.conf chooses and names the arrays" {
	mdadm_create /dev/md0 1 2 --homehost=other --name=data
	mdadm --stop /dev/md0
	for line in "AUTO homehost -all" "DEVICE /dev/sd*" "ARRAY <ignore> name=data" "POLICY auto=no"; do
		echo "$line" >/etc/mdadm/mdadm.conf
		run -1 ours --incremental "${DISKS[0]}"
		assert_no_array
	done
	printf 'ARRAY a name=data\nARRAY b devices=/dev/vd*\n' >/etc/mdadm/mdadm.conf
	run -2 ours --incremental "${DISKS[0]}"
	printf 'DEVICE /dev/disk/by-id/x*\nAUTO -all\nARRAY /dev/md7 name=other:data\n' >/etc/mdadm/mdadm.conf
	arrives 0 unsafe /dev/disk/by-id/x1
	assert_contains $'MD_DEVICE=md7\nMD_FOREIGN=no'
	run -0 ours -If "${DISKS[0]##*/}"
	assert_no_array
	echo "HOMEHOST other" >/etc/mdadm/mdadm.conf
	arrives 0 unsafe
	assert_contains MD_DEVNAME=data
	run -1 ours --incremental "${DISKS[5]}"
}

@test "POLICY governs returning and blank disks, and the last copy is never taken out" {
	local slot=/dev/disk/by-path/pci-1
	new_array data 1 2 --bitmap internal
	run -0 ours -If "${DISKS[1]##*/}" --path pci-1
	run -1 ours -If "${DISKS[0]##*/}"
	assert_contains "last copy"
	echo "POLICY action=include" >/etc/mdadm/mdadm.conf
	run -2 ours --incremental "${DISKS[1]}"
	echo "POLICY path=pci-* action=spare-same-slot" >/etc/mdadm/mdadm.conf
	run -1 ours --incremental "${DISKS[2]}" /dev/disk/by-path/pci-2
	fill "${DISKS[3]}" 1 1M
	run -1 ours --incremental "${DISKS[3]}" $slot
	arrives 2 already $slot
	echo "POLICY domain=all action=spare" >/etc/mdadm/mdadm.conf
	arrives 4 already
	assert_md md127 "dev-${DISKS[4]##*/}/state" spare
}

@test "a member from before a change of level does not block the current ones" {
	mdadm_create /dev/md0 1 3
	drop md0 "${DISKS[2]}"
	mdadm --grow /dev/md0 --raid-devices=2
	mdadm --grow /dev/md0 --level=5
	fill /dev/md0 1 1M
	mdadm --stop /dev/md0
	arrives 2 unsafe
	arrives 0 unsafe
	arrives 1 yes
	verify /dev/md0 1 1M
	rm /run/mdadm/map
	run -0 ours --incremental --rebuild-map
	assert_contains "md0 1.2" "$(</run/mdadm/map)"
}
