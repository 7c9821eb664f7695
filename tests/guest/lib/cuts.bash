# A cut at every write. An operation NAME is described by functions:
#   stage_NAME   once: leaves stopped arrays on the first four disks, and sets COMMAND to mdkeep's arguments
#   begin_NAME   before each try, if it exists
#   is_done_NAME succeeds if the new state holds
#   is_whole_NAME, if it exists: the data is whole, even before anything is fixed
#   advised_NAME, if it exists: what status or the refusal advises, where neither a repeat nor an undo is possible
#   check_NAME   the data is whole in the new state

A=/dev/md/data
CUTS_WITH=(kill EIO ENOSPC)

call_if_defined() {
	! declare -F "$1" >/dev/null || "$1"
}

save_scene() {
	local index
	mdkeep stop --all >/dev/null
	# A grow's helper would take up the array of the first try.
	while pgrep -x mdkeep >/dev/null; do pause 0.1; done
	mkdir -p scene /var/lib/mdkeep /etc/mdadm
	for index in 0 1 2 3; do
		cp --sparse=always "${DISKS[index]}" "scene/$index"
	done
	cp -a /var/lib/mdkeep /etc/mdadm scene/
}

restore_scene() {
	[[ ! -e /sys/block/dm-0 ]] || mdkeep rescue --abort >/dev/null
	mdkeep stop --all >/dev/null
	rm -rf /var/lib/mdkeep /etc/mdadm /run/mdkeep
	cp -a scene/mdkeep /var/lib/
	cp -a scene/mdadm /etc/
	restore scene/0 "${DISKS[0]}" scene/1 "${DISKS[1]}" scene/2 "${DISKS[2]}" scene/3 "${DISKS[3]}"
}

# Repeating the command must do it, at the latest after an undo.
mend() {
	"is_done_$1" && return
	mdkeep "${COMMAND[@]}" && return
	mdkeep undo --yes && mdkeep "${COMMAND[@]}" && return
	declare -F "advised_$1" >/dev/null && "advised_$1"
}

# cut_once NAME WITH N: sets CUT to the call that was cut, which is empty past the last.
cut_once() {
	local status=0
	restore_scene
	call_if_defined "begin_$1" >/dev/null
	{
		CUT_AT=$3 CUT_WITH=$2 CUT_LOG=call LD_PRELOAD=/job/bin/cut.so mdkeep "${COMMAND[@]}" || status=$?
	} >said 2>&1
	CUT=$(<call)
	echo "$1, $2 at $3 (${CUT:-none}): status $status" >>said
	((status == 0 || status == 137)) || file_contains said 'mdkeep: ' || file_contains said 'mdadm: ' ||
		fail 'it failed without a word'
	call_if_defined "is_whole_$1"
	((status == 0)) || mend "$1" >>said 2>&1 || fail 'nothing fixes it'
	"is_done_$1" || fail 'the new state does not hold'
	"check_$1"
}

# cut_everywhere NAME WITH...: at every write, or at every CUT_STRIDE-th from the CUT_FIRST-th.
cut_everywhere() {
	local with at
	hurry_kernel
	"stage_$1" >/dev/null
	save_scene
	for with in "${@:2}"; do
		for ((at = ${CUT_FIRST:-1}; ; at += ${CUT_STRIDE:-1})); do
			cut_once "$1" "$with" "$at"
			[[ $CUT ]] || break
		done
		((at > 2)) || fail "$1 made only $((at - 1)) writes"
		echo "# $1 with $with: no write past number $((at - 1))" >&3
	done
}

# cut_only_write NAME WITH...: for an operation that makes exactly one.
cut_only_write() {
	local with
	"stage_$1" >/dev/null
	save_scene
	for with in "${@:2}"; do
		cut_once "$1" "$with" 1
		[[ $CUT ]] || fail "$1 made no write"
		cut_once "$1" "$with" 2
		assert_equal "$CUT" ''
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
	[[ -b $A ]] && md_is $A degraded 0 2>/dev/null && [[ $(md_get $A "dev-${1#/dev/}/state") == in_sync* ]]
}

stage_create() {
	mkfs.ext2 -q "${DISKS[0]}"
	COMMAND=(create data --level 1 --size 1M --wipe "${DISKS[@]:0:2}" --yes)
}
is_done_create() { [[ -e /sys/block/md127/md/sync_action ]]; }
check_create() {
	file_contains /etc/mdadm/mdadm.conf "$(json '.arrays[0].uuid' "$(mdkeep status md127 --json)")"
	fill /dev/md127 1 1M
	mdkeep stop md127 >/dev/null
	mdadm --assemble --quiet --run /dev/md0 "${DISKS[1]}"
	verify /dev/md0 1 1M
}

stage_wipe() {
	stage_raid5
	COMMAND=(wipe "${DISKS[@]:0:3}" --yes)
}
is_done_wipe() { ! blkid --probe "${DISKS[@]:0:1}" >/dev/null && ! blkid --probe "${DISKS[2]}" >/dev/null; }
check_wipe() {
	while mdkeep undo --yes >/dev/null 2>&1; do :; done
	assemble_data >/dev/null
	data_is_whole
}

stage_undo() {
	stage_raid5
	COMMAND=(undo --yes)
}
# Not part of the scene, as putting that back is a write that would bar the undo.
begin_undo() { mdkeep wipe --yes "${DISKS[@]:0:3}" 2>&1; }
is_done_undo() { mdkeep assemble data >/dev/null 2>&1; }
check_undo() { data_is_whole; }

stage_add() {
	stage_raid5
	drop $A "${DISKS[1]}"
	COMMAND=(add data "${DISKS[3]}" --wait --yes)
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
	COMMAND=(replace data "${DISKS[1]}" "${DISKS[3]}" --wait --yes)
}
begin_replace() { assemble_data; }
is_whole_replace() { data_is_whole && assert_md $A degraded 0; }
is_done_replace() { [[ ! -e /sys/block/md127/md/dev-${DISKS[1]#/dev/} ]] && has_member "${DISKS[3]}"; }
check_replace() { check_add; }

stage_replace_two() {
	mdkeep create data --level 1 --size 2M --assume-clean --yes "${DISKS[@]:0:2}"
	fill $A 1 2M
	COMMAND=(replace data "${DISKS[0]}" "${DISKS[2]}" "${DISKS[1]}" "${DISKS[3]}" --wait --yes)
}
begin_replace_two() { assemble_data; }
is_whole_replace_two() { is_whole_replace; }
is_done_replace_two() { ! compgen -G '/sys/block/md127/md/dev-vd[ab]' >/dev/null && has_member "${DISKS[2]}" && has_member "${DISKS[3]}"; }
advised_replace_two() { mdkeep resume data && mdkeep "${COMMAND[@]}"; }
check_replace_two() {
	mdkeep stop data >/dev/null
	mdadm --assemble --quiet --run /dev/md0 "${DISKS[3]}"
	verify /dev/md0 1 2M
}

# The members differ where no sample of the probe looks.
stage_zeroing() {
	fill "${DISKS[1]}" 1 4K 3332K
	COMMAND=(create data --level 1 "${DISKS[@]:0:2}" --yes)
}
is_done_zeroing() { is_done_create; }
check_zeroing() {
	wait_idle md127
	mdkeep scrub start md127 --wait >/dev/null
	check_create
}

stage_cancel() {
	stage_raid5
	COMMAND=(replace data --cancel)
}
# With sync_max at 0 the copy cannot end first.
begin_cancel() {
	assemble_data
	md_set $A sync_max 0
	mdkeep replace data "${DISKS[1]}" "${DISKS[3]}"
}
is_whole_cancel() { is_whole_replace; }
is_done_cancel() {
	[[ ! -e /sys/block/md127/md/dev-${DISKS[3]#/dev/} ]] && wait_until md_is $A sync_action idle &&
		has_member "${DISKS[1]}"
}
check_cancel() { check_add; }

stage_partition() {
	partition "${DISKS[0]}" 2M
	partition "${DISKS[1]}" 2M
	mdkeep create data --level 1 --metadata 1.0 --size 1M --assume-clean --yes "${DISKS[0]}1" "${DISKS[1]}1"
	fill $A 1 1M
	drop $A "${DISKS[1]}1"
	COMMAND=(add data "${DISKS[3]}" --wait --yes)
}
begin_partition() {
	blockdev --rereadpt "${DISKS[3]}"
	assemble_data 2>&1
}
is_whole_partition() { verify $A 1 1M; }
is_done_partition() { mdkeep wait data >/dev/null 2>&1 && has_member "${DISKS[3]}1"; }
check_partition() {
	drop $A "${DISKS[0]}1"
	verify $A 1 1M
}

stage_force() {
	stage_raid5
	drop $A "${DISKS[0]}"
	md_set $A "dev-${DISKS[1]#/dev/}/state" faulty 2>/dev/null || assert_md $A degraded 2
	COMMAND=(assemble data --force --yes)
}
is_done_force() { is_done_create; }
check_force() { verify /dev/md127 1 2M; }

stage_config() {
	stage_raid5
	mkdir -p /etc/mdadm
	printf '# kept\nMAILADDR root\n' >/etc/mdadm/mdadm.conf
	COMMAND=(config save --yes)
}
begin_config() { assemble_data; }
is_whole_config() { file_contains /etc/mdadm/mdadm.conf $'# kept\nMAILADDR root\n'; }
is_done_config() { file_contains /etc/mdadm/mdadm.conf 'ARRAY /dev/md/data'; }
check_config() { assert_equal "$(echo /etc/mdadm/*)" /etc/mdadm/mdadm.conf; }

# cut_update WORD 'CREATE_OPTIONS' 'UPDATE_OPTIONS' [!]TEXT [FIRST_WORD]: afterwards mdadm's report of each member has
# the text, or lacks it. FIRST_WORD is an update that sets the scene.
cut_update() {
	UPDATE=("$@")
	cut_everywhere update "${CUTS_WITH[@]}"
}

stage_update() {
	# shellcheck disable=SC2086
	ours --create /dev/md0 --quiet --run --assume-clean -n2 ${UPDATE[1]} "${DISKS[@]:0:2}"
	fill /dev/md0 1 1M
	mdkeep stop md0
	case ${UPDATE[4]:-} in
	'') ;;
	sparc) pad_like_sparc "${DISKS[0]}" && pad_like_sparc "${DISKS[1]}" ;;
	swap | *=*) superblock "${DISKS[0]}" "${UPDATE[4]}" && superblock "${DISKS[1]}" "${UPDATE[4]}" ;;
	*) ours --assemble /dev/md0 --quiet --update "${UPDATE[4]}" "${DISKS[@]:0:2}" ;;
	esac
	# shellcheck disable=SC2206
	COMMAND=(mdadm --assemble /dev/md1 --readonly --update "${UPDATE[0]}" ${UPDATE[2]} "${DISKS[@]:0:2}")
}
is_done_update() {
	local wanted=2
	[[ ${UPDATE[3]} != '!'* ]] || wanted=0
	md_is md1 array_state readonly 2>/dev/null && [[ -e /sys/block/md1/md/rd0 && -e /sys/block/md1/md/rd1 ]] &&
		[[ $(mdadm --examine "${DISKS[@]:0:2}" | grep -cF "${UPDATE[3]#!}") == "$wanted" ]]
}
check_update() { verify /dev/md1 1 1M; }

stage_grow() {
	stage_raid5
	COMMAND=(grow data --level 6 --add "${DISKS[3]}" --wait --yes)
}
begin_grow() { assemble_data; }
is_whole_grow() { data_is_whole; }
is_done_grow() { md_is $A level raid6 && md_is $A layout 2 && has_member "${DISKS[3]}"; }
check_grow() {
	mdkeep wait data >/dev/null
	drop $A "${DISKS[0]}"
	drop $A "${DISKS[1]}"
	data_is_whole
}

# The helper's own writes, in a reshape that needs the backup.
stage_carry() {
	mdkeep create data --level 5 --metadata 0.90 --chunk 64K --size 1M --assume-clean --yes "${DISKS[@]:0:3}"
	fill $A 1 2M
	sync_speed 1
	mdkeep grow data --layout ra --yes
	mdkeep stop data
	sync_speed fast
	COMMAND=(grow data --foreground)
}
begin_carry() {
	ours --assemble --quiet $A --freeze-reshape "${DISKS[@]:0:3}"
	refute md_is $A reshape_position none
}
is_done_carry() { md_is $A layout 1 && ! compgen -G '/var/lib/mdkeep/grow/[0-9a-f]*' >/dev/null; }
check_carry() {
	drop $A "${DISKS[0]}"
	data_is_whole
}

# An assembly that first moves the rest of a stripe.
stage_stripe() {
	mdkeep create data --level 5 --chunk 64K --size 1M --assume-clean --yes "${DISKS[@]:0:3}"
	fill $A 1 2M
	sync_speed 1
	mdkeep grow data --add "${DISKS[3]}" --yes
	mdkeep stop data
	ours --assemble --quiet $A --freeze-reshape "${DISKS[@]:0:4}"
	local limit
	limit=$(($(md_get $A sync_max) + 128))
	sync_speed fast
	md_set $A sync_max $limit
	wait_until md_is $A reshape_position $((limit * 3))
	wait_until mdadm --quiet --stop $A
	COMMAND=(assemble data "${DISKS[@]:0:4}")
}
# Once the array has started, the way on is the one that status advises.
is_whole_stripe() {
	local next
	md_is $A array_state readonly 2>/dev/null || return 0
	next=$(json '.arrays[0].notices[] | select(.code == "grow-stalled") | .command' "$(mdkeep status --json)")
	bash -c "$next" >>said 2>&1
}
is_done_stripe() { [[ -e $A ]] && ! md_is $A array_state inactive && ! md_is $A array_state readonly; }
check_stripe() {
	mdkeep wait data >/dev/null
	drop $A "${DISKS[0]}"
	data_is_whole
}

# Repeating this one could turn the reshape round twice, so after a cut it may end in either shape.
stage_revert() {
	stage_raid5
	sync_speed 1
	mdkeep grow data "${REVERTED[@]}" --yes
	mdkeep stop data
	sync_speed fast
	COMMAND=(mdadm --assemble "$A" --update revert-reshape "${DISKS[@]:0:SLOTS}")
}
is_whole_revert() {
	assemble_data >>said 2>&1
	! md_is $A array_state readonly || ours --readwrite $A
	mdkeep grow data --continue >>said 2>&1
	mdkeep wait data >>said
	data_is_whole
}
is_done_revert() { md_is $A reshape_position none && { { md_is $A raid_disks 3 && md_is $A chunk_size 65536; } || ((status != 0)); }; }
check_revert() { check_carry; }

stage_heal() {
	mdkeep create data --level 6 --chunk 64K --size 1M --assume-clean --yes "${DISKS[@]:0:4}"
	fill $A 1 2M
	local offset=$(($(md_get $A rd1/offset) * 512))
	mdkeep stop data
	fill "${DISKS[1]}" 2 4K $offset
	fill "${DISKS[2]}" 3 4K $((offset + 8192))
	assemble_data
	mdkeep scrub start data --wait || (($? == 4))
	COMMAND=(scrub heal data --yes)
}
begin_heal() { assemble_data; }
is_whole_heal() { wait_until md_is $A suspend_hi 0; }
is_done_heal() { data_is_whole 2>/dev/null; }
check_heal() {
	drop $A "${DISKS[0]}"
	drop $A "${DISKS[3]}"
	data_is_whole
}

# The last write is still in the PPL, whose replay must not undo the heal.
stage_logged() {
	mdkeep create data --level 5 --chunk 64K --size 1M --consistency ppl --assume-clean --yes "${DISKS[@]:0:3}"
	fill $A 1 2M
	local offset=$(($(md_get $A rd1/offset) * 512))
	fill $A 1 4K
	mdkeep stop data
	fill "${DISKS[1]}" 2 4K $offset
	assemble_data
	mdkeep scrub start data --wait || (($? == 4))
	COMMAND=(scrub heal data --distrust "${DISKS[1]}" --yes)
}
begin_logged() { assemble_data; }
is_whole_logged() { is_whole_heal; }
is_done_logged() { is_done_heal; }
check_logged() { check_add; }

stage_accept() {
	stage_heal
	md_set $A sync_action repair
	mdkeep wait data || (($? == 4))
	COMMAND=(scrub accept data --yes)
}
begin_accept() { assemble_data; }
is_done_accept() { mdkeep status data --check >/dev/null; }
check_accept() { verify $A 1 1M 1M; }

stage_rescue() {
	stage_force
	COMMAND=(rescue data --commit --yes)
}
is_done_rescue() { is_done_force; }
check_rescue() { check_force; }

# A shrink that has to take the PPL off, and to rewrite a GPT.
stage_shrink() {
	mdkeep create data --level 5 --chunk 64K --size 1536K --metadata 1.0 --consistency ppl --assume-clean --yes "${DISKS[@]:0:3}"
	sfdisk --quiet $A <<<$'label: gpt\nfirst-lba: 64\nstart=64, size=1024'
	fill $A 1 512K 32K
	COMMAND=(grow data --size 1M --wait --yes)
}
begin_shrink() { assemble_data; }
is_whole_shrink() {
	verify $A 1 512K 32K
	assert_contains 'size=        1024' "$(sfdisk --dump $A)"
	# shellcheck disable=SC2154
	[[ $with == kill ]] || assert_md $A consistency_policy ppl
}
is_done_shrink() { md_is $A component_size 1024 && md_is $A consistency_policy ppl; }
check_shrink() { assert_contains 'No errors detected' "$(sfdisk --verify $A)" && is_whole_shrink; }

stage_checksums() {
	COMMAND=(create data --level 1 --size 1M --checksums "${DISKS[@]:0:2}" --yes)
}
# Once the kernel has begun to compute them there is no undo, but all metadata is written.
advised_checksums() {
	local next
	next=$(json '.arrays[0].command' "$(mdkeep status --json)")
	if [[ $next == mdkeep* ]]; then bash -c "$next"; else file_contains said 'run mdkeep assemble data' && assemble_data; fi
}
is_done_checksums() { is_done_create; }
check_checksums() {
	fill /dev/md127 1 1M
	mdkeep stop md127 >/dev/null
	mdkeep assemble data --degraded --yes "${DISKS[1]}" >/dev/null 2>&1
	verify $A 1 1M
}

# The command only starts the job, so it is the helper that is cut.
stage_convert() {
	mdkeep create data --level 1 --size 1M --assume-clean --yes "${DISKS[@]:0:2}" --spare "${DISKS[2]}"
	fill $A 1 1M
	mdkeep mdadm --quiet --readonly $A
	mdkeep grow data --checksums on --yes
	pkill -x mdkeep
	COMMAND=(grow data --foreground)
}
begin_convert() {
	mdadm --assemble --quiet $A "${DISKS[@]:0:3}"
}
is_whole_convert() { verify $A 1 1M && assert_md $A degraded 0; }
is_done_convert() { [[ $(mdkeep status data --json | grep -c '"checksums": "bitmap"') == 4 ]]; }
check_convert() {
	mdkeep wait data >/dev/null
	mdkeep fail data 0 --yes >/dev/null 2>&1
	verify $A 1 1M
}

stage_rename() {
	mdkeep create old --level 5 --chunk 64K --size 1M --assume-clean --yes "${DISKS[@]:0:3}"
	fill /dev/md/old 1 2M
	COMMAND=(rename old data --yes)
}
is_done_rename() { [[ $(mdadm --examine "${DISKS[@]:0:3}" | grep -c guest:data) == 3 ]] && file_contains /etc/mdadm/mdadm.conf $A; }
check_rename() { assemble_data >/dev/null && assert_md $A degraded 0 && data_is_whole; }

stage_adopt() {
	mdadm_create /dev/md0 5 3 --homehost elsewhere --name data --chunk 64 --size 1M
	fill /dev/md0 1 2M
	COMMAND=(adopt data --yes)
}
is_done_adopt() { is_done_rename; }
check_adopt() { check_rename; }

stage_destroy() {
	stage_raid5
	COMMAND=(destroy data --yes)
}
is_done_destroy() { is_done_wipe && ! file_contains /etc/mdadm/mdadm.conf ARRAY; }
check_destroy() { check_wipe; }

stage_from() {
	mkfs.ext2 -q "${DISKS[0]}" 2M
	checksum_range "${DISKS[0]}" 2M >sum
	COMMAND=(create data --from "${DISKS[0]}" "${DISKS[1]}" --wait --yes)
}
is_whole_from() { [[ $(checksum_range "${DISKS[0]}" 2M) == "$(<sum)" ]]; }
is_done_from() { mdkeep wait data >/dev/null 2>&1 && has_member "${DISKS[1]}"; }
check_from() { [[ $(checksum_range "${DISKS[1]}" 2M) == "$(<sum)" ]]; }

stage_enlarge() {
	local disk
	for disk in "${DISKS[@]:0:2}"; do
		sfdisk --quiet --lock "$disk" <<<$'label: gpt\nfirst-lba: 64\nstart=64, size=4032'
	done
	settle
	mdkeep create data --level 1 --assume-clean --yes "${DISKS[0]}1" "${DISKS[1]}1"
	fill $A 1 512K
	COMMAND=(grow data --size max --wait --yes)
}
begin_enlarge() {
	blockdev --rereadpt "${DISKS[@]:0:2}"
	assemble_data
}
is_whole_enlarge() { verify $A 1 512K; }
is_done_enlarge() { (($(md_get $A component_size) > 1024)); }
check_enlarge() {
	mdkeep stop data >/dev/null
	begin_enlarge >/dev/null
	assert_md $A degraded 0 && is_whole_enlarge
}

stage_pause() {
	stage_add
	COMMAND=(pause data --yes)
}
begin_pause() {
	sync_speed 1
	assemble_data 2>&1
	mdkeep add data "${DISKS[3]}" --yes
}
is_whole_pause() { data_is_whole; }
is_done_pause() { md_is $A sync_action frozen || md_is $A sync_max 0; }
check_pause() {
	mdkeep resume data >/dev/null
	check_resume
}

stage_resume() {
	stage_add
	COMMAND=(resume data --yes)
}
begin_resume() { begin_pause && mdkeep pause data; }
is_whole_resume() { data_is_whole; }
is_done_resume() { ! is_done_pause; }
check_resume() {
	sync_speed fast
	is_done_add
	check_add
}

is_guarded() { [[ $(mdkeep status data --json 2>/dev/null) == *'"code": "shared"'* ]]; }
marks() { mdkeep examine "${DISKS[@]:0:3}" --json | grep -c '"shared": true' || true; }

stage_share() {
	stage_raid5
	COMMAND=(grow data --shared on)
}
begin_share() { assemble_data; }
is_whole_share() { data_is_whole; }
all_are_marked() { (($(marks) == 3)); }
is_done_share() { is_guarded && wait_until all_are_marked; }
check_share() { data_is_whole; }

stage_unshare() {
	stage_raid5
	mdkeep grow data --shared on
	COMMAND=(grow data --shared off)
}
begin_unshare() { assemble_data; }
is_whole_unshare() { data_is_whole; }
is_done_unshare() { ! is_guarded && (($(marks) == 0)); }
check_unshare() { data_is_whole; }

stage_claim() {
	stage_unshare
	COMMAND=(assemble data)
}
is_done_claim() { [[ -e /sys/block/md127/md/sync_action ]] && is_guarded; }
check_claim() { data_is_whole; }
