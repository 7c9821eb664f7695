/* truth [-v] [--binary FILE] SEED|FIRST-LAST...: runs those states in the guest, and exits 1 if any fails. */
#include "truth.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CGROUP "/sys/fs/cgroup/truth"
#define STATE_SECONDS 600
#define MOST_VERBS 2

struct state *state;
bool verbose;

void tell(const char *format, ...)
{
	const size_t used = strlen(state->story);
	va_list arguments;
	char line[1024];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	trace("%s", line);
	snprintf(state->story + used, sizeof(state->story) - used, "  - %s\n", line);
}

void report(enum clause clause, const char *format, ...)
{
	static const char *const names[] = { "", "data", "pull", "agreement", "advice", "verb" };
	static char *shown = NULL;
	va_list arguments;

	printf("FAIL seed %u, clause %d (%s): ", state->seed, clause, names[clause]);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	state->failed = true;
	/* Several failures at one point of the story share its telling. */
	if (shown && strcmp(shown, state->story) == 0)
		return;
	shown = strdup(state->story);
	printf("%s", state->story);
	for (char *rest = strdup(run("mdkeep status").out), *line; (line = strsep(&rest, "\n"));)
		printf("    | %s\n", line);
}

/* The monitor is kept from starting a metadata monitor, whose absence may be one of the faults. */
static void look_and_run_verb(void)
{
	const struct result monitor = run("env MDADM_NO_MDMON=1 mdkeep monitor --once --json");
	const struct claim claim = claim_get();

	check_agreement(&claim, &monitor);
	check_pulls(&claim);

	const char *degraded_file = text("%s/degraded", group_directory(0));
	const char *degraded = array_runs() ? file_get(degraded_file) : "";
	const struct reading reading = reading_now();
	/* A read makes md rewrite a bad block, and that can cost the member: one more fault since the claim.
	 */
	const struct claim now = *degraded && strcmp(degraded, file_get(degraded_file)) != 0 &&
						 claim.data == DATA_INTACT && claim.redundancy == 0
					 ? claim_get()
					 : claim;

	check_data(&now, &reading);
	/* The draws of the pulls depend on what mdkeep says, and those of the verbs must not. */
	draw_from(~(uint64_t)state->seed);
	for (unsigned tried = 0; tried < MOST_VERBS && !state->verb_ran; tried++)
		state->verb_ran = check_verb();
	if (!state->verb_ran)
		check_advice();
}

static void follow_advice(void)
{
	run("env MDADM_NO_MDMON=1 mdkeep monitor --once");
	check_advice();
}

static void clean_up(void)
{
	static const char *const trees[] = { "/run/mdkeep", "/run/mdadm",  "/var/lib/mdkeep",   "/etc/mdkeep",
					     "/etc/mdadm",  WORK "/smart", WORK "/metrics.prom" };

	/* Linux 5.10 cannot kill a whole group. */
	if (!file_try(CGROUP "/cgroup.kill", "1"))
		for (char *rest = strdup(file_get(CGROUP "/cgroup.procs")), *line;
		     (line = strsep(&rest, "\n")) && *line;)
			kill((pid_t)number_in(line), SIGKILL);
	mappings_end_hang();
	sync_hold(false);
	for (const uint64_t begun = now_ms(); strstr(file_get(CGROUP "/cgroup.events"), "populated 1");
	     writers_release())
		if (!keep_waiting(begun))
			give_up("a process cannot be killed");
	if (!arrays_stop())
		give_up("an array cannot be stopped");
	snapshot_drop();
	disks_reset();
	for (size_t i = 0; i < COUNT_OF(trees); i++)
		remove_tree(trees[i]);
	trace("cleaned up");
}

/* Stages the state in a child, so that the run goes on whatever happens to it. */
static bool passes(unsigned seed, void (*check)(void))
{
	int status;

	state_draw(seed);
	disks_fit();
	if (fork() == 0) {
		alarm(STATE_SECONDS);
		file_set(CGROUP "/cgroup.procs", "0");
		state_stage();
		check();
		exit(0);
	}
	if (wait(&status) < 0 || WIFSIGNALED(status)) {
		printf("FAIL seed %u, the test died or ran out of time\n%s", seed, state->story);
		state->failed = true;
	}
	clean_up();
	return !state->failed;
}

/* A verb that has run has changed the state, so the advice gets it staged anew. */
static bool run_state(unsigned seed)
{
	const uint64_t begun = now_ms();

	file_set("/dev/kmsg", text("truth: seed %u\n", seed));

	bool passed = passes(seed, look_and_run_verb);

	if (state->verb_ran)
		passed &= passes(seed, follow_advice);
	printf("%s %u (%.1f s)\n", passed ? "ok" : "not ok", seed, (double)(now_ms() - begun) / 1000);
	return passed;
}

static void prepare(const char *binary)
{
	/* The guest's init makes this directory. Anywhere else, this program would stop real arrays. */
	if (access("/run/harness", F_OK) < 0)
		errx(2, "this runs only in the test guest");
	state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	remove_tree(WORK);
	mkdir(WORK, 0755);
	mkdir(CGROUP, 0755);
	if (binary && (access(binary, X_OK) < 0 || symlink(binary, WORK "/mdkeep") < 0))
		err(2, "%s", binary);
	file_set(WORK "/smartctl",
		 "#!/bin/sh\nfor disk; do :; done\n"
		 "report='{\"smart_status\":{\"passed\":true}}' file=" WORK "/smart/${disk##*/}\n"
		 "[ ! -e \"$file\" ] || read -r report <\"$file\"\necho \"$report\"\n");
	setenv("PATH", text(WORK ":%s", getenv("PATH") ?: ""), 1);
	if (run("modprobe null_blk nr_devices=0").status ||
	    run("modprobe -a raid0 raid1 raid10 raid456 dm-flakey dm-integrity").status)
		errx(2, "cannot load the kernel's modules");
	/* md would run modprobe at each start of an array, which takes longer than all the rest of it. */
	file_set("/proc/sys/kernel/modprobe", "\n");
	/* The serial console is slow, and I/O errors are the rule here. A panic is still printed. */
	file_set("/proc/sys/kernel/printk", "2");
	mount("configfs", "/sys/kernel/config", "configfs", 0, NULL);
	file_set("/sys/kernel/rcu_expedited", "1");
	sync_hold(false);
	disks_create();
	if (strcmp(getenv("KERNEL") ?: "", "new") == 0)
		disks_list_bad_blocks();
}

int main(int argc, char **argv)
{
	const char *binary = NULL;
	bool all_passed = true;
	int at = 1;

	for (; at < argc && argv[at][0] == '-'; at++) {
		if (strcmp(argv[at], "-v") == 0)
			verbose = true;
		else if (strcmp(argv[at], "--binary") == 0 && at + 1 < argc)
			binary = argv[++at];
		else
			at = argc - 1;
	}
	if (at == argc)
		errx(2, "usage: truth [-v] [--binary FILE] SEED|FIRST-LAST...");
	prepare(binary);
	for (; at < argc; at++) {
		char *end;
		const unsigned first = (unsigned)strtoul(argv[at], &end, 10);
		const unsigned last = *end == '-' ? (unsigned)strtoul(end + 1, &end, 10) : first;

		if (*end || end == argv[at] || last < first)
			errx(2, "'%s' is no seed and no range of seeds", argv[at]);
		for (unsigned seed = first; seed <= last; seed++)
			all_passed &= run_state(seed);
	}
	return !all_passed;
}
