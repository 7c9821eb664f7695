# Each rule of docs/internals/architecture.md, broken on purpose.
load lib

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# add_source PATH TEXT: writes a file under src/, and compiles it unless it is a header.
add_source() {
	mkdir -p "src/${1%/*}"
	printf '%s\n' "$2" >"src/$1"
	[[ $1 == *.h ]] || cc -std=gnu89 -w -c -o "src/${1%.c}.o" "src/$1"
}

lint() {
	find src -type f -exec "$BATS_TEST_DIRNAME/../lint/layers" {} +
}

# breaks RULE PATH TEXT [PATH TEXT]
breaks() {
	rm -rf src
	add_source "$2" "$3"
	(($# == 3)) || add_source "$4" "$5"
	run -1 lint
	assert_contains "rule $1"
}

@test "what the rules allow passes" {
	add_source feature/heal/op.h '#include "scrub/op.h"'
	add_source feature/heal/plan.c 'int plan_heal() { return plan_begin(); }'
	add_source feature/heal/sys.c 'int heal_write() { return md_set(plan_heal()); }'
	add_source core/os/process.c 'int start() { return fork(); }'
	run -0 lint
}

@test "rule 1: a folder uses only what it may" {
	breaks 1 core/model/array.h '#include "md/md.h"'
	breaks 1 core/engine/context.h '#include "scrub/op.h"'
	breaks 1 feature/scrub/op.h '#include "grow/op.h"'
	breaks 1 front/cli/cli.h '#include "block/disk.h"'
	breaks 1 feature/unlisted/op.h ''
}

@test "rule 2: models and planners are pure, and only they make plans" {
	breaks 2 feature/scrub/plan.c 'int f() { return time(0); }'
	breaks 2 core/model/array.c 'int f() { return g(); }' core/os/file.c 'int g() { return 0; }'
	breaks 2 feature/scrub/op.c 'int f() { return plan_begin(); }'
}

@test "rule 3: few files write to sysfs or a device" {
	breaks 3 feature/scrub/op.c 'int f() { return md_set(); }'
	breaks 3 front/cli/verbs.c 'int f() { return pwrite(); }'
}

@test "rule 4: a feature has no processes, threads or terminal" {
	breaks 4 feature/scrub/op.c 'int f() { return fork(); }'
	breaks 4 core/os/file.c 'int f() { return isatty(1); }'
}

@test "rule 5: no tag is defined twice, and no file calls back" {
	breaks 5 feature/scrub/op.h 'struct survey {' feature/grow/op.h 'struct survey {'
	breaks 5 feature/grow/op.c 'int f() { return g(); }' feature/grow/op_run.c 'int g() { return f(); }'
}
