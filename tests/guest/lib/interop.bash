# Arrays made by one tool and assembled by another. A tool is mdadm, ours (its grammar) or mdkeep.

MD=/dev/md/data

# make_with TOOL LEVEL COUNT VERSION LAYOUT: the layout may be "-". Leaves the devices in MEMBERS.
make_with() {
	local options=(--level "$2" --metadata "$4" --assume-clean)
	MEMBERS=("${DISKS[@]:0:$3}")
	[[ $5 == - ]] || options+=(--layout "$5")
	[[ $2 == 1 ]] || options+=(--chunk 64K)
	if [[ $1 == mdkeep ]]; then
		mdkeep create data --yes "${options[@]}" "${MEMBERS[@]}" >/dev/null
	else
		"$1" --create "$MD" --quiet --run --raid-devices "$3" "${options[@]}" "${MEMBERS[@]}"
	fi
}

# start_with TOOL DEVICE...: read-only, so that a member that is left out does not fall behind.
start_with() {
	if [[ $1 == mdkeep ]]; then
		mdkeep assemble "$MD" --degraded --read-only --yes "${@:2}" >/dev/null
	else
		"$1" --assemble "$MD" --quiet --run --readonly "${@:2}"
	fi
}

# The size of the array, and each member's offset and size.
geometry() {
	local directory member
	md_directory directory "$MD"
	GEOMETRY="$(<"$directory/../size")"
	for member in "${MEMBERS[@]}"; do
		GEOMETRY+=" $(<"$directory/dev-${member##*/}/offset")+$(<"$directory/dev-${member##*/}/size")"
	done
}

# The start and the end of the array hold data, which finds a wrong offset, layout, order or size.
mark() {
	END=$((${GEOMETRY%% *} / 2 - 1024))K
	fill "$MD" 1 1M
	fill "$MD" 2 1M "$END"
}

read_back() {
	start_with "$@"
	verify "$MD" 1 1M
	verify "$MD" 2 1M "$END"
	if [[ $1 == mdadm ]]; then mdadm -q --stop "$MD"; else ours -q --stop "$MD"; fi
}

assert_blkid_reads() {
	local found
	found=$(blkid -p -o export "${MEMBERS[0]}")
	assert_contains TYPE=linux_raid_member "$found"
	assert_contains "VERSION=$1" "$found"
	assert_contains "UUID=${2//[:-]/}" "${found//-/}"
}

# GRUB knows neither linear nor the layouts of parity beyond the four rotating ones.
assert_grub_reads() {
	dd if="$MD" of=expected bs=1M count=1 status=none
	grub-fstest --diskcount "${#MEMBERS[@]}" "${MEMBERS[@]}" cmp "(mduuid/${1//:/})0+2048" expected
}

# interoperate LEVEL COUNT VERSION LAYOUT [LOST]: all three tools make the array, and the other side assembles
# it whole and without the first LOST members.
interoperate() {
	local maker reader readers uuid theirs lost=${5:-0} makers=(mdadm ours mdkeep)
	# 4.2 refuses to make a raid0 with 0.90, though it assembles one.
	[[ "$1 $3" != '0 0.90' ]] || makers=(ours mdkeep)
	for maker in "${makers[@]}"; do
		echo "case: $maker $*"
		make_with "$maker" "${@:1:4}"
		geometry
		mark
		case $maker in
		mdadm) theirs=$GEOMETRY readers=(ours mdkeep) ;;
		ours)
			assert_equal "$GEOMETRY" "${theirs:-$GEOMETRY}"
			readers=(mdadm)
			;;
		esac
		if [[ $maker != mdadm ]]; then
			uuid=$(mdadm --detail --export "$MD")
			uuid=${uuid#*MD_UUID=}
			assert_blkid_reads "$3" "${uuid:0:35}"
			[[ $1 == linear || $4 =~ ^(ddf|parity|.*-6) ]] || assert_grub_reads "${uuid:0:35}"
		fi
		ours -q --stop "$MD"
		for reader in "${readers[@]}"; do
			read_back "$reader" "${MEMBERS[@]}"
			((lost == 0)) || read_back "$reader" "${MEMBERS[@]:lost}"
		done
		blank "${MEMBERS[@]}"
	done
}
