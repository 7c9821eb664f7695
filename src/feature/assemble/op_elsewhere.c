/* An array that is not marked as shared may be running on another host all the same. */
#include "assemble/op_common.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/probe.h"
#include "os/clock.h"

#include <sys/sysinfo.h>

#define WATCH_MS 2000
#define LOOK_EVERY_MS 200
#define LOG_SAMPLE_BYTES (32 * KIB)

/* A crash of this host leaves a superblock dirty too, but with a time before its start. */
static bool looks_in_use(const struct found_array *found_array, bool is_local)
{
	const struct super *super = found_array->super;
	struct sysinfo system = { 0 };

	if (super->resync_offset == RESYNC_DONE || super_is_for_hosts(super))
		return false;
	sysinfo(&system);
	return super->updated >= clock_seconds() - system.uptime || !is_local;
}

/* Under steady writes the superblock stays as it is, and only the bitmap or the PPL changes. */
static uint64_t metadata_hash(const struct found_array *found_array)
{
	const struct super *super = found_array->super;
	const int64_t log = super->bitmap_offset ?: super->ppl_offset;
	AUTO_FREE uint8_t *bytes = xalloc(1, SUPER_BYTES + LOG_SAMPLE_BYTES);

	probe_read(&found_array->device->disk, BYTES(super->super_offset), bytes, SUPER_BYTES);
	if (log)
		probe_read(&found_array->device->disk, BYTES(super->super_offset + (uint64_t)log),
			   bytes + SUPER_BYTES, LOG_SAMPLE_BYTES);
	return hash_of(bytes, SUPER_BYTES + LOG_SAMPLE_BYTES);
}

int check_not_in_use_elsewhere(const struct found_array *found_array, bool is_local, struct error *err)
{
	/* An array may be planned several times in one command. */
	static _Thread_local LIST(uint64_t) found_still;

	if (!looks_in_use(found_array, is_local))
		return 0;

	const uint64_t before = metadata_hash(found_array), end_ms = clock_ms() + WATCH_MS;

	if (list_any(hash, &found_still, *hash == before))
		return 0;
	while (clock_ms() < end_ms) {
		sleep_ms(LOOK_EVERY_MS);
		if (metadata_hash(found_array) != before)
			return with_hint(
				error_refuse(err, code_name(CODE_OWNED_ELSEWHERE),
					     "the metadata on %s keeps changing, so another host is running "
					     "the array",
					     disk_label(&found_array->device->disk).text),
				err,
				"Stop it there first. To have hosts always keep each other out, run there: "
				"mdkeep grow ARRAY --shared on");
	}
	*list_add(&found_still) = before;
	return 0;
}
