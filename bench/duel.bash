# Our mdadm against Debian's, on the arrays of add_arrays.

stop_all() {
	mdkeep mdadm --quiet --stop --scan
}

# duel WORK ARRAYS COMMAND...: median times, with TOOL among the words. That many arrays must run after each.
duel() {
	local tool round took ours_times=() mdadm_times=() our_median their_median words=("${@:3}") factor
	for ((round = 0; round < ${ROUNDS:-3}; round++)); do
		for tool in ours mdadm; do
			local -n times=${tool}_times
			time_once took "${words[@]/#TOOL/$tool}"
			times+=("$took")
			assert_whole "$2"
			stop_all
		done
	done
	median our_median "${ours_times[@]}"
	median their_median "${mdadm_times[@]}"
	hundredths factor "$their_median" "$our_median"
	row "$1: $factor times as fast" us "$our_median" "$their_median"
}
