#include "engine/volumes.h"

#include "engine/checksums.h"
#include "engine/mdmon.h"
#include "md/external.h"
#include "md/md.h"
#include "os/clock.h"
#include "os/file.h"

#include <fcntl.h>

#define WRITABLE_TIMEOUT_MS 5000
#define MONITOR_END_TIMEOUT_MS 3000

int volume_start_in_kernel(const struct array_ref *ref, enum start_mode mode)
{
	uint64_t position;

	if (mode == START_READ_ONLY)
		TRY(md_hold_volume(ref->node, true));
	TRY(md_set(ref->node, "array_state",
		   mode == START_READ_ONLY || level_is_redundant(ref->level) ? "readonly" : "active"));
	/* The kernel records no progress of a reshape, so that must wait for its driver. */
	return md_get_u64(ref->node, "reshape_position", &position) == 0 ? md_set(ref->node, "sync_max", "0")
									 : 0;
}

static bool is_read_only(const char *node)
{
	struct strbuf state;

	return md_get(node, "array_state", &state) == 0 && streq(state.text, "readonly");
}

int volume_release(const char *node, struct error *err)
{
	struct backoff backoff = backoff_for(WRITABLE_TIMEOUT_MS);
	struct array volume;

	TRY(md_read_identity(node, &volume, err));

	/* mdadm's mdmon ends if it has no volume and can claim the container. */
	AUTO_CLOSE int claim = md_open(volume.external.container, O_RDONLY | O_EXCL, IGNORED);

	/* Each change between clean and dirty costs a write of every disk's metadata. */
	(void)md_set(node, "safe_mode_delay", "4.000");
	TRY(mdmon_start(volume.external.container, err));
	while (mdmon_find(volume.external.container, NULL) != MDMON_NONE && is_read_only(node))
		if (!backoff_wait(&backoff))
			return with_hint(
				error_fail(err, "read-only",
					   "/dev/%s runs, but its metadata monitor leaves it read-only",
					   node),
				err, "See why: mdkeep status %s", node);
	return 0;
}

static void await_end_of_monitor(const char *container)
{
	struct backoff backoff = backoff_for(MONITOR_END_TIMEOUT_MS);

	while (mdmon_find(container, NULL) != MDMON_NONE && backoff_wait(&backoff))
		continue;
}

static int stop_volume(const struct array *volume)
{
	const char *container = volume->external.container;
	struct strbuf action;

	if (volume->state == ARRAY_INACTIVE || md_get(volume->node, "sync_action", &action) < 0)
		return md_stop(volume->node);
	/* Only a monitor can mark it clean. */
	if (volume->state != ARRAY_READ_ONLY && mdmon_find(container, NULL) == MDMON_NONE)
		(void)mdmon_start(container, IGNORED);
	TRY(md_set(volume->node, "array_state", "inactive"));
	(void)mdmon_ping(container, IGNORED);

	/* The monitor may have removed it by now. */
	const int result = md_stop(volume->node);

	return result == -ENODEV || result == -ENXIO ? 0 : result;
}

int stop_in_kernel(const char *node)
{
	struct array array;

	checksums_prepare_stop(node);
	if (md_read_identity(node, &array, IGNORED) < 0 || array.metadata != METADATA_EXTERNAL)
		return md_stop(node);
	if (array_is_volume(&array))
		return stop_volume(&array);
	/* A monitor that lingers would be taken for that of the next container with this number. */
	await_end_of_monitor(node);
	return md_stop(node);
}
