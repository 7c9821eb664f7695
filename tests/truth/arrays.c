/* The array as the kernel shows it. Nothing here asks mdkeep. */
#include "truth.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SPEED_LIMIT "/proc/sys/dev/raid/speed_limit_"

static glob_t find(const char *pattern)
{
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	return found;
}

bool has_groups(void)
{
	return state->level == 60 || state->pool_redundancy;
}

static unsigned group_count(void)
{
	return has_groups() ? MOST_GROUPS : 1;
}

const char *group_name(unsigned group)
{
	return has_groups() ? text(ARRAY_NAME ".%c%u", state->pool_redundancy ? 't' : 'g', group + 1)
			    : ARRAY_NAME;
}

const char *data_path(void)
{
	return state->pool_redundancy ? POOL_PATH : ARRAY_PATH;
}

static const char *directory_of(const char *link)
{
	char node[PATH_MAX];

	if (!realpath(link, node))
		return NULL;

	const char *directory = text("/sys/block/%s/md", strrchr(node, '/') + 1);
	const char *array_state = file_get(text("%s/array_state", directory));

	return array_state[0] && strcmp(array_state, "clear") != 0 && strcmp(array_state, "inactive") != 0
		       ? directory
		       : NULL;
}

const char *group_directory(unsigned group)
{
	if (group >= group_count())
		return NULL;
	return directory_of(text("/dev/md/%s", group_name(group)));
}

const char *member_attribute(const struct member *member, const char *name)
{
	return text("%s/dev-%s/%s", group_directory(member->group) ?: "", member->name, name);
}

bool array_runs(void)
{
	return state->pool_redundancy ? access(POOL_PATH, F_OK) == 0 : directory_of(ARRAY_PATH) != NULL;
}

static void add_members(struct members *members, unsigned group, const char *directory)
{
	const glob_t found = find(text("%s/dev-*", directory));

	for (size_t i = 0; i < found.gl_pathc && members->count < MOST_MEMBERS; i++) {
		const char *path = found.gl_pathv[i], *flags = file_get(text("%s/state", path));
		struct member member = {
			.group = group,
			.data_start = number_in(file_get(text("%s/offset", path))) * SECTOR_BYTES,
			.data_bytes = number_in(file_get(text("%s/component_size", directory))) * KIB,
			.slot = (unsigned)number_in(file_get(text("%s/slot", path))),
			.bad_blocks = file_get(text("%s/bad_blocks", path)),
			.in_sync = strstr(flags, "in_sync"),
			.faulty = strstr(flags, "faulty"),
		};

		snprintf(member.name, sizeof(member.name), "%s", strstr(path, "/dev-") + strlen("/dev-"));
		if (flags[0] && member_locate(&member))
			members->items[members->count++] = member;
	}
}

const struct members *members_list(void)
{
	static struct members last;
	struct members now = { 0 };

	for (unsigned group = 0; group < group_count(); group++) {
		const char *directory = group_directory(group);

		if (directory)
			add_members(&now, group, directory);
		for (unsigned i = 0; !directory && i < last.count; i++)
			if (last.items[i].group == group)
				now.items[now.count++] = last.items[i];
	}
	last = now;
	if (state->format)
		volume_geometry();
	return &last;
}

void sync_hold(bool hold)
{
	state->is_as_staged &= !sync_under_way();
	file_set(SPEED_LIMIT "min", hold ? "1" : "2000000");
	file_set(SPEED_LIMIT "max", hold ? "1" : "2000000");
}

bool sync_under_way(void)
{
	for (unsigned group = 0; group < group_count(); group++) {
		const char *directory = group_directory(group);
		const char *action = directory ? file_get(text("%s/sync_action", directory)) : "";

		/* Linux 7.3 starts the rebuild of a failed RAID10 again and again. */
		if (action[0] && strcmp(action, "idle") != 0 && strcmp(action, "frozen") != 0 &&
		    strcmp(file_get(text("%s/array_state", directory)), "broken") != 0)
			return true;
	}
	return false;
}

/* The kernel is idle for a moment between two syncs, so it is asked twice. */
bool sync_finish(void)
{
	const uint64_t begun = now_ms();

	sync_hold(false);
	for (unsigned idle = 0; idle < 2; idle = sync_under_way() ? 0 : idle + 1) {
		if (idle)
			mdmon_settle();
		if (!keep_waiting(begun))
			return false;
	}
	return true;
}

void stripes_forget(void)
{
	for (unsigned group = 0; group < group_count(); group++) {
		const char *path = text("%s/stripe_cache_size", group_directory(group) ?: "");

		/* The smallest cache keeps 17 stripes; the second round drops those too. */
		for (unsigned round = 0; round < 4 && access(path, F_OK) == 0; round++)
			file_try(path, round % 2 ? "256" : "17");
	}
}

/* They may be stacked in any order. */
bool arrays_stop(void)
{
	const uint64_t begun = now_ms();

	for (bool any = true; any;) {
		const glob_t found = find("/sys/block/md*");

		any = false;
		if (state->pool_redundancy)
			run("dmsetup remove --noudevsync " ARRAY_NAME "-data");
		if (mdmon_is_missing())
			writers_release();
		for (size_t i = 0; i < found.gl_pathc; i++) {
			const char *path = text("%s/md/array_state", found.gl_pathv[i]);

			if (file_get(path)[0] && strcmp(file_get(path), "clear") != 0)
				any |= !file_try(path, "clear");
		}
		/* The kernel closes the checksums of the members a moment later, and writes as it does. */
		const glob_t mappings = find("/sys/block/dm-*/dm/name");

		for (size_t i = 0; i < mappings.gl_pathc; i++)
			any |= strncmp(file_get(mappings.gl_pathv[i]), "mdkeep-", strlen("mdkeep-")) == 0;
		if (any && !keep_waiting(begun))
			return false;
	}
	mdmon_kill();
	remove_tree("/dev/md");
	remove_tree("/dev/" ARRAY_NAME);
	return true;
}
