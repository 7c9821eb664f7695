# Remembers the jobs that have passed, so that a long run goes on after an interruption. A change to any file
# of the checkout, or to an option or variable that chooses tests, starts afresh.

passed_jobs=''

find_passed() {
	local key
	key=$({
		git ls-files -z --cached --others --exclude-standard | xargs -0 sha256sum 2>&1
		echo "$filter $all $full" && env | grep -E '^(CUT|SOAK)_' | sort
	} | sha256sum)
	git rev-parse --git-dir >/dev/null || die "--resume needs a git checkout"
	passed_jobs=$BUILD/passed/${key:0:16}
	mkdir -p "$passed_jobs"
}

file_of_job() {
	echo "$passed_jobs/$(sha256sum <<<"$1" | cut -c1-16)"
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
