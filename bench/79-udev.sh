# udevd offers all members at once: RAID6 arrays of eight, on null_blk disks with a latency of 8 ms
# vm: udev=yes disks=1x32M memory=2048
use scale
# shellcheck source=duel.bash
source /job/bench/duel.bash

# Each tool's own rules, as its package installs them. udev's rules do not probe null_blk, so one says what it would find.
use_rules() {
	rm -f /run/udev/rules.d/*
	echo 'KERNEL=="nullb*", ENV{ID_FS_TYPE}="linux_raid_member"' >/run/udev/rules.d/60-null.rules
	if [[ $1 == ours ]]; then
		udev_rules "$REPO"/udev/6[34]-*.rules
	elif [[ $1 == nothing ]]; then
		echo 'KERNEL=="nullb*", IMPORT{program}="/bin/true"' >/run/udev/rules.d/64-nothing.rules
		udevadm control --reload
	else
		udev_rules "$MDADM_DIR"/lib/udev/rules.d/6[34]-*.rules
	fi
	udevadm control --ping
}

# offer_all VARIABLE TOOL: the microseconds until udevd has finished with the members and their arrays.
offer_all() {
	local _member _start
	use_rules "$2"
	udevadm control --stop-exec-queue
	for _member in "${MEMBERS[@]}"; do
		echo add >"/sys/block/${_member##*/}/uevent"
	done
	_start=${EPOCHREALTIME/./}
	udevadm control --start-exec-queue
	udevadm settle --timeout 600
	printf -v "$1" %d $((${EPOCHREALTIME/./} - _start))
	[[ $2 == nothing ]] || assert_whole $((${#MEMBERS[@]} / 8))
	rm /run/udev/rules.d/*
	udevadm control --reload
	stop_all
	udevadm settle
}

# measure VARIABLE TOOL: a median, after a round that warms the caches.
measure() {
	local _round _took _times=()
	for ((_round = ${WARM:-0}; _round <= ${ROUNDS:-3}; _round++)); do
		offer_all _took "$2"
		((_round == 0)) || _times+=("$_took")
	done
	median "$1" "${_times[@]}"
}

MDADM_NO_UDEV=1 add_arrays 96 8
udevadm settle
measure few ours
measure theirs mdadm
hundredths factor "$theirs" "$few"
row "96 members: $factor times as fast" us "$few" "$theirs"
WARM=1 measure floor nothing
row '  udevd with an empty program' us "$floor" "$theirs"
[[ ${SIZES:-240} == *240* ]] || exit 0
MDADM_NO_UDEV=1 add_arrays 240 8
udevadm settle
WARM=1 measure many ours
BASELINE='with 96' row '240 members' us "$many" "$few"
