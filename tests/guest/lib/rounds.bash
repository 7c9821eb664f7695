# Creating, stopping and assembling over and over, with udevd looking at every device.

# make_rounds COUNT
make_rounds() {
	local round levels=(1 5 0 10) destroy=()
	for ((round = 0; round < $1; round++)); do
		mdkeep create data --level "${levels[round % 4]}" --assume-clean --yes "${destroy[@]}" "${DISKS[@]:0:3}"
		[[ -b /dev/md/data ]] || fail "round $round: no link after create"
		fill /dev/md/data "$round" 64K
		mdkeep stop data
		[[ ! -L /dev/md/data ]] || fail "round $round: a link after stop"
		mdkeep assemble data
		[[ -b /dev/md/data ]] || fail "round $round: no link after assemble"
		verify /dev/md/data "$round" 64K
		mdkeep stop data
		destroy=(--destroy data)
	done
	settle
	refute grep -q '^md' /proc/mdstat
}
