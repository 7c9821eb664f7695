# The operations of the cut matrix on firmware RAID. FORMAT is imsm or ddf; cuts.bash says what the functions are.
use containers
use cuts

# cut_both NAME: CUT_FORMATS and CUT_STRIDE choose a part.
cut_both() {
	for FORMAT in ${CUT_FORMATS:-imsm ddf}; do
		cut_everywhere "$1" "${CUTS_WITH[@]}"
		reset_guest
		rm -rf scene
	done
}

stage_volume() {
	mkdir -p /etc/mdadm
	mdkeep create data --metadata "$FORMAT" --level 5 --chunk 64K --size 1M --assume-clean --yes "${DISKS[@]:0:3}"
	fill "$A" 1 2M
}

# mdadm_reads DISK...: what is on these disks is whole to Debian's mdadm too.
mdadm_reads() {
	stop_containers ours
	start_container mdadm "$@"
	verify "$(volume_node)" 1 2M
	stop_containers mdadm
}

volume_is_on() {
	mdkeep wait data >/dev/null 2>&1 && has_member "$1"
}

is_out() {
	local node
	node=$(container_node) && [[ ! -e /sys/block/${node#/dev/}/md/dev-${1#/dev/} ]]
}

stage_volume_create() {
	mkdir -p /etc/mdadm
	COMMAND=(create data --metadata "$FORMAT" --level 1 --size 1M "${DISKS[@]:0:2}" --yes)
}
is_done_volume_create() { [[ -b $A ]] && md_is "$A" degraded 0 2>/dev/null && ! md_is "$A" array_state readonly; }
# What status advises, or else what the refusal of a second create does.
advised_volume_create() { mdkeep assemble data || { mdkeep stop --all && mdkeep "${COMMAND[@]}" --wipe; }; }
check_volume_create() {
	mdkeep wait data >/dev/null
	fill "$A" 1 1M
	stop_containers ours
	start_container mdadm "${DISKS[1]}"
	verify "$(volume_node)" 1 1M
	stop_containers mdadm
}

stage_volume_add() {
	stage_volume
	mdkeep fail data "${DISKS[1]}" --yes
	mdkeep remove data "${DISKS[1]}"
	COMMAND=(add data "${DISKS[3]}" --wait --yes)
}
begin_volume_add() { assemble_data 2>&1; }
# The write shows that the metadata monitor has gone on.
is_whole_volume_add() { data_is_whole && fill "$A" 1 2M; }
is_done_volume_add() { volume_is_on "${DISKS[3]}"; }
check_volume_add() { mdadm_reads "${DISKS[@]:2:2}"; }

stage_volume_replace() {
	stage_volume
	COMMAND=(replace data "${DISKS[1]}" "${DISKS[3]}" --wait --yes)
}
begin_volume_replace() { assemble_data; }
is_whole_volume_replace() { is_whole_volume_add; }
is_done_volume_replace() { is_out "${DISKS[1]}" && volume_is_on "${DISKS[3]}"; }
check_volume_replace() { check_volume_add; }

stage_volume_rename() {
	stage_volume
	COMMAND=(rename data other --yes)
}
begin_volume_rename() { assemble_data; }
is_done_volume_rename() { mdkeep assemble other >/dev/null 2>&1 && [[ -b /dev/md/other ]]; }
check_volume_rename() { mdadm_reads "${DISKS[@]:0:2}"; }

# The volume that stays is the one at stake.
stage_volume_destroy() {
	stage_volume
	mdkeep create other --metadata "$FORMAT" --level 5 --chunk 64K --size 1M --assume-clean --yes "${DISKS[@]:0:3}"
	COMMAND=(destroy other --yes)
}
begin_volume_destroy() { assemble_data && mdkeep assemble other; }
is_whole_volume_destroy() { is_whole_volume_add; }
is_done_volume_destroy() { [[ $(mdkeep examine "${DISKS[@]:0:3}") != *other* ]]; }
check_volume_destroy() { mdadm_reads "${DISKS[@]:1:2}"; }
