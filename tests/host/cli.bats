# The command line, JSON errors, prompts, colour and the pager. Only image files are touched.
load lib

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export MDKEEP_STATE_ROOT=$PWD/state TERM=xterm PATH=$PATH:/usr/sbin:/sbin
	unset NO_COLOR PAGER SUDO_UID
	mkdir state
}

# at_terminal INPUT COMMAND
at_terminal() {
	printf %b "$1" | SHELL=/bin/bash script -qec "$2" /dev/null
}

swap_image() {
	truncate -s 1M "$1"
	chmod 600 "$1"
	mkswap -q "$1"
	cp "$1" before
}

# usage_error TEXT ARGUMENT...: as text and as JSON.
usage_error() {
	run -2 --separate-stderr mdkeep "${@:2}"
	assert_equal "$output" ''
	assert_contains "$1" "$stderr"
	run -2 --separate-stderr mdkeep --json "${@:2}"
	assert_equal "$stderr" ''
	assert_json '[.schema, .error.code]' '[1,"usage"]'
	assert_contains "$1" "$(json '.error.message + .error.hint')"
}

@test "a wrong verb is explained" {
	usage_error 'a verb is needed'
	usage_error 'Did you mean: mdkeep status' stauts
	usage_error 'there is no verb frobnicate' frobnicate
	usage_error 'check, export, save' config
	usage_error '; not load' config load
	usage_error '--detail /dev/md0' --detail /dev/md0
}

@test "wrong operands are explained" {
	usage_error 'replace needs a NEW for each OLD' replace data a
	usage_error 'stop needs ARRAY or --all' stop
	usage_error '--all cannot go with data' stop data --all
	usage_error 'b is one word too many' detail a b
	usage_error 'is empty' stop ''
	usage_error 'not the number of an undo record' undo 0
}

@test "wrong options are explained" {
	local create=(create data a b --level 1)
	usage_error 'create needs --level' create data a b
	usage_error 'Did you mean --dry-run?' "${create[@]}" --dry
	usage_error 'an override of its own' "${create[@]}" --force
	usage_error 'has no option -Z' "${create[@]}" -yZ
	usage_error 'has no option --yes' status --yes
	usage_error 'takes no value' "${create[@]}" --wipe=no
	usage_error '--destroy needs a value' "${create[@]}" --destroy --yes
	usage_error 'given twice' "${create[@]}" --level 5
	usage_error '--re-add cannot go with --spare' add data a --re-add --spare
	usage_error 'ask for a bitmap, and also for none' "${create[@]}" --bitmap none --write-behind 8
	usage_error 'not among the members' "${create[@]}" --write-mostly c
}

@test "wrong values are explained" {
	local create=(create data a b --level 5)
	usage_error 'takes a level' create data a b --level 7
	usage_error 'a size with a unit' "${create[@]}" --chunk 512
	usage_error 'a size with a unit' "${create[@]}" --size 99999999999999999999T
	usage_error 'more than 0' "${create[@]}" --size 0K
	usage_error 'a whole number' "${create[@]}" --write-behind=-1
	usage_error '1.2 or 1.1' "${create[@]}" --metadata 2.0
	usage_error 'left-symmetric' "${create[@]}" --layout sideways
	usage_error '32 hex digits' "${create[@]}" --uuid 1234
	usage_error 'a duration' wait data --timeout soon
}

@test "options stand anywhere, in any of their forms" {
	swap_image ./-odd
	local form
	for form in '--json -n wipe --all -- -odd' 'wipe ./-odd --all --dry-run --json --color=never' \
		'--color never wipe -ny ./-odd --json --all'; do
		# shellcheck disable=SC2086
		run -0 mdkeep $form
		assert_json '[.dry_run, .changed, .plans[0].done, .plans[0].risk]' '[true,false,false,"data"]'
	done
	cmp ./-odd before
}

@test "help wins over everything else on the line" {
	run -0 mdkeep create --level 99 --help
	assert_contains 'Usage: mdkeep create NAME DEV... --level LEVEL'
	run -0 mdkeep config -h
	assert_contains 'config save'
	run -0 mdkeep --version
	assert_matches '^mdkeep [0-9]+\.[0-9]+'
}

@test "hostile words stay text" {
	local word=$'\e[2J"\\\n$(touch owned)\xff%s%n'
	run -1 --separate-stderr mdkeep examine "$word"
	refute_contains $'\e' "$stderr"
	refute_contains $'\xff' "$stderr"
	run -2 mdkeep "$word" --json
	jq -e .error.message <<<"$output"
	swap_image "$word"
	run -1 mdkeep examine "./$word" --json
	assert_contains $'\e[2J"\\\n$(touch owned)\xef\xbf\xbd%s%n' "$(json '.devices[0].device')"
	run -0 mdkeep wipe "./$word" --all --yes
	refute_contains $'\e'
	refute test -e owned
}

@test "an answer is never read from a pipe" {
	swap_image disk
	run -3 mdkeep wipe disk --all <<<yes
	assert_contains 'run it again with --yes'
	run -3 at_terminal 'yes\n' 'mdkeep wipe disk --all --json'
	assert_contains '"needs-confirmation"'
	cmp disk before
}

@test "destroying data takes the whole word" {
	swap_image disk
	local answer
	for answer in '\n' 'y\n' 'no\n' '\004'; do
		run -3 at_terminal "$answer" 'mdkeep wipe disk --all'
		assert_contains 'nothing was changed'
		cmp disk before
	done
	run -0 at_terminal '' 'mdkeep wipe disk --all --dry-run'
	refute_contains 'type yes'
	run -0 at_terminal 'yes\n' 'mdkeep wipe disk --all'
	assert_matches 'holds a swap area.*type yes.*undo record 1'
	refute cmp -s disk before
}

@test "JSON names the undo record, which brings the bytes back" {
	swap_image disk
	run -0 --separate-stderr mdkeep wipe disk --all --yes --json
	assert_equal "$stderr" ''
	assert_json '[.changed, .plans[0].done, .plans[0].undo_id, .plans[0].steps[0].saved]' '[true,true,1,true]'
	run -0 env -C / mdkeep undo 1 --yes
	cmp disk before
	run -0 mdkeep undo --list --json
	assert_json '[.records[] | [.id, .undone, .reverts]]' '[[1,true,null],[2,false,1]]'
	run -0 mdkeep undo --list
	assert_matches '1 .* undone +Wipe'
}

@test "colour is for terminals, and can be turned on and off" {
	run -0 mdkeep --help
	refute_contains $'\e'
	NO_COLOR=1 run -0 mdkeep --help --color=always
	assert_contains $'\e['
	run -0 at_terminal '' 'mdkeep --help'
	assert_contains $'\e['
	local command
	for command in 'NO_COLOR=1 mdkeep help' 'TERM=dumb mdkeep help' 'mdkeep help --color never'; do
		run -0 at_terminal '' "$command"
		refute_contains $'\e'
	done
}

@test "only a long listing on a terminal is paged" {
	export PAGER='sed s/^/paged:/'
	run -0 at_terminal '' 'stty rows 5; mdkeep help'
	assert_contains paged:
	local command
	for command in 'stty rows 500; mdkeep help' 'stty rows 5; mdkeep help --no-pager' \
		'stty rows 5; mdkeep help --json' 'stty rows 5; PAGER= mdkeep help' 'stty rows 5; mdkeep help | cat' \
		'stty rows 5; PAGER=no-such-pager mdkeep help'; do
		run -0 at_terminal '' "$command"
		assert_contains assemble
		refute_contains paged:
	done
}

@test "under sudo the pager has no shell escapes" {
	# shellcheck disable=SC2016
	printf '#!/bin/sh\necho "secure=$LESSSECURE"\n' >less
	chmod +x less
	PATH=$PWD:$PATH PAGER='echo other' SUDO_UID=1000 run -0 at_terminal '' 'stty rows 5; mdkeep help'
	assert_contains secure=1
}

@test "status --watch redraws in place" {
	run at_terminal '' 'timeout --foreground 2 mdkeep status --watch'
	assert_matches $'\e\\[H.*Ctrl-C stops the watching.*\e\\[J'
}

@test "lost output is a failure, and closed streams do no harm" {
	run -1 sh -c 'mdkeep version >/dev/full'
	assert_contains 'cannot write the output'
	swap_image disk
	mdkeep wipe disk --all --yes >&- 2>&-
	mdkeep undo --yes <&- >&- 2>&-
	cmp disk before
}
