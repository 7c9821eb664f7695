# Turns suites into jobs, and runs each kind of job.

# A boot takes suites with the same needs until it has this many tests.
TESTS_PER_BOOT=40
declare -A batch_suites=() batch_tests=()
boots=() part_label=''

# `make check` leaves the tests that are tagged "slow" to `make check-full`.
is_quick() {
	[[ $all && ! $full ]]
}

may_be_empty() {
	[[ $filter ]] || { is_quick && grep -q '^# bats test_tags=slow' "$1"; }
}

# The guest's runner leans on the insides of bats 1.8. Where another is installed, Debian 12's is unpacked.
choose_bats() {
	[[ $(bats --version) != 'Bats 1.8.'* ]] || return 0
	# shellcheck source=cache.bash
	source "$REPO/tests/vm/cache.bash"
	cached bats unpack_bats
	ln -sf "$CACHE/bats/usr/bin/bats" "$MDKEEP_STAGE/bin/"
	PATH=$CACHE/bats/usr/bin:$PATH
}

unpack_bats() {
	use_release bookworm
	unpack . bats
	rm -rf apt
}

# preprocess SUITE [FILTER]: the suite as bash, as bats would make it.
preprocess() {
	local root
	root=$(realpath "$(command -v bats)")
	root=${root%/*/*}
	BATS_ROOT=$root BATS_TEST_FILTER=${2:-} "$root/libexec/bats-core/bats-preprocess" "$1" |
		if is_quick; then grep -v "^bats_test_function --tags 'slow'"; else cat; fi
}

count_tests() {
	preprocess "$1" "$filter" | grep -c '^bats_test_function ' || true
}

# The line "# jobs: one per test" divides a long suite, so that its tests run side by side and resume singly.
# parts_of SUITE prints the number of each chosen test, or else "all".
parts_of() {
	if grep -qx '# jobs: one per test' "$1"; then
		sed -n 's/^@test "\(.*\)" {$/\1/p' "$1" | grep -nE -- "$filter" | cut -d: -f1
	else
		echo all
	fi
}

# choose_part SUITE PART: narrows this job's filter to that test.
choose_part() {
	[[ $2 != all ]] || return 0
	filter=^$(sed -n 's/^@test "\(.*\)" {$/\1/p' "$1" | sed -n "$2{s/[][\\.*^\$(){}?+|]/\\\\&/g;p}")\$
	part_label=", test $2"
}

close_batch() {
	boots+=("${batch_tests[$1]} run_guest $1 --${batch_suites[$1]}")
	unset 'batch_suites[$1]' 'batch_tests[$1]'
}

# add_guest_suite SUITE: a run for each kernel, mdadm and udev mode that its "# vm:" line and the options ask for.
add_guest_suite() {
	local need kernels=${full:+6.12,6.1} oracles=old modes=no options='' tests kernel oracle mode key needs part parts
	tests=$(count_tests "$1")
	[[ $tests == 0 ]] && may_be_empty "$1" && return
	parts=$(parts_of "$1")
	read -ra needs <<<"$(sed -n 's/^# vm://p' "$1" | tr '\n' ' ')"
	for need in "${needs[@]}"; do
		case $need in
		kernel=*) kernels=${need#*=} ;;
		mdadm=*) oracles=${need#*=} ;;
		udev=*) modes=${need#*=} ;;
		disks=* | memory=* | cpus=* | cpu=* | icount=* | timeout=*) options+=" --$need" ;;
		*) record "$1" 0 1 0 "unknown need '$need' in its '# vm:' line" && return ;;
		esac
	done
	kernels=${chosen_kernel:-${kernels:-6.12}} oracles=${chosen_mdadm:-$oracles} modes=${chosen_udev:-$modes}
	for kernel in ${kernels//,/ }; do
		for oracle in ${oracles//,/ }; do
			for mode in ${modes//,/ }; do
				key="$kernel $oracle $mode$options"
				if [[ $parts != all ]]; then
					for part in $parts; do boots+=("$TESTS_PER_BOOT run_guest_part $part $key -- $1"); done
					continue
				fi
				batch_suites[$key]+=" $1"
				batch_tests[$key]=$((${batch_tests[$key]:-0} + tests))
				[[ ${batch_tests[$key]} -lt $TESTS_PER_BOOT && $1 != */full/* ]] || close_batch "$key"
			done
		done
	done
}

# Prints the guest jobs, largest first.
guest_jobs() {
	local key
	for key in "${!batch_suites[@]}"; do
		close_batch "$key"
	done
	((${#boots[@]} == 0)) || printf '%s\n' "${boots[@]}" | sort -rn | cut -d' ' -f2-
}

# Runs a command that ends with this job, and with tests/run.
supervised() {
	setpriv --pdeathsig TERM "$@" </dev/null &
	wait $!
}

run_guest_part() {
	choose_part "${*: -1}" "$1"
	run_guest "${@:2}"
}

# run_guest KERNEL MDADM UDEV [OPTION]... -- SUITE...
run_guest() {
	local kernel=$1 oracle=$2 udev=$3 options=() out number=0 suite status elapsed label trace variable
	shift 3
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	shift
	for variable in "${!CUT_@}"; do
		options+=(--env "$variable=${!variable}")
	done
	out=$(mktemp -d "$work/guest.XXXXXX")
	for suite; do
		preprocess "$MDKEEP_STAGE/$suite" >"$out/$number.source"
		preprocess "$MDKEEP_STAGE/$suite" "$filter" | grep '^bats_test_function ' >"$out/$number.list"
		number=$((number + 1))
	done
	supervised "$MDKEEP_VM" --kernel "$kernel" --mdadm "$oracle" --udev "$udev" --timeout 3600 "${options[@]}" --out "$out" \
		--script "$MDKEEP_STAGE/tests/vm/guest-suites" "$filter" "$@" >"$out/log" 2>&1
	for trace in "$out"/.vm/traces/*; do
		mv "$trace" "${MDKEEP_TRACES:?}/${out##*.}-${trace##*/}"
	done
	number=0 label=$kernel
	[[ $oracle == old ]] || label+=", new mdadm"
	[[ $udev == no ]] || label+=", udev"
	for suite; do
		status=1 elapsed=0
		[[ ! -s $out/$number.end ]] || read -r status elapsed <"$out/$number.end"
		record_tap "$suite ($label$part_label)" "$out/$number.tap" "$(wc -l <"$out/$number.list")" "$status" "$elapsed" "$(<"$out/log")"
		number=$((number + 1))
	done
}

# run_host SUITE KERNEL PART. Its guests have their own limits; this one catches the rest, and allows for the queue.
run_host() {
	local tap start tests limit=3600 tags=()
	choose_part "$1" "$3"
	tests=$(count_tests "$1")
	[[ $tests == 0 ]] && may_be_empty "$1" && return
	[[ $1 != */full/* ]] || limit=21600
	! is_quick || tags=(--filter-tags '!slow')
	tap=$(mktemp "$work/host.XXXXXX") start=$(milliseconds)
	KERNEL=$2 PATH=$MDKEEP_STAGE/bin:$PATH supervised timeout -k 5 "$limit" \
		bats --tap --timing --print-output-on-failure --filter "$filter" "${tags[@]}" "$1" >"$tap" 2>&1
	record_tap "$1 ($2$part_label)" "$tap" "$tests" $? $(($(milliseconds) - start))
}

run_unit() {
	local program=$BUILD/unit/${1##*/} log start status passed failed
	program=${program%.c} log=$(mktemp "$work/unit.XXXXXX") start=$(milliseconds)
	make -q BUILD="$BUILD" "$program" || {
		record "$1" 0 1 0 "it does not build"
		return
	}
	CMOCKA_MESSAGE_OUTPUT=stdout UBSAN_OPTIONS=print_stacktrace=1 \
		supervised timeout -k 5 300 "$program" >"$log" 2>&1
	status=$?
	passed=$(grep -c '\[       OK \]' "$log")
	failed=$(($(grep -c '\[ RUN      \]' "$log") - passed))
	if ((failed == 0 && status == 0 && passed > 0)); then
		[[ $verbose ]] || : >"$log"
		record "$1" "$passed" 0 $(($(milliseconds) - start)) "$(grep -v '\[ RUN ' "$log")"
	else
		record "$1" "$passed" $((failed > 0 ? failed : 1)) $(($(milliseconds) - start)) \
			"$(grep -v '\[       OK \]' "$log" | awk '/^\[ RUN /{run=$0; next} run{print run; run=""} 1
				END{if (run) print run}')"$'\n'"exit status $status"
	fi
}

# run_make TARGET: counts as one test.
run_make() {
	local log start
	log=$(mktemp "$work/make.XXXXXX") start=$(milliseconds)
	if supervised make -s -k BUILD="$BUILD" "$1" >"$log" 2>&1; then
		record "make $1" 1 0 $(($(milliseconds) - start)) ''
	else
		record "make $1" 0 1 $(($(milliseconds) - start)) "$(<"$log")"
	fi
}
