# Medians and the table of ratios. A benchmark stops at the first command that fails.
set -eE
trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO failed: $BASH_COMMAND" >&2' ERR

# median VARIABLE INTEGER...
median() {
	local _sorted
	mapfile -t _sorted < <(printf '%s\n' "${@:2}" | sort -n)
	printf -v "$1" %d $(((_sorted[($# - 2) / 2] + _sorted[($# - 1) / 2]) / 2))
}

# time_once VARIABLE COMMAND...: in microseconds.
time_once() {
	local _start=${EPOCHREALTIME/./}
	"${@:2}" >/dev/null
	printf -v "$1" %d $((${EPOCHREALTIME/./} - _start))
}

# hundredths VARIABLE NUMERATOR DENOMINATOR
hundredths() {
	local _value=$((($2 * 100 + $3 / 2) / $3))
	printf -v "$1" %d.%02d $((_value / 100)) $((_value % 100))
}

# row WORK UNIT OURS THEIRS: a line of the table, from integers; "us" is shown as ms. BASELINE names the other side.
row() {
	local unit=$2 ours=$3 theirs=$4 ratio=- format='  %-52s %14s %14s %8s\n'
	((theirs == 0)) || hundredths ratio "$ours" "$theirs"
	if [[ $unit == us ]]; then
		unit=ms
		hundredths ours "$ours" 1000
		hundredths theirs "$theirs" 1000
	fi
	# shellcheck disable=SC2059
	{
		[[ ${HEADING:-} == "${BASELINE:=mdadm}" ]] || printf "$format" '' mdkeep "$BASELINE" ratio
		printf "$format" "$1" "$ours $unit" "$theirs $unit" "$ratio"
	}
	HEADING=$BASELINE
}

# race WORK ROUNDS 'OUR COMMAND' 'THEIR COMMAND' ['COMMAND BEFORE EACH']: a row of median times. The two take turns,
# so that a change in the host's load hits both, after a round that warms the caches.
race() {
	local round took our_times=() their_times=() our_median their_median
	for ((round = 0; round <= $2; round++)); do
		eval "${5:-}"
		time_once took eval "$3"
		our_times+=("$took")
		eval "${5:-}"
		time_once took eval "$4"
		their_times+=("$took")
	done
	median our_median "${our_times[@]:1}"
	median their_median "${their_times[@]:1}"
	row "$1" us "$our_median" "$their_median"
}

# count_reads VARIABLE COMMAND...: the reads of DISKS that it causes.
count_reads() {
	local _before _after
	settle
	count_io _before reads "${DISKS[@]}"
	"${@:2}" >/dev/null
	count_io _after reads "${DISKS[@]}"
	printf -v "$1" %d $((_after - _before))
}
