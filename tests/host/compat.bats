# mdadm's grammar, as far as it needs no md driver.
load lib

MODES=(create build assemble manage misc grow incremental monitor)

all_help() {
	local mode
	mdkeep mdadm --help
	for mode in "${MODES[@]}"; do mdkeep mdadm "--$mode" --help; done
}

@test "the manual names every option that the parser has" {
	local page option
	page=$(sed 's/\\-/-/g' "$REPO/man/mdkeep-mdadm.8.in")
	for option in $(all_help | grep -oE '^ +(-., )?--[a-z0-9.-]+' | grep -o -- '--.*' | sort -u); do
		assert_matches "$option([^a-z-]|\$)" "$page"
	done
}

@test "the parser knows every option in Debian's manual" {
	local option options
	options=$(zcat "${XDG_CACHE_HOME:-$HOME/.cache}/mdkeep/mdadm/usr/share/man/man8/mdadm.8.gz" | sed 's/\\-/-/g' |
		grep -A1 '^\.TP' | grep -oE -- '--[a-z][a-z0-9.-]+' | sort -u)
	(($(wc -l <<<"$options") > 80))
	for option in $options; do
		run mdkeep mdadm --help "$option" 1
		refute_contains unrecognized
		refute_contains ambiguous
	done
}

@test "the version is where and how libblockdev looks for it" {
	run -0 --separate-stderr mdkeep mdadm -V
	assert_equal "$output" ''
	# shellcheck disable=SC2154
	assert_matches '^mdadm - v4\.2 ' "$stderr"
}
