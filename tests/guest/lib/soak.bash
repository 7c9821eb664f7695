# A seeded walk through mishaps and repairs on a RAID5 or RAID6, with the monitor running and writes going on. The
# model is ROLE (each disk is "in", "failed" or "free") and SEEDS (what each region holds). It outlasts a power cut in /out.
use checksums
use monitor

SLOTS=4 REGIONS=8 REGION_KIB=224
# A disk that left a degraded array, whose members have all been replaced since, looks like half of a split.
AFRESH=(--wipe --yes)

# roll VARIABLE LIMIT: the walk's own generator, so that nothing else can disturb a replay.
roll() {
	DICE=$(((DICE * 1103515245 + 12345) % 2147483648))
	printf -v "$1" %d $((DICE / 65536 % $2))
}

# choose VARIABLE ROLE: fails if no disk has the role.
choose() {
	local _index _found=()
	for _index in "${!ROLE[@]}"; do
		[[ ${ROLE[_index]} != "$2" ]] || _found+=("$_index")
	done
	((${#_found[@]})) || return 1
	roll _index ${#_found[@]}
	printf -v "$1" %d "${_found[_index]}"
}

save_model() {
	declare -p DICE STEP OUT ROLE SEEDS CHUNK | sed 's/^declare /declare -g /' >/out/model
}

keep_writing() {
	local seed
	for ((seed = 1; ; seed++)); do
		[[ ! -e stop-writing ]] || return 0
		fill "$A" $seed 64K 1920K && verify "$A" $seed 64K 1920K || return
		pause 0.5
	done
}

start_writer() {
	rm -f stop-writing
	keep_writing &
	WRITER=$!
}

stop_writer() {
	: >stop-writing
	wait "$WRITER"
}

# The event depends on what the monitor saw last: the member, the spare that it was, or the array stopped.
is_loss_told() {
	find_event Fail "\"serial\":\"DISK$1\"" || find_event FailSpare "\"serial\":\"DISK$1\"" ||
		find_event MemberUnplugged "\"serial\":\"DISK$1\"" || find_event DegradedArray "(serial DISK$1) has failed"
}

# lose DISK ROLE: a member is out, which the monitor must tell.
lose() {
	ROLE[$1]=$2 OUT=$((OUT + 1))
	wait_until is_loss_told "$1" || fail "step $STEP: no alert for DISK$1" "$(tail -n 20 monitor.log)"
}

# is_possible STEP: within the redundancy. A power cut would open the write hole of a degraded RAID6.
is_possible() {
	case $1 in
	fail | unplug | fail_unwatched) ((OUT < PARITIES)) ;;
	add) ((OUT > 0)) ;;
	replace | replace_two | cancel | damage | scrub | grow | two_at_once) ((OUT == 0)) ;;
	power_cut) ((OUT == 0 || LEVEL == 5)) ;;
	esac
}

step_write() {
	local region
	roll region $REGIONS
	SEEDS[region]=$STEP
	fill "$A" "$STEP" ${REGION_KIB}K $((region * REGION_KIB))K
}

step_fail() {
	local disk
	choose disk in
	forget_events
	mdkeep fail data "DISK$disk" --yes
	lose "$disk" failed
}

step_unplug() {
	local disk
	choose disk in
	forget_events
	unplug "$disk"
	lose "$disk" free
	mdkeep remove data "DISK$disk"
	replug "$disk"
}

remove_failed() {
	local disk
	while choose disk failed; do
		mdkeep remove data "DISK$disk"
		ROLE[disk]=free
	done
}

step_add() {
	local disk
	remove_failed
	settle_arrays
	choose disk free
	if ((STEP % 4 == 0)); then
		mdkeep add data "${DISKS[disk]}" "${AFRESH[@]}"
		mdkeep pause data
		mdkeep resume data
	fi
	mdkeep add data "${DISKS[disk]}" --wait "${AFRESH[@]}"
	ROLE[disk]=in OUT=$((OUT - 1))
}

step_replace() {
	local old new
	choose old in
	choose new free
	mdkeep replace data "DISK$old" "${DISKS[new]}" --wait "${AFRESH[@]}"
	ROLE[old]=free ROLE[new]=in
}

# Two pairs if there are two free disks.
step_replace_two() {
	local old new other_old other_new
	choose old in
	choose new free
	ROLE[old]=leaving ROLE[new]=coming
	if choose other_old in && choose other_new free; then
		mdkeep replace data "DISK$old" "${DISKS[new]}" "DISK$other_old" "${DISKS[other_new]}" --wait "${AFRESH[@]}"
		ROLE[other_old]=free ROLE[other_new]=in
	else
		mdkeep replace data "DISK$old" "${DISKS[new]}" --wait "${AFRESH[@]}"
	fi
	ROLE[old]=free ROLE[new]=in
}

step_look() {
	local status=0
	mdkeep top data --json --count 1 >/dev/null
	mdkeep status data --nagios || status=$?
	((OUT ? status == 1 || status == 2 : status < 3))
}

# With sync_max at 0 the copy cannot end first.
step_cancel() {
	local old new
	choose old in
	choose new free
	mdkeep wait data
	md_set "$A" sync_max 0
	mdkeep replace data "DISK$old" "${DISKS[new]}" "${AFRESH[@]}"
	mdkeep replace data --cancel
	md_set "$A" sync_max max
}

step_scrub() {
	mdkeep scrub start data --wait
}

corrupt_and_scrub() {
	local disk
	choose disk in
	forget_events
	stop_writer
	spoil_at "${DISKS[disk]}" 8 16
	restart
	check_all_data
	mdkeep scrub start data --wait
	await ChecksumErrors "\"serial\":\"DISK$disk\""
	start_writer
}

# Until it is healed, nothing may make the damage permanent. The array is stopped, or its cache would hide it.
step_damage() {
	local disk other offset status=0
	if [[ $CHECKSUMS ]]; then
		corrupt_and_scrub
		return
	fi
	choose disk in
	until choose other in && ((other != disk)); do :; done
	offset=$(md_get "$A" "dev-${DISKS[disk]#/dev/}/offset")
	stop_writer
	mdkeep stop data
	fill "${DISKS[disk]}" $((STEP + 100000)) 4K $(((offset + 16) * 512))
	mdkeep assemble data
	mdkeep scrub start data --wait || status=$?
	assert_health data warning 0
	mdkeep fail data "DISK$other" --yes || status+="$?"
	mdkeep grow data --chunk 16K --yes || status+="$?"
	assert_equal $status 433
	mdkeep scrub heal data --yes --distrust "${DISKS[disk]}"
	check_all_data
	start_writer
}

step_grow() {
	CHUNK=$((CHUNK == 64 ? 32 : 64))
	mdkeep grow data --chunk ${CHUNK}K --wait --yes
}

# Either may win, and the scrub may be refused; the failure must go through.
step_two_at_once() {
	mdkeep scrub start data &
	local scrub=$! status=0
	step_fail
	wait $scrub || status=$?
	assert_matches '^[035]$' $status
}

step_stop() {
	remove_failed
	stop_writer
	mdkeep stop data
	mdkeep rename data other
	mdkeep assemble other
	mdkeep rename other data
	start_writer
}

step_kill() {
	kill_monitor
	start_monitor
}

step_fail_unwatched() {
	local disk
	choose disk in
	kill_monitor
	forget_events
	mdkeep fail data "DISK$disk" --yes
	start_monitor
	lose "$disk" failed
}

step_power_cut() {
	remove_failed
	save_model
	power_cut
}

check_model() {
	local region
	if ((OUT)); then assert_health data degraded $((PARITIES - OUT)); else assert_health data ok "$PARITIES"; fi
	((LEVEL == 6)) || assert_md "$A" consistency_policy ppl
	roll region $REGIONS
	verify "$A" "${SEEDS[region]}" ${REGION_KIB}K $((region * REGION_KIB))K
}

begin_walk() {
	DICE=$1 STEP=0 OUT=0 CHUNK=64 ROLE=(in in in in free free) SEEDS=(0 0 0 0 0 0 0 0)
	new_array data "$LEVEL" $SLOTS --chunk 64K --size 1M ${CHECKSUMS:+--checksums} ${SHARED:+--shared}
	fill "$A" 0 $((REGIONS * REGION_KIB))K
}

STEPS=(write write write write write write fail fail unplug fail_unwatched two_at_once add add add add add add add add add add
	replace replace_two look cancel damage scrub scrub grow stop kill power_cut)

draw_step() {
	local _index
	roll _index ${#STEPS[@]}
	until is_possible "${STEPS[_index]}"; do
		roll _index ${#STEPS[@]}
	done
	printf -v "$1" %s "${STEPS[_index]}"
}

check_all_data() {
	local region
	for region in "${!SEEDS[@]}"; do
		verify "$A" "${SEEDS[region]}" ${REGION_KIB}K $((region * REGION_KIB))K
	done
}

start_arrays() {
	mdkeep assemble data
}

# For what a step leaves to go on by itself.
settle_arrays() {
	:
}

# soak SEED STEPS LEVEL [checksums|shared]: returns at the end of the walk, or cuts the power; call it again after the next boot.
soak() {
	local step
	LEVEL=$3 PARITIES=$(($3 - 4)) CHECKSUMS='' SHARED=''
	[[ ${4:-} != checksums ]] || CHECKSUMS=yes
	[[ ${4:-} != shared ]] || SHARED=yes
	cd /scratch || return
	hurry_kernel
	if [[ -e /out/model ]]; then
		# shellcheck source=/dev/null
		source /out/model
		start_arrays
		mdkeep wait data || ((OUT))
		check_all_data
	else
		begin_walk "$1"
	fi
	start_receiver
	settings '[alert ops]' 'type = webhook' "url = $RECEIVER_URL" 'severity = warning' '[monitor]' 'flap_limit = 0'
	start_monitor
	start_writer
	while ((STEP++ < $2)); do
		draw_step step
		echo "step $STEP: $step"
		"step_$step"
		settle_arrays
		check_model
	done
	stop_writer
	check_all_data
}
