# Staging with mdkeep's own verbs.

# new_array NAME LEVEL COUNT [OPTION]...: on the first COUNT disks, which are blank and so agree already.
new_array() {
	mdkeep create "$1" --level "$2" --assume-clean --yes "${@:4}" "${DISKS[@]:0:$3}" >/dev/null
}

# assert_health ARRAY HEALTH REDUNDANCY: leaves the status in $output.
assert_health() {
	output=$(mdkeep status "$1" --json)
	assert_matches "\"health\": *\"$2\""
	assert_matches "\"redundancy\": *$3[^0-9]"
}

# refused CODE ARGUMENT...: mdkeep exits 3 with this error code, and leaves its error in $output.
refused() {
	run -3 mdkeep "${@:2}" --yes --json
	assert_matches "\"code\": *\"$1\""
}

# drop ARRAY DEVICE: the kernel fails the member and lets go of it, as after a real fault.
drop() {
	md_set "$1" "dev-${2##*/}/state" faulty
	wait_until md_set "$1" "dev-${2##*/}/state" remove 2>/dev/null
}

assert_no_array() {
	refute grep -q '^md' /proc/mdstat
}
