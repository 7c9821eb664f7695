/* DDF's levels and qualifiers, to and from md's shapes. */
#include "format/ddf_codec.h"

#define DDF_RAID1 1
#define DDF_RAID1E 0x11
#define SECOND_STRIPED 0
#define SECOND_SPANNED 3
#define UNSET 0xff
#define LARGEST_STRIP 30

static const struct mapping {
	uint8_t ddf_level;
	uint8_t qualifier;
	enum level level;
	uint32_t layout;
} mappings[] = {
	{ 0, 0, LEVEL_RAID0, 0 },
	{ 0x1f, 0, LEVEL_LINEAR, 0 },
	{ 4, 1, LEVEL_RAID4, 0 },
	{ 5, 0, LEVEL_RAID5, 1 },
	{ 5, 2, LEVEL_RAID5, 0 },
	{ 5, 3, LEVEL_RAID5, 2 },
	{ 6, 1, LEVEL_RAID6, 8 },
	{ 6, 2, LEVEL_RAID6, 9 },
	{ 6, 3, LEVEL_RAID6, 10 },
	{ DDF_RAID1E, 0, LEVEL_RAID10, LAYOUT_NEAR(2) },
	{ DDF_RAID1E, 1, LEVEL_RAID10, LAYOUT_FAR_2 },
};

/* The qualifier of a mirror is its number of disks, less two. */
static bool decode_mirror(const uint8_t *record, struct shape *shape)
{
	const uint32_t members = ddf_record_members(record);
	const uint32_t groups = (uint32_t)ddf_get(record, RECORD_GROUPS);
	const uint64_t second = ddf_get(record, RECORD_SECOND_LEVEL);

	if (members > 3 || members != ddf_get(record, RECORD_QUALIFIER) + 2)
		return false;
	*shape = groups > 1 ? (struct shape){ LEVEL_RAID10, LAYOUT_NEAR(members), 0, members * groups }
			    : (struct shape){ LEVEL_RAID1, 0, 0, members };
	return groups <= 1 || second == SECOND_STRIPED || second == SECOND_SPANNED;
}

static bool decode_level(const struct ddf *ddf, const uint8_t *record, struct shape *shape)
{
	const uint64_t level = ddf_get(record, RECORD_LEVEL);

	if (level == DDF_RAID1)
		return decode_mirror(record, shape);
	array_each (mapping, mappings) {
		if (mapping->ddf_level != level ||
		    (mapping->level > LEVEL_RAID0 && mapping->qualifier != ddf_get(record, RECORD_QUALIFIER)))
			continue;
		*shape = (struct shape){ mapping->level, mapping->layout, 0, ddf_record_members(record) };
		/* mdadm stores far copies as an offset RAID1E, which a controller may lay out otherwise. */
		return ddf_get(record, RECORD_GROUPS) <= 1 &&
		       (mapping->layout != LAYOUT_FAR_2 || ddf_is_of_md(ddf));
	}
	return false;
}

bool ddf_decode_shape(const struct ddf *ddf, const uint8_t *record, struct shape *shape, struct strbuf *why)
{
	const uint64_t strip = ddf_get(record, RECORD_STRIP);
	struct error err;

	if (!decode_level(ddf, record, shape)) {
		*why = strbuf("md has no level like DDF's %#" PRIx64 " with qualifier %" PRIu64 ", %" PRIu32
			      " members and %" PRIu64 " groups",
			      ddf_get(record, RECORD_LEVEL), ddf_get(record, RECORD_QUALIFIER),
			      ddf_record_members(record), ddf_get(record, RECORD_GROUPS));
		return false;
	}
	if (level_is_striped(shape->level) && strip <= LARGEST_STRIP)
		shape->chunk_sectors = UINT32_C(1) << strip;
	if (shape_check(shape, &err) == 0)
		return true;
	*why = strbuf("%s", err.message);
	return false;
}

static int refuse_shape(const struct shape *shape, struct error *err)
{
	const char *choices =
		shape->level == LEVEL_RAID1 ? "A DDF mirror has two or three disks."
		: shape->level == LEVEL_RAID5
			? "Its layouts are left-symmetric, left-asymmetric and right-asymmetric."
		: shape->level == LEVEL_RAID6
			? "Its layouts are ddf-N-continue, ddf-N-restart and ddf-zero-restart."
		: shape->level == LEVEL_RAID10
			? "Its layouts are n2, f2, and n3 on six, nine or more disks."
			: "It has linear, RAID0, 1, 4, 5, 6 and 10, with a chunk that is a power of two.";

	return with_hint(error_refuse(err, "bad-shape", "DDF cannot describe a %s", shape_words(shape).text),
			 err, "%s", choices);
}

static void put_level(uint8_t *record, uint32_t level, uint32_t qualifier, uint32_t members, uint32_t groups)
{
	ddf_put(record, RECORD_LEVEL, level);
	ddf_put(record, RECORD_QUALIFIER, qualifier);
	ddf_put(record, RECORD_MEMBERS, members);
	ddf_put(record, RECORD_GROUPS, groups);
	ddf_put(record, RECORD_SECOND_LEVEL, groups > 1 ? SECOND_SPANNED : UNSET);
}

int ddf_encode_shape(const struct shape *shape, uint8_t *record, struct error *err)
{
	const uint32_t copies = shape_copies(shape);
	const uint32_t groups = shape->disks / copies;
	const bool is_mirrors = shape->level == LEVEL_RAID10 && shape->layout == LAYOUT_NEAR(copies) &&
				shape->disks % copies == 0 && groups > 1 && groups < UNSET;
	const bool has_strip = level_is_striped(shape->level);

	if (has_strip && !is_power_of_two(shape->chunk_sectors))
		return refuse_shape(shape, err);
	ddf_put(record, RECORD_STRIP, has_strip ? (uint64_t)__builtin_ctz(shape->chunk_sectors) : UNSET);
	if ((shape->level == LEVEL_RAID1 || is_mirrors) && (copies == 2 || copies == 3)) {
		put_level(record, DDF_RAID1, copies - 2, copies, groups);
		return 0;
	}
	array_each (mapping, mappings)
		if (mapping->level == shape->level &&
		    (shape->level < LEVEL_RAID5 || mapping->layout == shape->layout)) {
			put_level(record, mapping->ddf_level, mapping->qualifier, shape->disks, 1);
			return 0;
		}
	return refuse_shape(shape, err);
}
