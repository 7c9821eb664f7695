#include "format/shape.h"

#include "base/units.h"

#include <strings.h>

#define PAGE_SECTORS 8
#define LARGEST_CHUNK_SECTORS (UINT32_C(1) << 22)

#define RAID10_OFFSET_FLAG (UINT32_C(1) << 16)
#define RAID10_VARIANT_SHIFT 17
/* The fault-injection level keeps a mode in the low bits of its layout, and a period above them. */
#define FAULTY_MODE_BITS 5

struct spelling {
	const char *word;
	int value;
};

/* In each table, the first spelling of a value is its name. */
static const struct spelling LEVELS[] = {
	{ "linear", LEVEL_LINEAR },
	{ "raid0", LEVEL_RAID0 },
	{ "0", LEVEL_RAID0 },
	{ "stripe", LEVEL_RAID0 },
	{ "raid1", LEVEL_RAID1 },
	{ "1", LEVEL_RAID1 },
	{ "mirror", LEVEL_RAID1 },
	{ "raid4", LEVEL_RAID4 },
	{ "4", LEVEL_RAID4 },
	{ "raid5", LEVEL_RAID5 },
	{ "5", LEVEL_RAID5 },
	{ "raid6", LEVEL_RAID6 },
	{ "6", LEVEL_RAID6 },
	{ "raid10", LEVEL_RAID10 },
	{ "10", LEVEL_RAID10 },
	{ "multipath", LEVEL_MULTIPATH },
	{ "mp", LEVEL_MULTIPATH },
	{ "faulty", LEVEL_FAULTY },
	{ NULL, 0 },
};

static const struct spelling RAID0_LAYOUTS[] = {
	{ "original", RAID0_LAYOUT_ORIGINAL },
	{ "alternate", RAID0_LAYOUT_ALTERNATE },
	{ "1", RAID0_LAYOUT_ORIGINAL },
	{ "2", RAID0_LAYOUT_ALTERNATE },
	{ "dangerous", 0 },
	{ NULL, 0 },
};

/* clang-format off */
#define PARITY_LAYOUTS \
	{ "left-asymmetric", 0 }, { "right-asymmetric", 1 }, { "left-symmetric", 2 }, { "right-symmetric", 3 }, \
	{ "parity-first", 4 }, { "parity-last", 5 }, { "la", 0 }, { "ra", 1 }, { "ls", 2 }, { "rs", 3 }
/* clang-format on */

static const struct spelling RAID5_LAYOUTS[] = {
	PARITY_LAYOUTS, { "ddf-zero-restart", 1 }, { "ddf-N-restart", 0 }, { "ddf-N-continue", 2 },
	{ NULL, 0 },
};

static const struct spelling RAID6_LAYOUTS[] = {
	PARITY_LAYOUTS,
	{ "ddf-zero-restart", 8 },
	{ "ddf-N-restart", 9 },
	{ "ddf-N-continue", 10 },
	{ "left-asymmetric-6", 16 },
	{ "right-asymmetric-6", 17 },
	{ "left-symmetric-6", 18 },
	{ "right-symmetric-6", 19 },
	{ "parity-first-6", 20 },
	{ NULL, 0 },
};

static const struct spelling FAULTY_MODES[] = {
	{ "write-transient", 0 },
	{ "wt", 0 },
	{ "read-transient", 1 },
	{ "rt", 1 },
	{ "write-persistent", 2 },
	{ "wp", 2 },
	{ "read-persistent", 3 },
	{ "rp", 3 },
	{ "write-all", 4 },
	{ "wa", 4 },
	{ "read-fixable", 5 },
	{ "rf", 5 },
	{ "flush", 30 },
	{ "none", 31 },
	{ "clear", 31 },
	{ "default", 31 },
	{ NULL, 0 },
};

static const char *word_for(const struct spelling *table, int64_t value)
{
	for (; table->word; table++)
		if (table->value == value)
			return table->word;
	return NULL;
}

static const struct spelling *find_word(const struct spelling *table, const char *word, size_t length)
{
	for (; table->word; table++)
		if (strlen(table->word) == length && strncasecmp(table->word, word, length) == 0)
			return table;
	return NULL;
}

const char *level_name(enum level level)
{
	return word_for(LEVELS, level) ?: "unknown";
}

bool level_parse(const char *string, enum level *level)
{
	const struct spelling *found = find_word(LEVELS, string, strlen(string));

	if (found)
		*level = (enum level)found->value;
	return found;
}

bool level_is_redundant(enum level level)
{
	return level == LEVEL_RAID1 || level == LEVEL_RAID10 || level_has_parity(level);
}

bool level_has_parity(enum level level)
{
	return level == LEVEL_RAID4 || level == LEVEL_RAID5 || level == LEVEL_RAID6;
}

bool level_is_striped(enum level level)
{
	return level == LEVEL_RAID0 || level == LEVEL_RAID10 || level_has_parity(level);
}

static uint32_t parity_disks(enum level level)
{
	return level == LEVEL_RAID6 ? 2 : level_has_parity(level);
}

static const struct spelling *named_layouts(enum level level)
{
	switch (level) {
	case LEVEL_RAID0:
		return RAID0_LAYOUTS;
	case LEVEL_RAID5:
		return RAID5_LAYOUTS;
	case LEVEL_RAID6:
		return RAID6_LAYOUTS;
	default:
		return NULL;
	}
}

uint32_t layout_default(enum level level)
{
	switch (level) {
	case LEVEL_RAID5:
	case LEVEL_RAID6:
		return LAYOUT_LEFT_SYMMETRIC;
	case LEVEL_RAID10:
		return LAYOUT_NEAR(2);
	case LEVEL_FAULTY:
		return (1U << FAULTY_MODE_BITS) - 1;
	default:
		return 0;
	}
}

struct raid10_layout raid10_layout_decode(uint32_t layout)
{
	return (struct raid10_layout){
		.near = layout & 0xff,
		.far = layout >> 8 & 0xff,
		.offset = layout & RAID10_OFFSET_FLAG,
		.set_variant = layout >> RAID10_VARIANT_SHIFT,
	};
}

/* "n2", "far=3", "offset", "near=2,far=2". */
static bool parse_raid10_layout(const char *string, uint32_t *layout)
{
	static const struct spelling kinds[] = {
		{ "n", 'n' }, { "near", 'n' },   { "f", 'f' }, { "far", 'f' },
		{ "o", 'o' }, { "offset", 'o' }, { NULL, 0 },
	};
	AUTO(strings_free) string_list parts = { 0 };
	uint32_t near = 0, far = 0, flag = 0;

	strings_split(&parts, string, ", ");
	list_each (part, &parts) {
		const size_t length = strcspn(*part, "=0123456789");
		const struct spelling *kind = find_word(kinds, *part, length);
		const char *digits = *part + length + ((*part)[length] == '=');
		uint32_t *count = kind && kind->value == 'n' ? &near : &far;

		if (!kind || *count)
			return false;
		*count = 2;
		if (((*part)[length] && !parse_u32(digits, count)) || *count < 1 || *count > 0xff)
			return false;
		flag |= kind->value == 'o' ? RAID10_OFFSET_FLAG : 0;
	}
	*layout = (near ?: 1) | (far ?: 1) << 8 | flag;
	return parts.count > 0;
}

static bool parse_faulty_layout(const char *string, uint32_t *layout)
{
	const size_t length = strcspn(string, "0123456789");
	const struct spelling *mode = find_word(FAULTY_MODES, string, length);
	uint32_t period = 0;

	if (!mode || (string[length] && !parse_u32(string + length, &period)) ||
	    period > INT32_MAX >> FAULTY_MODE_BITS)
		return false;
	*layout = (uint32_t)mode->value | period << FAULTY_MODE_BITS;
	return true;
}

static int refuse_layout(enum level level, const char *string, struct error *err)
{
	const struct spelling *table = level == LEVEL_FAULTY ? FAULTY_MODES : named_layouts(level);
	AUTO(text_free) struct text choices = { 0 };

	if (level == LEVEL_RAID10)
		text_add(&choices, "n2, f2, o2: near, far or offset, and the number of copies");
	else if (!table)
		return error_usage(err, "%s has no choice of layout", level_name(level));
	for (const struct spelling *entry = table; entry && entry->word; entry++)
		if (word_for(table, entry->value) == entry->word)
			text_addf(&choices, "%s%s", entry == table ? "" : ", ", entry->word);
	return with_hint(error_usage(err, "%s has no layout %s", level_name(level), shell_word(string).text),
			 err, "Use one of %s.", text_string(&choices));
}

int layout_parse(enum level level, const char *string, uint32_t *layout, struct error *err)
{
	const struct spelling *table = named_layouts(level);
	const struct spelling *found = table ? find_word(table, string, strlen(string)) : NULL;

	if (found)
		*layout = (uint32_t)found->value;
	else if (strcasecmp(string, "default") == 0)
		*layout = layout_default(level);
	else if (!(level == LEVEL_RAID10 && parse_raid10_layout(string, layout)) &&
		 !(level == LEVEL_FAULTY && parse_faulty_layout(string, layout)))
		return refuse_layout(level, string, err);
	return 0;
}

static struct strbuf raid10_layout_name(uint32_t layout)
{
	const struct raid10_layout copies = raid10_layout_decode(layout);
	const char *far = copies.offset ? "offset" : "far";

	if (copies.far == 1)
		return strbuf("near=%" PRIu32, copies.near);
	if (copies.near == 1)
		return strbuf("%s=%" PRIu32, far, copies.far);
	return strbuf("near=%" PRIu32 ",%s=%" PRIu32, copies.near, far, copies.far);
}

struct strbuf layout_name(enum level level, uint32_t layout)
{
	const struct spelling *table = named_layouts(level);

	if (level == LEVEL_RAID10)
		return raid10_layout_name(layout);
	if (!table || (level == LEVEL_RAID0 && !layout))
		return (struct strbuf){ 0 };
	return strbuf("%s", word_for(table, layout) ?: "");
}

static bool layout_is_valid(const struct shape *shape)
{
	const struct raid10_layout copies = raid10_layout_decode(shape->layout);

	if (shape->level == LEVEL_RAID10)
		return copies.near * copies.far >= 2 && copies.set_variant <= 2;
	if (shape->level == LEVEL_RAID5 || shape->level == LEVEL_RAID6)
		return word_for(named_layouts(shape->level), shape->layout);
	return true;
}

static bool chunk_is_valid(const struct shape *shape)
{
	if (shape->chunk_sectors > LARGEST_CHUNK_SECTORS)
		return false;
	if (shape->level == LEVEL_RAID0)
		return shape->chunk_sectors > 0;
	return !level_is_striped(shape->level) ||
	       (shape->chunk_sectors >= PAGE_SECTORS && is_power_of_two(shape->chunk_sectors));
}

int shape_check(const struct shape *shape, struct error *err)
{
	const char *level = word_for(LEVELS, shape->level);

	if (!level)
		return error_refuse(err, "bad-shape", "there is no RAID level %d", shape->level);
	if (!layout_is_valid(shape))
		return error_refuse(err, "bad-shape", "%s cannot have layout %#" PRIx32, level,
				    shape->layout);
	if (!chunk_is_valid(shape))
		return error_refuse(err, "bad-shape", "%s cannot have a chunk of %" PRIu32 " sectors", level,
				    shape->chunk_sectors);

	const uint32_t fewest =
		shape->level == LEVEL_RAID10 ? shape_copies(shape) : (2 * parity_disks(shape->level) ?: 1);

	if (shape->disks < fewest)
		return error_refuse(err, "bad-shape",
				    "this %s needs at least %" PRIu32 " member%s, not %" PRIu32, level,
				    fewest, plural(fewest), shape->disks);
	if (shape->disks > MAX_MEMBERS)
		return error_refuse(err, "bad-shape", "an array has at most %d members, not %" PRIu32,
				    MAX_MEMBERS, shape->disks);
	return 0;
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
	return a->level == b->level && a->layout == b->layout && a->chunk_sectors == b->chunk_sectors &&
	       a->disks == b->disks;
}

uint32_t shape_copies(const struct shape *shape)
{
	const struct raid10_layout copies = raid10_layout_decode(shape->layout);

	if (shape->level == LEVEL_RAID10)
		return copies.near * copies.far;
	return shape->level == LEVEL_RAID1 || shape->level == LEVEL_MULTIPATH ? shape->disks : 1;
}

uint32_t shape_data_disks(const struct shape *shape)
{
	return (shape->disks - parity_disks(shape->level)) / (shape_copies(shape) ?: 1);
}

static uint64_t times(uint64_t a, uint64_t b)
{
	uint64_t product;

	return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

uint64_t shape_array_sectors(const struct shape *shape, uint64_t used_sectors)
{
	const bool is_rounded = level_is_striped(shape->level) || shape->level == LEVEL_LINEAR;
	const uint64_t chunk = is_rounded && shape->chunk_sectors ? shape->chunk_sectors : 1;
	const struct raid10_layout copies = raid10_layout_decode(shape->layout);

	if (shape->level != LEVEL_RAID10)
		return times(round_down(used_sectors, chunk), shape_data_disks(shape));

	const uint64_t chunks = times(used_sectors / chunk / (copies.far ?: 1), shape->disks);

	return chunks == UINT64_MAX ? chunks : times(chunks / (copies.near ?: 1), chunk);
}

uint32_t raid10_next_far_slot(const struct raid10_layout *layout, uint32_t disks, uint32_t slot)
{
	const uint32_t sizes[] = { disks, disks / layout->far, layout->far * layout->near };
	const uint32_t size = sizes[layout->set_variant % ARRAY_SIZE(sizes)];
	const uint32_t last_start = (disks / size - 1) * size;
	const uint32_t next = slot + layout->near;

	if (disks % size && next > last_start)
		return last_start + (next - last_start) % (size + disks % size);
	return slot / size * size + next % size;
}

/* The slots in sync among those that hold the chunk whose first copy is in the given slot. */
static int live_copies(const struct shape *shape, const struct raid10_layout *copies, uint32_t first,
		       const bool *in_sync)
{
	bool counted[MAX_MEMBERS] = { 0 };
	int live = 0;

	for (uint32_t near = 0; near < copies->near; near++) {
		uint32_t slot = (first + near) % shape->disks;

		for (uint32_t far = 0; far < copies->far; far++) {
			live += in_sync[slot] && !counted[slot];
			counted[slot] = true;
			slot = raid10_next_far_slot(copies, shape->disks, slot);
		}
	}
	return live;
}

static int raid10_redundancy(const struct shape *shape, const bool *in_sync)
{
	const struct raid10_layout real = raid10_layout_decode(shape->layout);
	/* The kernel runs an array only if it would also be whole with its far copies in one set. */
	const struct raid10_layout assumed = { .near = real.near, .far = real.far };
	int fewest = MAX_MEMBERS;
	uint32_t first = 0;

	do {
		const int held = live_copies(shape, &real, first, in_sync);
		const int accepted = real.set_variant ? live_copies(shape, &assumed, first, in_sync) : held;

		fewest = MIN(fewest, MIN(held, accepted));
		first = (first + real.near) % shape->disks;
	} while (first != 0);
	return fewest - 1;
}

int shape_redundancy(const struct shape *shape, const bool *in_sync)
{
	int live = 0;

	if (shape->level == LEVEL_RAID10)
		return raid10_redundancy(shape, in_sync);
	for (uint32_t slot = 0; slot < shape->disks; slot++)
		live += in_sync[slot];
	return live - (int)shape_data_disks(shape);
}

bool raid0_layout_matters(const struct shape *shape, const uint64_t *slot_sectors)
{
	uint64_t fewest_chunks = UINT64_MAX;
	uint32_t larger = 0;

	for (uint32_t slot = 0; slot < shape->disks; slot++)
		fewest_chunks = MIN(fewest_chunks, slot_sectors[slot] / shape->chunk_sectors);
	for (uint32_t slot = 0; slot < shape->disks; slot++)
		larger += slot_sectors[slot] / shape->chunk_sectors > fewest_chunks;
	return larger >= 2;
}

struct strbuf shape_words(const struct shape *shape)
{
	const struct strbuf layout =
		shape->level >= LEVEL_RAID5 ? layout_name(shape->level, shape->layout) : (struct strbuf){ 0 };

	return strbuf("%s of %" PRIu32 " disk%s%s%s%s", level_name(shape->level), shape->disks,
		      plural(shape->disks),
		      level_is_striped(shape->level)
			      ? strbuf(", %s chunks", size_text(BYTES(shape->chunk_sectors)).text).text
			      : "",
		      layout.text[0] ? ", " : "", layout.text);
}
