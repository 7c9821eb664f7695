# Assertions and waiting, for guest and host suites alike. `run` sets status and output.

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

assert_status() {
	[[ $status == "$1" ]] || fail "expected exit status $1, got $status; output:" "$output" "${stderr:-}"
}

assert_success() {
	assert_status 0
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
	[[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"
}

# assert_contains TEXT [HAYSTACK]: this and the next two look in $output by default.
assert_contains() {
	[[ ${2-$output} == *"$1"* ]] || fail "expected to find: $1" "in:" "${2-$output}"
}

refute_contains() {
	[[ ${2-$output} != *"$1"* ]] || fail "expected not to find: $1" "in:" "${2-$output}"
}

assert_matches() {
	[[ ${2-$output} =~ $1 ]] || fail "expected a match of: $1" "in:" "${2-$output}"
}

# refute COMMAND...: a bare `! COMMAND` never fails a test.
refute() {
	if "$@"; then fail "expected to fail: $*"; fi
}

# json QUERY [DOCUMENT]: as `jq -rc`. Plain paths take a quick way, since jq is very slow to start in the guest.
json() {
	local status=0
	jsonpath "$1" <<<"${2-$output}" || status=$?
	((status == 2)) || return "$status"
	jq -rc "$1" <<<"${2-$output}"
}

# assert_json QUERY EXPECTED [DOCUMENT]
assert_json() {
	local actual
	if ! actual=$(json "$1" "${3-$output}") || [[ $actual != "$2" ]]; then
		fail "query:    $1" "expected: $2" "     got: $actual" "in:" "${3-$output}"
	fi
}

# pause SECONDS: sleep, without starting a process.
pause() {
	[[ ${PAUSE_FD:-} ]] || exec {PAUSE_FD}<> <(:)
	read -rt "$1" -u "$PAUSE_FD" || true
}

# wait_until [-t SECONDS] COMMAND...: repeats COMMAND until it succeeds, for 60 s by default.
wait_until() {
	local wait_limit=60 wait_start=$SECONDS
	if [[ $1 == -t ]]; then
		wait_limit=$2
		shift 2
	fi
	until "$@"; do
		((SECONDS - wait_start < wait_limit)) || fail "still false after $wait_limit s: $*" || return
		pause 0.05
	done
}

# file_is FILE TEXT and file_contains FILE TEXT: conditions for wait_until.
file_is() {
	local text=''
	{ IFS= read -rd '' text <"$1"; } 2>/dev/null || true
	[[ -e $1 && ${text%$'\n'} == "$2" ]]
}

file_contains() {
	local text=''
	{ IFS= read -rd '' text <"$1"; } 2>/dev/null || true
	[[ $text == *"$2"* ]]
}
