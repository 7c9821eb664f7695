# Raising and clearing the doctor's findings.

examine_machine() {
	output=$(mdkeep doctor --json "$@") || (($? == 4))
	CODES=$(json '.findings[].code')
}

# raised CODE [TEXT]: leaves the finding's command in REMEDY.
raised() {
	local rest
	examine_machine
	assert_matches "(^|"$'\n'")$1("$'\n'"|\$)" "$CODES" || fail "$output"
	rest=${output#*\"code\": \""$1"\"}
	assert_contains "${2:-}" "${rest%%\"reason\"*}"
	rest=${rest#*\"command\": \"}
	REMEDY=${rest%%\"*}
}

# cleared CODE [OPTION]...
cleared() {
	examine_machine "${@:2}"
	refute_contains "$1" "$CODES" || fail "$output"
}

# follow_remedy [NEW-DISK]: runs the last finding's command as it was printed.
follow_remedy() {
	eval "${REMEDY//NEW-DISK/${1:-}}"
}

# stand_in NAME SCRIPT: a program on the PATH.
stand_in() {
	[[ -d stand-ins ]] || mkdir stand-ins
	printf '#!/bin/sh\n%s\n' "$2" >"stand-ins/$1"
	chmod +x "stand-ins/$1"
	PATH=$PWD/stand-ins:$PATH
}
