# What `make install` gives: help, manual pages and completions that agree, beside mdadm's files.
load lib

setup_file() {
	export ROOT=$BATS_FILE_TMPDIR/root VERBS=$BATS_FILE_TMPDIR/verbs
	make_in_repo install DESTDIR="$ROOT" PREFIX=/usr
	mdkeep help --json | jq -r '.verbs[] | .name + ":" + ([.options[].name | "--" + .] | sort | join(" "))' >"$VERBS"
	[[ -s $VERBS ]]
}

make_in_repo() {
	MAKEFLAGS='' make -s -C "$REPO" BUILD="$BUILD" "$@"
}

one_line() {
	LC_ALL=C sort -u | paste -sd ' '
}

# Each gives what the shell offers at the end of a command line.
offers_bash() {
	# shellcheck disable=SC2016
	bash -c 'source "$1"; read -ra COMP_WORDS <<<"${2//=/ = }"; [[ $2 != *" " ]] || COMP_WORDS+=("")
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _mdkeep; printf "%s\n" "${COMPREPLY[@]}"' \
		- "$ROOT/usr/share/bash-completion/completions/mdkeep" "$1" | one_line
}

offers_fish() {
	# shellcheck disable=SC2016
	HOME=$BATS_FILE_TMPDIR fish --no-config -c 'source $argv[1]; complete -C $argv[2]' -- \
		"$ROOT/usr/share/fish/vendor_completions.d/mdkeep.fish" "$1" | cut -f1 | sed 's/^--.*=//' | one_line
}

offers_zsh() {
	zsh -f "$REPO/tests/host/complete.zsh" "$ROOT/usr/share/zsh/vendor-completions" "$1" | one_line
}

@test "every verb has a page that gives its options, exit status and examples" {
	local verb options option page
	while IFS=: read -r verb options; do
		page=$(mandoc -T ascii -O width=200 "$ROOT/usr/share/man/man8/mdkeep-${verb%% *}.8" | sed 's/.\x08//g')
		for option in "mdkeep $verb" $options 'EXIT STATUS' EXAMPLES; do
			assert_contains "$option" "$page"
		done
		grep -qF "\\fB${verb//-/\\-}\\fR" "$ROOT/usr/share/man/man8/mdkeep.8"
	done <"$VERBS"
	refute grep -rE '@[A-Z]+@' "$ROOT" --exclude-dir=sbin --exclude='*.md'
}

@test "every page of ours that a page refers to exists" {
	local name section
	while read -r name section; do
		[[ -e $ROOT/usr/share/man/man$section/$name.$section ]] || fail "there is no page $name($section)"
	done < <(cat "$ROOT"/usr/share/man/*/* | tr -d '\134' | sed -n 's/^\.BR \(mdkeep[^ ]*\) (\([1-8]\)).*/\1 \2/p' | sort -u)
}

@test "--help gives every option, and its examples use only those" {
	local verb options option
	while IFS=: read -r verb options; do
		# shellcheck disable=SC2086
		run -0 mdkeep $verb --help
		assert_equal "$(sed -n 's/^  \(-.,\|   \) \(--[a-z0-9-]*\).*/\2/p' <<<"$output" | one_line)" "$options"
		while read -r option; do
			assert_contains " $option " " $options "
		done < <(grep "^  mdkeep $verb" <<<"$output" | sed 's/[|&].*//' | grep -oE ' --[a-z0-9-]+')
	done <"$VERBS"
}

@test "each shell offers every verb and exactly its options" {
	local shell verb options
	for shell in bash fish zsh; do
		assert_equal "$("offers_$shell" 'mdkeep ')" "$({ echo mdadm && sed 's/[ :].*//' "$VERBS"; } | one_line)"
		while IFS=: read -r verb options; do
			assert_equal "$shell $verb: $("offers_$shell" "mdkeep $verb --")" "$shell $verb: $options"
		done <"$VERBS"
	done
}

@test "each shell offers second words, choices and files in their places" {
	local shell
	cd "$BATS_TEST_TMPDIR"
	touch member.img
	for shell in bash fish zsh; do
		assert_equal "$("offers_$shell" 'mdkeep --color never config s')" save
		assert_equal "$("offers_$shell" 'mdkeep create x --bitmap ')" 'internal lockless none'
		assert_equal "$("offers_$shell" 'mdkeep create x --color=a')" 'always auto'
		assert_equal "$("offers_$shell" 'mdkeep create x -l li')" linear
		assert_equal "$("offers_$shell" 'mdkeep add --destroy old data mem')" member.img
		assert_equal "$("offers_$shell" 'mdkeep add mem')" ''
		assert_equal "$("offers_$shell" 'mdkeep add data disk mem')" ''
	done
}

@test "nothing that is installed has a name of mdadm's" {
	run -0 "$ROOT/usr/sbin/mdkeep" version
	assert_equal "$(cd "$ROOT" && find . ! -type d ! -path '*mdkeep*')" ''
}

@test "a private prefix holds everything, keeps the configuration, and can be removed" {
	local prefix=$BATS_TEST_TMPDIR/dest/opt/raid place=(DESTDIR="$BATS_TEST_TMPDIR/dest" PREFIX=/opt/raid)
	mkdir -p "$prefix/etc/mdkeep"
	echo '# mine' >"$prefix/etc/mdkeep/mdkeep.conf"
	make_in_repo install "${place[@]}"
	assert_equal "$(ls "$BATS_TEST_TMPDIR/dest")" opt
	grep -rq /opt/raid/sbin/mdkeep "$prefix/lib/systemd/system"
	refute grep -r /usr/sbin/mdkeep "$prefix/lib"
	make_in_repo uninstall "${place[@]}"
	assert_equal "$(find "$prefix" ! -type d -exec cat {} +)" '# mine'
}

# Prints "PAGE: HEADING" for each block of commands. <!-- WORD --> before a block stands for its heading.
sections_with_commands() {
	(cd "$REPO/docs" && awk 'FNR == 1 { page = FILENAME; sub(/\.md$/, "", page) }
		/^ *```/ { if (!fence && /`(sh|console)$/) print page ": " (mark ? mark : heading); fence = !fence }
		!fence && /^#/ { heading = $0 }
		{ mark = $1 == "<!--" ? "<" $2 ">" : "" }' ../README.md ./*.md internals/*.md) | sed 's,^\./,,' | uniq
}

@test "a test follows each section of the manual that has commands" {
	local page heading part calls missing=''
	calls=$(grep -rhoE "(follow|commands_of) [a-z./A-Z-]+( '[^']*'| \"[^\"]*\"| mdkeep)?|\(manual [a-z]+" "$REPO/tests" --include='*.bats' |
		sed -E "s/^\(manual (.*)/follow cluster <\1>/; s/^[a-z_]+ ([^ ]+) ?['\"]?/\1:/; s/['\"]\$//")
	while IFS=: read -r page heading; do
		while IFS= read -r part; do
			[[ $heading != *"$part"* ]] || continue 2
		done < <(sed -n "s,^$page:,,p" <<<"$calls")
		missing+="$page:$heading"$'\n'
	done < <(sections_with_commands)
	assert_equal "$missing" ''
}
