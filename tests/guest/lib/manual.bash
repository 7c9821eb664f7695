# Typing the manual's commands. tests/host/manual.bats checks that a test follows each section that has any.

# commands_of PAGE [HEADING]: those of docs/PAGE.md, or of the sections whose heading has this text.
commands_of() {
	awk -v heading="${2:-#}" '/^ *```/ { fence = fence ? "" : $1; next }
		!fence && /^#/ { is_wanted = index($0, heading) }
		is_wanted && fence == "```sh"
		is_wanted && fence == "```console" && sub(/^# /, "")' "$REPO/docs/$1.md"
}

# As one who answers "yes".
answering() {
	local status=0
	command mdkeep "$@" || status=$?
	((status == 3)) || return $status
	command mdkeep "$@" --yes
}

# follow PAGE [HEADING [SED_SCRIPT]]: /dev/sdb is the first disk, and a webhook is the receiver. With
# FINDS_TROUBLE set, a command may end with 4.
follow() {
	local commands line status
	commands=$(commands_of "$1" "${2:-}" | sed -e "${3:-}" -e 's/^mdkeep /answering /' \
		-e 's,/dev/sdb,/dev/vda,g; s,/dev/sdc,/dev/vdb,g; s,/dev/sdd,/dev/vdc,g' \
		-e 's,/dev/sde,/dev/vdd,g; s,/dev/sdf,/dev/vde,g; s,/dev/sdg,/dev/vdf,g' \
		-e "s,https\\?://[a-z0-9.:]*/raid,${RECEIVER_URL:-}/raid,")
	[[ $commands ]] || fail "$1.md has no commands under '${2:-}'"
	while IFS= read -r line; do
		echo "# $line"
		status=0
		eval "$line" </dev/null || status=$?
		((status == 0)) || [[ $status == 4 && ${FINDS_TROUBLE:-} ]] || fail "$1.md: $line: status $status"
	done <<<"$commands"
}

# For a program that the guest lacks. Its arguments and input go to the file NAME.calls.
stand_in() {
	printf '#!/bin/sh\n{ echo "$*"; cat; } >>%s\n' "$PWD/$1.calls" >"/usr/sbin/$1" && chmod +x "/usr/sbin/$1"
}
