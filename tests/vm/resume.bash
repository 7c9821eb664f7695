# Remembers the jobs that have passed, so that a long run goes on after an interruption. A change to any file
# of the checkout, or to an option or variable that chooses tests, starts afresh. The exception is a suite of
# full/, which no other of those reads: mending one must not cost the hours of the rest.

passed_jobs='' all_files='' shared_files=''

find_passed() {
	local sums
	git rev-parse --git-dir >/dev/null || die "--resume needs a git checkout"
	sums=$(
		git ls-files -z --cached --others --exclude-standard | xargs -0 sha256sum 2>&1
		echo "$filter $(is_quick && echo quick)" && env | grep -E '^(CUT|SOAK)_' | sort
	)
	all_files=$(sha256sum <<<"$sums")
	shared_files=$(grep -v '/full/.*\.bats$' <<<"$sums" | sha256sum)
	passed_jobs=$BUILD/passed
	mkdir -p "$passed_jobs"
}

file_of_job() {
	local inputs=$all_files
	[[ ! $1 =~ tests/[a-z]+/full/[^[:space:]]+\.bats ]] || inputs=$shared_files$(sha256sum <"${BASH_REMATCH[0]}")
	echo "$passed_jobs/$(sha256sum <<<"$inputs $1" | cut -c1-32)"
}

# Counts its tests if it has.
has_passed() {
	local good name
	[[ $passed_jobs && -s $(file_of_job "$1") ]] || return
	while read -r good _ name; do
		record "$name" "$good" 0 0 '' earlier
	done <"$(file_of_job "$1")"
	echo "$1" >>"$work/done"
}

# Each job is a process of its own, so job_totals holds its lines alone.
keep_if_passed() {
	[[ $passed_jobs && $job_totals && ! $job_has_failed ]] || return 0
	printf %s "$job_totals" >"$(file_of_job "$1").new" && mv "$(file_of_job "$1")"{.new,}
}
