# A cut at every write. An operation NAME is described by functions:
#   stage_NAME   once: leaves stopped arrays on the first four disks, and sets COMMAND to mdkeep's arguments
#   begin_NAME   before each try, if it exists
#   is_done_NAME succeeds if the new state holds
#   is_whole_NAME, if it exists: the data is whole, even before anything is mended
#   check_NAME   the data is whole in the new state

A=/dev/md/data

call_if_defined() {
	! declare -F "$1" >/dev/null || "$1"
}

save_scene() {
	local index
	mdkeep stop --all >/dev/null
	mkdir -p scene /var/lib/mdkeep /etc/mdadm
	for index in 0 1 2 3; do
		cp --sparse=always "${DISKS[index]}" "scene/$index"
	done
	cp -a /var/lib/mdkeep /etc/mdadm scene/
}

restore_scene() {
	mdkeep stop --all >/dev/null
	rm -rf /var/lib/mdkeep /etc/mdadm /run/mdkeep
	cp -a scene/mdkeep /var/lib/
	cp -a scene/mdadm /etc/
	restore scene/0 "${DISKS[0]}" scene/1 "${DISKS[1]}" scene/2 "${DISKS[2]}" scene/3 "${DISKS[3]}"
}

# Repeating the command must do it, at the latest after an undo.
mend() {
	"is_done_$1" && return
	mdkeep "${COMMAND[@]}" --yes && return
	mdkeep undo --yes && mdkeep "${COMMAND[@]}" --yes
}

# cut_once NAME WITH N: sets CUT to the call that was cut, which is empty past the last.
cut_once() {
	local status=0
	restore_scene
	call_if_defined "begin_$1" >/dev/null
	{
		CUT_AT=$3 CUT_WITH=$2 CUT_LOG=call LD_PRELOAD=/job/bin/cut.so mdkeep "${COMMAND[@]}" --yes || status=$?
	} >said 2>&1
	CUT=$(<call)
	echo "$1, $2 at $3 (${CUT:-none}): status $status" >>said
	((status == 0 || status == 137)) || file_contains said 'mdkeep: ' || fail 'it failed without a word'
	call_if_defined "is_whole_$1"
	((status == 0)) || mend "$1" >>said 2>&1 || fail 'nothing mends it'
	"is_done_$1" || fail 'the new state does not hold'
	"check_$1"
}

# cut_everywhere NAME WITH...: at every write, or at every CUT_STRIDE-th.
cut_everywhere() {
	local with at
	sync_speed fast
	"stage_$1" >/dev/null
	save_scene
	for with in "${@:2}"; do
		for ((at = 1; ; at += ${CUT_STRIDE:-1})); do
			cut_once "$1" "$with" "$at"
			[[ $CUT ]] || break
		done
		((at > 2)) || fail "$1 made only $((at - 1)) writes"
		echo "# $1 with $with: no write past number $((at - 1))" >&3
	done
}

teardown() {
	[[ $BATS_TEST_COMPLETED || ! -e said ]] || cat said
	standard_teardown
}

stage_raid5() {
	mdkeep create data --level 5 --chunk 64K --size 1M --assume-clean --yes "${DISKS[@]:0:3}"
	fill $A 1 2M
}

assemble_data() {
	mdkeep assemble data
}

data_is_whole() {
	verify $A 1 2M
}

has_member() {
	[[ -b $A ]] && md_is $A degraded 0 2>/dev/null && md_is $A "dev-${1#/dev/}/state" in_sync
}

stage_create() {
	mkfs.ext2 -q "${DISKS[0]}"
	COMMAND=(create data --level 1 --size 1M --wipe "${DISKS[@]:0:2}")
}
is_done_create() { [[ -e /sys/block/md127/md/sync_action ]]; }
check_create() {
	fill /dev/md127 1 1M
	mdkeep stop md127 >/dev/null
	mdadm --assemble --quiet --run /dev/md0 "${DISKS[1]}"
	verify /dev/md0 1 1M
}

stage_wipe() {
	stage_raid5
	COMMAND=(wipe "${DISKS[@]:0:3}")
}
is_done_wipe() { ! blkid --probe "${DISKS[@]:0:1}" >/dev/null && ! blkid --probe "${DISKS[2]}" >/dev/null; }
check_wipe() {
	while mdkeep undo --yes >/dev/null 2>&1; do :; done
	assemble_data >/dev/null
	data_is_whole
}

stage_undo() {
	stage_raid5
	mdkeep stop data
	mdkeep wipe --yes "${DISKS[@]:0:3}"
	COMMAND=(undo)
}
is_done_undo() { mdkeep assemble data >/dev/null 2>&1; }
check_undo() { data_is_whole; }

stage_add() {
	stage_raid5
	drop $A "${DISKS[1]}"
	COMMAND=(add data "${DISKS[3]}" --wait)
}
begin_add() { assemble_data 2>&1; }
is_whole_add() { data_is_whole; }
is_done_add() { mdkeep wait data >/dev/null 2>&1 && has_member "${DISKS[3]}"; }
check_add() {
	drop $A "${DISKS[0]}"
	data_is_whole
}

stage_replace() {
	stage_raid5
	COMMAND=(replace data 1 "${DISKS[3]}" --wait)
}
begin_replace() { assemble_data; }
is_whole_replace() { data_is_whole && assert_md $A degraded 0; }
is_done_replace() { is_done_add; }
check_replace() { check_add; }

stage_force() {
	stage_raid5
	drop $A "${DISKS[0]}"
	md_set $A "dev-${DISKS[1]#/dev/}/state" faulty 2>/dev/null || assert_md $A degraded 2
	COMMAND=(assemble data --force)
}
is_done_force() { is_done_create; }
check_force() { verify /dev/md127 1 2M; }

stage_config() {
	stage_raid5
	mkdir -p /etc/mdadm
	printf '# kept\nMAILADDR root\n' >/etc/mdadm/mdadm.conf
	COMMAND=(config save)
}
begin_config() { assemble_data; }
is_whole_config() { file_contains /etc/mdadm/mdadm.conf $'# kept\nMAILADDR root\n'; }
is_done_config() { file_contains /etc/mdadm/mdadm.conf 'ARRAY /dev/md/data'; }
check_config() { assert_equal "$(echo /etc/mdadm/*)" /etc/mdadm/mdadm.conf; }
