/*
 * When members give more, the kernel resyncs only what the write-intent bitmap marks. It marks the new chunks
 * in memory alone, so a restart ends the resync, and never marks the chunk in which the old space ended.
 * Parity stays wrong there, and a later rebuild gives wrong data.
 */
#include "md/quirk.h"

#include "base/units.h"
#include "format/shape.h"
#include "md/md.h"

static uint64_t number_at(const char *node, const char *attribute)
{
	uint64_t number;

	return md_get_u64(node, attribute, &number) == 0 ? number : 0;
}

/* A bitmap covers each member's sectors, but a RAID10's own. */
static uint64_t covered_sectors(const char *node)
{
	const uint64_t used = SECTORS(number_at(node, "component_size") * KIB);
	struct shape shape = { .layout = (uint32_t)number_at(node, "layout"),
			       .chunk_sectors = (uint32_t)SECTORS(number_at(node, "chunk_size")),
			       .disks = (uint32_t)number_at(node, "raid_disks") };
	struct strbuf level;

	return md_get(node, "level", &level) == 0 && level_parse(level.text, &shape.level) &&
			       shape.level == LEVEL_RAID10
		       ? shape_array_sectors(&shape, used)
		       : used;
}

/* The kernel moves the start of the resync back to the first chunk, as if the old space were dirty. */
static int mark(const char *node, uint64_t start, uint64_t end)
{
	const uint64_t chunk = SECTORS(number_at(node, "bitmap/chunksize"));
	struct strbuf resync_start;

	if (!chunk)
		return 0;
	TRY(md_get(node, "resync_start", &resync_start));
	TRY(md_write(node, "bitmap_set_bits",
		     strbuf("%" PRIu64 "-%" PRIu64, start / chunk, (end - 1) / chunk).text));
	return md_write(node, "resync_start", resync_start.text);
}

int md_write_component_size(const char *node, const char *value)
{
	const uint64_t before = covered_sectors(node);
	struct strbuf action;
	uint64_t kib;

	if (md_get(node, "sync_action", &action) < 0 || !streq(action.text, "frozen") ||
	    !parse_u64(value, &kib) || kib <= number_at(node, "component_size"))
		return md_write(node, "component_size", value);
	/* This one comes first, so that it holds if we are killed. */
	TRY(mark(node, before - 1, before));
	TRY(md_write(node, "component_size", value));
	return mark(node, before - 1, covered_sectors(node));
}
