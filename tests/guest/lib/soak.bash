# A seeded walk through mishaps and repairs on a RAID6, with the monitor running and writes going on. The model is
# ROLE (each disk is "in", "failed" or "free") and SEEDS (what each region holds). It outlasts a power cut in /out.
use native
use monitor

A=/dev/md/data SLOTS=4 REGIONS=8 REGION_KIB=256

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
		fill $A $seed 64K 3M && verify $A $seed 64K 3M || return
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

expect_alert() {
	wait_until -t 60 received "DISK$1" || fail "no alert names DISK$1"
}

step_write() {
	local region
	roll region $REGIONS
	SEEDS[region]=$STEP
	fill $A "$STEP" ${REGION_KIB}K $((region * REGION_KIB))K
}

step_fail() {
	local disk
	((OUT < 2)) && choose disk in || return 0
	: >"$RECEIVER_DIR/bodies"
	mdkeep fail data "DISK$disk" --yes
	ROLE[disk]=failed OUT=$((OUT + 1))
	expect_alert "$disk"
}

step_unplug() {
	local disk
	((OUT < 2)) && choose disk in || return 0
	: >"$RECEIVER_DIR/bodies"
	unplug "$disk"
	OUT=$((OUT + 1))
	expect_alert "$disk"
	mdkeep remove data "DISK$disk"
	replug "$disk"
	ROLE[disk]=free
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
	((OUT > 0)) || return 0
	remove_failed
	choose disk free
	mdkeep add data "${DISKS[disk]}" --wait
	ROLE[disk]=in OUT=$((OUT - 1))
}

step_replace() {
	local old new
	((OUT == 0)) || return 0
	choose old in
	choose new free
	mdkeep replace data "DISK$old" "${DISKS[new]}" --wait
	ROLE[old]=free ROLE[new]=in
}

step_scrub() {
	((OUT > 0)) || mdkeep scrub start data --wait
}

step_grow() {
	((OUT == 0)) || return 0
	CHUNK=$((CHUNK == 64 ? 32 : 64))
	mdkeep grow data --chunk ${CHUNK}K --wait --yes
}

# Either may win, and the scrub may be refused; the failure must go through.
step_two_at_once() {
	((OUT == 0)) || return 0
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
	mdkeep assemble data
	start_writer
}

step_kill() {
	kill_monitor
	start_monitor
}

step_power_cut() {
	((OUT == 0)) || return 0
	save_model
	power_cut
}

check_model() {
	local region
	if ((OUT)); then assert_health data degraded $((2 - OUT)); else assert_health data ok 2; fi
	roll region $REGIONS
	verify $A "${SEEDS[region]}" ${REGION_KIB}K $((region * REGION_KIB))K
}

begin_walk() {
	DICE=$1 STEP=0 OUT=0 CHUNK=64 ROLE=(in in in in free free) SEEDS=(0 0 0 0 0 0 0 0)
	new_array data 6 $SLOTS --chunk 64K --size 2M
	fill $A 0 2M
}

# soak SEED STEPS: returns at the end of the walk, or cuts the power; call it again after the next boot.
soak() {
	local choice steps=(write write write write fail fail unplug add add add add replace replace scrub grow two_at_once stop kill)
	cd /scratch || return
	sync_speed fast
	if [[ -e /out/model ]]; then
		# shellcheck source=/dev/null
		source /out/model
		mdkeep assemble data
		mdkeep wait data
	else
		begin_walk "$1"
	fi
	webhook_settings '[monitor]' 'flap_limit = 0'
	start_monitor
	start_writer
	while ((STEP++ < $2)); do
		roll choice 100
		if ((choice < 4)); then choice=power_cut; else choice=${steps[choice % ${#steps[@]}]}; fi
		echo "step $STEP: $choice"
		"step_$choice"
		check_model
	done
	stop_writer
}
