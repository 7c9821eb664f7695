# What is shown is what runs.
# vm: disks=8x32M
load ../lib
use native
use grow

# shown_is_run ARGUMENT...: leaves the real run's JSON in $output.
shown_is_run() {
	local steps='[.plans[].steps[] | [.kind, .text, .device, .name, .offset_bytes, .length_bytes, .saved]]' shown
	shown=$(mdkeep "$@" --dry-run --json | jq -c "$steps")
	run -0 --separate-stderr mdkeep "$@" --yes --json
	assert_json "$steps" "$shown"
}

@test "a grow shows the writes to its new disk, and names their undo record" {
	sync_speed fast
	new_array data 5 3 --size 2M
	fill /dev/md/data 1 4M
	mkfs.ext4 -q "${DISKS[3]}"
	shown_is_run grow data --add "${DISKS[3]}" --wipe --wait
	assert_json '[.plans[].steps[] | select(.kind == "write" and .saved) | .device] | unique' "[\"${DISKS[3]}\"]"
	assert_json '.plans[0].undo_id > 0' true
	verify /dev/md/data 1 4M
}

@test "a grow that would keep all copies on one disk is refused in its dry run" {
	partition "${DISKS[0]}" 8M 8M 8M
	mdkeep create data --level 1 --assume-clean --same-disk --yes "${DISKS[0]}"{1,2}
	refused same-disk grow data --devices 3 --add "${DISKS[0]}3" --dry-run
	sync_speed fast
	shown_is_run grow data --devices 3 --add "${DISKS[0]}3" --same-disk --wait
}

@test "a raid50 shows the plans of its groups, and has an undo record for each array" {
	shown_is_run create data --level 50 --groups 2 --assume-clean --no-save "${DISKS[@]:0:6}"
	assert_json '[.plans[].steps[] | select(.kind == "write") | .device] | unique | length' 6
	assert_json '.plans[0].undo_ids | length' 3
}

@test "a scrub's plan is made before it acts" {
	new_array data 1 2
	sync_speed 100
	mdkeep scrub start data --dry-run
	assert_md md127 sync_action idle
	shown_is_run scrub start data
	assert_json '[.plans[].steps[].name]' '["start-check"]'
	assert_md md127 sync_action check
	mdkeep scrub cancel data
}

is_held_by_terminal() {
	[[ -s pid ]] && file_contains "/proc/$(<pid)/stack" n_tty_write
}

@test "with --yes on a terminal, an array that changes is planned anew" {
	local keys terminal
	new_array data 1 3
	mkfifo keyboard
	script -qec "read -r line; echo \$\$ >pid; exec mdkeep fail data ${DISKS[0]} --yes" /dev/null <keyboard >said 3>&- &
	terminal=$!
	exec {keys}>keyboard
	# Ctrl-S stops the output, and with it the command just after it has planned.
	printf '\023\n' >&"$keys"
	wait_until is_held_by_terminal
	drop md127 "${DISKS[1]}"
	printf '\021' >&"$keys"
	wait "$terminal" || fail "$(<said)"
	assert_md md127 degraded 2 || fail "$(<said)"
}

@test "a restore from the backup notices a member that loses its writes" {
	local weak member pid sectors=65536
	faulty_disk weak "${DISKS[0]}"
	local -a members=("$weak" "${DISKS[@]:1:2}")
	mdadm --create /dev/md0 --quiet --run --level 5 --raid-devices 3 --assume-clean --metadata 0.90 --size 6M \
		--chunk 64K "${members[@]}"
	fill /dev/md0 1
	slow_reshape --chunk 128K
	helper_pid pid
	kill -STOP "$pid"
	cp -a /var/lib/mdkeep/reshape .
	kill -KILL "$pid"
	sync_speed fast
	wait_until is_stalled
	mdadm --quiet --stop /dev/md0
	cp -a reshape /var/lib/mdkeep
	# A power cut leaves the position behind the end of the saved stripes.
	for member in "${members[@]}"; do
		superblock "$member" reshape_position+=-512
	done
	# The data area now drops writes, and reads as zeros.
	dmsetup reload "faulty-${DISKS[0]##*/}" <<-END
		0 12288 zero
		12288 $((sectors - 12288)) linear ${DISKS[0]} 12288
	END
	dmsetup resume "faulty-${DISKS[0]##*/}"
	run -1 mdkeep assemble md0 "${members[@]}"
	assert_contains 'does not give back what was written'
	set_faults "$weak"
	mdkeep assemble md0 "${members[@]}"
	mdkeep wait md0
	verify /dev/md0 1
}

@test "config check knows a btrfs root that lies on an array" {
	local folder
	new_array data 0 8
	modprobe btrfs
	mkfs.btrfs -q --mixed /dev/md/data
	mkdir root
	mount /dev/md/data root
	mkdir -p root/{boot,etc/mdadm}
	for folder in dev proc sys run usr; do
		mkdir "root/$folder"
		mount --rbind "/$folder" "root/$folder"
	done
	cp -P /bin /lib /lib64 root
	cp /etc/mdadm/mdadm.conf root/etc/mdadm
	cp "$(command -v mdkeep)" root
	# An lsinitrd that prints nothing stands for an image with no mdadm.conf.
	cp /bin/true /usr/bin/lsinitrd
	: >"root/boot/initrd.img-$(uname -r)"
	run -4 chroot root /mdkeep config check
	rm /usr/bin/lsinitrd
	mount --make-rslave root
	umount --lazy root
	assert_contains 'it holds no mdadm.conf'
}
