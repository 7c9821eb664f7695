# Replacing members, on disks of 10 MiB/s
# vm: disks=10x48M:bps=10M
use native
use monitor
use smartctl
sync_speed fast

start_afresh() {
	local disk
	mdkeep stop --all >/dev/null
	rm -rf /etc/mdadm /var/lib/mdkeep /run/mdkeep
	for disk in "${DISKS[@]}"; do
		blkdiscard --force "$disk" 2>/dev/null
	done
	new_array data 6 6 2>/dev/null
}

together() {
	local pairs=() i
	for i in 0 1 2 3; do
		pairs+=("${DISKS[i]}" "${DISKS[i + 6]}")
	done
	mdkeep replace data "${pairs[@]}" --wait --yes 2>/dev/null
}

in_turn() {
	local i
	for i in 0 1 2 3; do
		mdkeep replace data "${DISKS[i]}" "${DISKS[i + 6]}" --wait --yes 2>/dev/null
	done
}

# time_degraded VARIABLE: in milliseconds, until the spare is a member.
time_degraded() {
	local _sum=0 _last=${EPOCHREALTIME/./} _now
	until md_is /dev/md/data "dev-${DISKS[6]##*/}/state" in_sync; do
		pause 0.02
		_now=${EPOCHREALTIME/./}
		md_is /dev/md/data degraded 0 || _sum=$((_sum + _now - _last))
		_last=$_now
	done
	printf -v "$1" %d $((_sum / 1000))
}

BASELINE='one by one' race 'four members of a RAID6 of six, median of 3' 3 together in_turn start_afresh

start_afresh
mdkeep add data "${DISKS[6]}" --spare >/dev/null
settings 'smart_every = 1h'
smart_says "${DISKS[0]}" '{"smart_status":{"passed":false}}'
start_monitor
time_degraded ours
stop_monitor
# mdadm's monitor reads no SMART, so its spare waits until the disk fails.
start_afresh
mdadm --quiet /dev/md/data --add-spare "${DISKS[6]}"
mdadm --quiet /dev/md/data --fail "${DISKS[0]}"
time_degraded theirs
BASELINE=mdadm row 'a failing disk and a spare: time degraded' ms "$ours" "$theirs"
