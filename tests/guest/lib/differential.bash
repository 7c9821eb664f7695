# The same command lines through the guest's mdadm, old or new, and through ours. differences.awk says what may differ.

A=${DISKS[0]} B=${DISKS[1]} C=${DISKS[2]} D=${DISKS[3]} E=${DISKS[4]} MD=/dev/md0

# record FILE TOOL ARGUMENT...: the words on standard error are each tool's own, but a failure must have some.
record() {
	local status=0
	echo "\$ ${*:3}" >>"$1"
	"${@:2}" >>"$1" 2>said </dev/null || status=$?
	[[ $status == 0 || ! -s said ]] || echo 'it says why' >>"$1"
	echo "status $status" >>"$1"
	printf '$ %s\n%s\n' "${*:2}" "$(<said)" >>"errors.$TOOL"
}

# try ARGUMENT...: a command of the story, by the tool whose turn it is.
try() {
	record "story.$TOOL" "$TOOL" "$@"
}

note() {
	echo "\$ # $*" >>"story.$TOOL"
}

# result ARGUMENT...: what the story has come to, always as Debian's mdadm reports it.
result() {
	record "story.$TOOL" mdadm "$@"
}

# look ARGUMENT...: a report by both tools on the very same array, so that even UUIDs and times must agree.
look() {
	[[ $TOOL == ours ]] || return 0
	record looks.mdadm mdadm "$@"
	record looks.ours ours "$@"
}

assert_transcripts_agree() {
	local tool
	[[ -e $1.ours ]] || return 0
	for tool in mdadm ours; do
		awk -v "twin=$2" -v "oracle=$MDADM" -v "tool=$tool" -v "both=$1" -f "$GUEST_LIB/differences.awk" "$1.$tool" >"$1.$tool.filtered"
	done
	diff -U1 -F '^\$ ' "$1.mdadm.filtered" "$1.ours.filtered"
}

# compare STORY [ARGUMENT]...: runs the function once with each tool, on blank disks.
compare() {
	local status=0
	rm -f {story,looks}.{mdadm,ours}
	for TOOL in mdadm ours; do
		: >"errors.$TOOL"
		sync_speed fast
		"$@"
		reset_guest
	done
	assert_transcripts_agree story 1 || status=1
	assert_transcripts_agree looks 0 || status=1
	((status == 0)) || fail "the tools differ in: $*" "$(grep -B1 '^mdadm:' errors.ours | tail -n "${ERROR_LINES:-20}")"
}

is_quiet() {
	! md_is "$MD" array_state active && ! md_is "$MD" array_state write-pending
}

# Every report on the array and on one member.
look_at_all() {
	[[ $TOOL == ours ]] || return 0
	wait_until is_quiet
	look -D --test "$MD"
	look -D --export "$MD"
	look -D --scan -v
	look -E "${1:-$B}"
	look -E --export "${1:-$B}"
	look -E --scan -v
	look -Q "$MD" "${1:-$B}"
}

# The kernel stalls a sync at this sector, so that it can be looked at twice.
STALL=2048

has_stalled() {
	file_contains /proc/mdstat "($((STALL / 2))/"
}

story_of_rebuild() {
	try "$MD" --fail "$A"
	wait_until md_is "$MD" "dev-${A#/dev/}/slot" none
	look_at_all
	try "$MD" --remove "$A"
	try "$MD" --remove "$B"
	result -E "$B"
	md_set "$MD" sync_max "$STALL"
	try "$MD" --add "$E"
	wait_until has_stalled
	look_at_all "$E"
	md_set "$MD" sync_max max
	wait_idle "$MD"
	try --wait "$MD"
	wait_until is_quiet
	result -D "$MD"
	result -E "$E"
}

# Staged by hand, as each tool paces a reshape in its own way.
story_of_reshape() {
	local member
	try "$MD" --add-spare "$A"
	md_set "$MD" sync_action frozen
	if [[ $1 == 10 ]]; then
		for member in /sys/block/md0/md/dev-*; do
			echo $(($(<"$member/offset") - 1024)) >"$member/new_offset"
		done
	fi
	md_set "$MD" raid_disks 5
	md_set "$MD" sync_max 0
	md_set "$MD" sync_action reshape
	md_set "$MD" sync_max "$STALL"
	wait_until has_stalled
	look_at_all
	md_set "$MD" sync_max max
	wait_idle "$MD"
}

# Members drop out until the array fails.
story_of_failure() {
	local member
	for member in "$E" "$B" "$C"; do
		md_set "$MD" "dev-${member#/dev/}/state" faulty 2>/dev/null || break
	done
	wait_until md_is "$MD" "dev-${E#/dev/}/slot" none
	look_at_all "$D"
}

# story_of_array LEVEL VERSION: healthy, inactive, and where the level allows it degraded, rebuilding,
# reshaping and failed.
story_of_array() {
	local level=$1 version=$2 members=("$A" "$B" "$C" "$D") options=(--size=8M) maker=$TOOL
	case $level in
	4 | 5 | 6 | 10) options+=(--chunk=64) ;;
	0 | linear) options=(--chunk=64) ;;
	faulty) members=("$B") ;;
	multipath) members=("$(losetup -f --show --direct-io=on "$B")" "$(losetup -f --show --direct-io=on "$B")") ;;
	esac
	# 4.2 refuses to make a raid0 with 0.90, though it runs one.
	[[ "$level $version" != '0 0.90' ]] || maker=ours
	record "story.$TOOL" "$maker" -C "$MD" -R -l "$level" -n "${#members[@]}" -e "$version" --assume-clean "${options[@]}" "${members[@]}"
	result -E "${members[@]}"
	fill "$MD" 1 1M
	look_at_all "${members[-1]}"
	try -S "$MD"
	# 4.2 cannot assemble this level.
	[[ $level != faulty ]] || return 0
	if [[ $level != multipath ]]; then
		try -A "$MD" "$B"
		mdadm -q -I "$B"
		look_at_all
		try -S --scan
	fi
	try -A "$MD" "${members[@]}"
	# The kernel numbers paths as they come.
	if [[ $level == multipath ]]; then result -D --no-devices "$MD"; else result -D "$MD"; fi
	verify "$MD" 1 1M
	[[ $level == [1456] || $level == 10 ]] || return 0
	story_of_rebuild
	[[ $level == 1 || ($level == 10 && $version =~ 0) ]] || story_of_reshape "$level"
	verify "$MD" 1 1M
	[[ $level == 1 || $level == 10 ]] || story_of_failure
	try -S "$MD"
}
