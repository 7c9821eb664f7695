/* The states whose array is a firmware RAID volume: its container, and its metadata monitor. */
#include "truth.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* 0 if none runs. */
static pid_t mdmon_pid(void)
{
	glob_t found = { 0 };

	glob("/run/mdadm/md*.pid", 0, NULL, &found);

	const pid_t pid = found.gl_pathc ? (pid_t)number_in(file_get(found.gl_pathv[0])) : 0;

	return pid && strstr(file_get(text("/proc/%d/cmdline", pid)), "dmon") ? pid : 0;
}

bool mdmon_is_missing(void)
{
	return state->format && !mdmon_pid();
}

void mdmon_kill(void)
{
	const uint64_t begun = now_ms();

	for (pid_t pid; (pid = mdmon_pid());)
		if (kill(pid, SIGKILL) < 0 || !keep_waiting(begun))
			break;
}

void mdmon_settle(void)
{
	if (state->format && mdmon_pid() && array_runs())
		run("mdkeep mdadm --wait-clean " ARRAY_PATH);
}

void writers_release(void)
{
	glob_t found = { 0 };

	glob("/sys/block/md*/md/dev-*/state", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (strstr(file_get(found.gl_pathv[i]), "blocked"))
			file_try(found.gl_pathv[i], "-blocked");
	glob("/sys/block/md*/md/array_state", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (strcmp(file_get(found.gl_pathv[i]), "write-pending") == 0)
			file_try(found.gl_pathv[i], "active");
}

void container_create(const char *devices)
{
	setenv("IMSM_NO_PLATFORM", "1", 1);
	setenv("IMSM_DEVNAME_AS_SERIAL", "1", 1);

	const struct result result =
		run("mdkeep create " ARRAY_NAME " --metadata %s --level %u --assume-clean --yes --size 1M "
		    "--consistency %s%s%s",
		    state->format, state->level, state->consistency, state->level == 1 ? "" : " --chunk 16K",
		    devices);

	if (result.status != 0)
		give_up("create ended with %d: %s", result.status, result.err);
}

const struct geometry *volume_geometry(void)
{
	static const char *const names[GEOMETRY_ATTRIBUTES] = { "level",  "raid_disks",     "chunk_size",
								"layout", "component_size", "resync_start" };
	static struct geometry last;
	const char *directory = group_directory(0);

	for (unsigned i = 0; directory && i < GEOMETRY_ATTRIBUTES; i++) {
		last.names[i] = names[i];
		last.values[i] = file_get(text("%s/%s", directory, names[i]));
	}
	return &last;
}
