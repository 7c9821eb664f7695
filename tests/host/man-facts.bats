# What the man pages say, held against the source and the program.
load lib

@test "mdkeep(8) explains every error code of the source, and no other" {
	run -0 python3 "$REPO/tests/host/error-codes.py" "$REPO/src"
	assert_contains holds-data
	sed -n '/^\.SH ERROR CODES/,/^\.SH EXAMPLES/{/^\.TP/{n;s/^\.B //;s/\\//g;p}}' "$REPO/man/mdkeep.8.in" |
		diff -u --label source --label 'mdkeep(8)' <(echo "$output") -
}

@test "mdkeep-status(8) explains the codes of faults and notices, and none that the source lacks" {
	local code listed
	listed=$(sed -n '/^\.SH CODES/,/^\.SH EXIT/{/^\.TP/{n;s/^\.BR* //;s/\\//g;s/ ", " /\n/g;p}}' "$REPO/man/mdkeep-status.8.in")
	run -0 python3 "$REPO/tests/host/error-codes.py" "$REPO/src" "$REPO"/src/core/verdict/*.c \
		"$REPO"/src/feature/{status/op*,*/op_report,grow/op_helper,sharing/op_standby}.c
	assert_contains member-failed
	assert_equal "$(grep -vxFe "$listed" <<<"$output")" ''
	for code in $listed; do
		grep -rqF "\"$code\"" "$REPO/src" || fail "the source has no $code"
	done
}

@test "the examples of mdadm.conf(5) are valid" {
	sed -n '/^\.EX/,/^\.EE/{/^\./d;s/\\-/-/g;p}' "$REPO/man/mdadm.conf.5.in" >"$BATS_TEST_TMPDIR/mdadm.conf"
	run -4 mdkeep config check --mdadm-conf "$BATS_TEST_TMPDIR/mdadm.conf" --json
	assert_json .arrays_listed 2
	refute_contains bad-line
}
