# Results. Jobs run side by side, so each prints its report in one piece and adds a line to $work/totals.

milliseconds() {
	echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

# The part of a failure's details that is repeated at the end.
excerpt() {
	grep -m12 '^# crash: ' <<<"$1" || grep -m1 -A12 '^not ok' <<<"$1" || head -n 12 <<<"$1"
}

# record NAME PASSED FAILED MILLISECONDS DETAILS [WORD FOR OK]
record() {
	local verdict=${6:-ok}
	(($3 == 0)) || verdict=FAILED job_has_failed=1
	job_totals+="$2 $3 $1"$'\n'
	{
		flock 9
		printf '%-7s %-60s %4d passed %3d failed %5d.%d s\n' "$verdict" "$1" "$2" "$3" $(($4 / 1000)) $(($4 % 1000 / 100))
		[[ ! $5 ]] || printf '    %s\n' "${5//$'\n'/$'\n'    }"
		echo "$2 $3 $1" >&9
		(($3 == 0)) || printf '%s\n' "$1" "$(excerpt "$5")" >>"$work/failures"
	} 9>>"$work/totals"
}

# record_tap NAME TAP_FILE EXPECTED_TESTS EXIT_STATUS MILLISECONDS [LOG]: a test that was skipped or never ran
# has failed. LOG is shown if there is such a test.
record_tap() {
	local passed=0 failed=0 line details='' show=$verbose
	[[ -e $2 ]] || : >"$2"
	while IFS= read -r line; do
		case $line in
		1..*) continue ;;
		'ok '*' # '[sS][kK][iI][pP]* | 'not ok '*) failed=$((failed + 1)) show=1 ;;
		'ok '*) passed=$((passed + 1)) show=$verbose ;;
		'#'*) ;;
		*) show=1 ;;
		esac
		[[ ! $show ]] || details+=$line$'\n'
	done <"$2"
	if ((passed + failed < $3)); then
		details+="$(($3 - passed - failed)) of $3 tests did not finish"$'\n'${6:-}
		failed=$(($3 - passed))
	elif ((failed == 0 && ($4 != 0 || passed == 0))); then
		details+="the suite ended with status $4 after $passed tests"$'\n'${6:-}
		failed=1
	fi
	record "$1" "$passed" "$failed" "$5" "${details%$'\n'}"
}

# Prints the last line, and fails unless all passed.
summarize() {
	local passed=0 failed=0 good bad name names=()
	while read -r good bad name; do
		passed=$((passed + good)) failed=$((failed + bad))
		((bad == 0)) || names+=("$name")
	done <"$work/totals"
	echo
	# Of a long log, people see the end.
	(($(wc -l <"$work/totals") < 20)) || [[ ! -s $work/failures ]] || cat "$work/failures"
	((failed == 0)) || printf 'failed: %s\n' "${names[@]}"
	! is_quick || echo "$(cat "${suites[@]}" | grep -c '^# bats test_tags=slow') slow tests are left to make check-full"
	echo "took $SECONDS s"
	echo "$passed passed, $failed failed"
	((failed == 0 && passed > 0))
}
