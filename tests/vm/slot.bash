# One running guest per core, machine-wide. The locks are on directories, so that any user can take them.

SLOTS=/tmp/mdkeep-vm-slots

open_lock() {
	[[ -d $SLOTS/$2 ]] || mkdir -p "$SLOTS/$2"
	exec {lock}<"$SLOTS/$2"
	printf -v "$1" %s "$lock"
}

# Waits for a slot and holds it until this process and its children end. Only the head of the queue looks
# for a free slot, so that nobody overtakes.
take_slot() {
	local count queue slot i lock
	# A story of several short boots can take one slot for them all, one boot at a time.
	[[ ! ${MDKEEP_SLOT:-} ]] || return 0
	count=$(nproc)
	mkdir -m 1777 "$SLOTS" 2>/dev/null || true
	open_lock queue queue
	flock "$queue"
	while :; do
		for ((i = 0; i < count; i++)); do
			open_lock slot "$i"
			if flock -w 0.1 "$slot"; then
				exec {queue}<&-
				return
			fi
			exec {slot}<&-
		done
	done
}
