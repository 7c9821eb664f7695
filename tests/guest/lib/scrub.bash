# Staging corruption, and following scrubs. Arrays are /dev/md0, with their data 1 MiB into each member.

DATA_START=$((1 << 20))

# small_array LEVEL COUNT [OPTION]...: 4 MiB of each member, in chunks of 16 KiB, unless the options say otherwise.
small_array() {
	local chunk=(--chunk 16) size=(--size 4M)
	[[ $* != *--size* ]] || size=()
	[[ $1 != 1 ]] || chunk=()
	mdadm_create /dev/md0 "$1" "$2" --data-offset 1M "${size[@]}" "${chunk[@]}" "${@:3}"
}

# spoil DEVICE KIB [SIZE]: overwrites a part of a member's data behind md's back.
spoil() {
	fill "$1" $((RANDOM + 100)) "${3:-4K}" $((DATA_START + $2 * 1024))
}

# forget_stripes: a check believes the stripe cache.
forget_stripes() {
	local size
	[[ -e /sys/block/md0/md/stripe_cache_size ]] || return 0
	for size in 17 256 17 256; do echo "$size" >/sys/block/md0/md/stripe_cache_size; done
}

bare_check() {
	echo check >/sys/block/md0/md/sync_action
	wait_idle md0
}

# position VARIABLE: of the running check, in KiB; fails if there is none.
position() {
	[[ $(</proc/mdstat) =~ check\ =[^\(]*\(([0-9]+)/ ]] && printf -v "$1" %d "${BASH_REMATCH[1]}"
}

checked_past() {
	local _at
	position _at && ((_at >= $1))
}

scrub_is() {
	[[ $(mdkeep scrub status "$1" --json) == *"\"state\": \"$2\""* ]]
}

assert_no_limits() {
	assert_md md0 sync_min 0
	assert_md md0 sync_max max
	assert_md md0 suspend_hi 0
}

# scrub_config LINE...: the [scrub] section.
scrub_config() {
	mkdir -p /etc/mdkeep
	printf '%s\n' '[scrub]' "$@" >/etc/mdkeep/mdkeep.conf
}

# pins_and_heals LEVEL COUNT [OPTION]...: spoils each member in rows where it holds data, P and Q, at random
# places, and expects each to be named and every member to come back as it was.
pins_and_heals() {
	local members=("${DISKS[@]:0:$2}") before slot row kib planted=() named=() offsets suspects i
	small_array "$@"
	fill /dev/md0 1 4M
	before=$(for slot in "${members[@]}"; do checksum_range "$slot" 4M 1M; done)
	for ((slot = 0; slot < $2; slot++)); do
		# Each slot has blocks of its own, so that no two meet in one stripe or set of copies; far copies lie 85 rows apart.
		for ((row = 0; row < $2; row++)); do
			kib=$(((slot * 24 + slot % 3 * 85 + row * 3) * 16 + RANDOM % 4 * 4))
			spoil "${members[slot]}" "$kib" $((512 << RANDOM % 4))
			planted+=("$((DATA_START + kib * 1024)) ${members[slot]}")
		done
	done
	forget_stripes
	run -4 mdkeep scrub start md0 --wait
	run -4 mdkeep scrub locate md0 --json
	mapfile -t offsets < <(json '.mismatches[].member_offset_bytes')
	mapfile -t suspects < <(json '.mismatches[].suspect.device')
	for i in "${!offsets[@]}"; do named+=("${offsets[i]} ${suspects[i]}"); done
	assert_equal "$(printf '%s\n' "${named[@]}" | sort -n)" "$(printf '%s\n' "${planted[@]}" | sort -n)"
	run -0 mdkeep scrub heal md0 --yes
	assert_equal "$(for slot in "${members[@]}"; do checksum_range "$slot" 4M 1M; done)" "$before"
	verify /dev/md0 1 4M
	bare_check
	assert_md md0 mismatch_cnt 0
	assert_no_limits
}

# with_file [DEVICE]: an ext4 filesystem on mnt, whose file "thesis" has 64 KiB of seed 1. FILE_KIB is its place.
with_file() {
	mkfs.ext4 -q -b 4096 -O ^has_journal -E nodiscard,stride=1,stripe_width=1 "${1:-/dev/md0}"
	mkdir -p mnt
	mount "${1:-/dev/md0}" mnt
	fill mnt/thesis 1 64K
	[[ $(filefrag -sv mnt/thesis) =~ \ 0:\ +0\.\.\ +15:\ +([0-9]+) ]]
	FILE_KIB=$((BASH_REMATCH[1] * 4))
}

# paste_next COMMAND...: runs the command, and then the one that it gives after "Next:", agreeing to each plan.
paste_next() {
	local _said
	_said=$("$@") || true
	[[ $_said =~ Next:\ +(mdkeep[^$'\n']*) ]] || fail "no next command in: $_said"
	(
		mdkeep() {
			if [[ $1 == stop || $1 == assemble ]]; then command mdkeep "$@"; else command mdkeep "$@" --yes; fi
		}
		eval "${BASH_REMATCH[1]}"
	)
}

# assert_finding CODE: what `scrub status` says is wrong with md0; "null" for nothing.
assert_finding() {
	assert_json '.scrubs[0].finding' "$1" "$(mdkeep scrub status md0 --json)"
}

# assert_verdict 0|4: `status --check` gives this to root and to nobody.
assert_verdict() {
	run "-$1" setpriv --reuid 65534 --regid 65534 --clear-groups /usr/sbin/mdkeep status md0 --check
	run "-$1" mdkeep status md0 --check
}

# rebuild_onto OLD NEW: as another program would, with no mdkeep looking on.
rebuild_onto() {
	drop md0 "$1"
	mdadm -q --zero-superblock "$1"
	mdadm -q /dev/md0 --add "$2"
	wait_until md_is md0 degraded 0
	wait_idle md0
}
