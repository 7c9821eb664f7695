# Arrays as the kernel sees them, whatever made them. ARRAY is md0, /dev/md0 or a link to it.

# md_directory VARIABLE ARRAY: its md directory in sysfs.
md_directory() {
	local _node
	for _node in /dev/md?*; do
		if [[ -b $_node && ! -L $_node && ($_node -ef $2 || $_node == "/dev/$2") ]]; then
			printf -v "$1" %s "/sys/block/${_node#/dev/}/md"
			return
		fi
	done
	fail "no such array: $2"
}

# md_get ARRAY ATTRIBUTE, md_set ARRAY ATTRIBUTE VALUE, and the condition md_is ARRAY ATTRIBUTE VALUE.
md_get() {
	local directory
	md_directory directory "$1" && echo "$(<"$directory/$2")"
}

md_set() {
	local directory
	md_directory directory "$1" && echo "$3" >"$directory/$2"
}

md_is() {
	local directory
	md_directory directory "$1" && file_is "$directory/$2" "$3"
}

assert_md() {
	md_is "$@" || fail "expected $2 of $1 to be: $3" "got: $(md_get "$1" "$2")"
}

# sync_speed KIB_PER_SECOND|fast: for all arrays, until the test ends.
sync_speed() {
	local speed=${1/fast/2000000}
	echo "$speed" >/proc/sys/dev/raid/speed_limit_min
	echo "$speed" >/proc/sys/dev/raid/speed_limit_max
}

# wait_idle ARRAY: until no sync, rebuild or reshape runs or is about to.
wait_idle() {
	local directory
	md_directory directory "$1" || return
	[[ ! -e $directory/sync_action ]] || wait_until -t 120 file_is "$directory/sync_action" idle
}

# mdadm_create ARRAY LEVEL COUNT [OPTION]...: Debian's mdadm makes it on the first COUNT disks, with no first
# sync: blank disks agree already.
mdadm_create() {
	mdadm --create "$1" --quiet --run --level "$2" --raid-devices "$3" --assume-clean "${@:4}" "${DISKS[@]:0:$3}"
}
