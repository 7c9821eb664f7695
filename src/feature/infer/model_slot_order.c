#include "infer/model_slot_order.h"

#include "base/units.h"
#include "format/parity.h"

#define PLACE_PROBES 192
#define CONTINUITY_PLACES 16

struct dated {
	uint64_t offset_bytes;
	uint64_t generation;
};

typedef LIST(struct dated) dated_list;

struct reader {
	struct fs_probe fs_probe;
	const struct slot_order *slot_order;
	struct sampler *sampler;
	struct evidence *evidence;
	dated_list dates;
};

struct array_map slot_order_map(const struct slot_order *slot_order)
{
	const bool own_sizes = !level_is_redundant(slot_order->shape.level) && slot_order->sectors[0];

	return (struct array_map){ slot_order->shape, slot_order->used_sectors,
				   own_sizes ? slot_order->sectors : NULL };
}

static bool read_slot(const struct slot_order *slot_order, struct sampler *sampler, uint32_t slot,
		      uint64_t member_bytes, uint8_t *bytes, size_t length)
{
	return slot_order->sources[slot] != NO_SOURCE &&
	       sampler_read(sampler, slot_order->sources[slot],
			    BYTES(slot_order->offsets[slot]) + member_bytes, bytes, length);
}

/* The same piece of every member of a parity array. */
struct row {
	struct stripe stripe;
	uint8_t *memory;
	uint8_t *blocks[MOST_SLOTS + 2]; /* the last two are spare */
	uint32_t lost;
};

static void row_free(struct row *row)
{
	free(row->memory);
}

/* Recovers what cannot be read. False if too much is lost for that. */
static bool read_row(const struct slot_order *slot_order, struct sampler *sampler, uint64_t member_bytes,
		     size_t length, struct row *row)
{
	const uint32_t disks = slot_order->shape.disks;
	uint32_t first_lost = 0, last_lost = 0;

	row->stripe = stripe_at(&slot_order->shape, SECTORS(member_bytes) / slot_order->shape.chunk_sectors);
	row->memory = xalloc(disks + 2, length);
	for (uint32_t slot = 0; slot < disks + 2; slot++)
		row->blocks[slot] = row->memory + slot * length;
	for (uint32_t slot = 0; slot < disks; slot++)
		if (!read_slot(slot_order, sampler, slot, member_bytes, row->blocks[slot], length)) {
			first_lost = row->lost++ ? first_lost : slot;
			last_lost = slot;
		}
	if (row->lost > disks - row->stripe.data_disks)
		return false;
	if (row->lost)
		parity_recover(&row->stripe, row->blocks, length, first_lost, last_lost);
	return true;
}

static const struct slot_order *side_of(const struct slot_order *slot_order, uint64_t sector)
{
	return slot_order->other && sector >= slot_order->other_start && sector < slot_order->other_end
		       ? slot_order->other
		       : slot_order;
}

/* Within one sector. */
static bool read_piece(const struct slot_order *slot_order, struct sampler *sampler, uint64_t offset_bytes,
		       uint8_t *bytes, size_t length)
{
	const struct array_map map = slot_order_map(slot_order);
	AUTO(row_free) struct row row = { 0 };
	struct spot spot = { 0 };

	if (SECTORS(offset_bytes) >= map_array_sectors(&map))
		return false;
	for (uint32_t copy = 0; copy < shape_copies(&slot_order->shape); copy++) {
		spot = map_to_member(&map, SECTORS(offset_bytes), copy);
		if (read_slot(slot_order, sampler, spot.slot,
			      BYTES(spot.sector) + offset_bytes % SECTOR_BYTES, bytes, length))
			return true;
	}
	if (!level_has_parity(slot_order->shape.level) ||
	    !read_row(slot_order, sampler, BYTES(spot.sector), SECTOR_BYTES, &row))
		return false;
	memcpy(bytes, row.blocks[spot.slot] + offset_bytes % SECTOR_BYTES, length);
	return true;
}

static bool read_array(const struct slot_order *slot_order, struct sampler *sampler, uint64_t offset_bytes,
		       uint8_t *bytes, size_t length)
{
	for (size_t done = 0, part; done < length; done += part) {
		const uint64_t at = offset_bytes + done;

		part = (size_t)MIN(length - done, SECTOR_BYTES - at % SECTOR_BYTES);
		if (!read_piece(side_of(slot_order, SECTORS(at)), sampler, at, bytes + done, part))
			return false;
	}
	return true;
}

static bool seek_fs_mark(struct fs_probe *fs_probe, const struct fs_mark *fs_mark, uint8_t *bytes)
{
	struct reader *reader = (struct reader *)fs_probe;

	if (!read_array(reader->slot_order, reader->sampler, fs_mark->offset_bytes, bytes, fs_mark->length))
		return false;

	const bool passed = fs_mark->test(fs_mark, bytes);

	reader->evidence->found += passed && fs_mark->weight != FS_MARK_NONE;
	reader->evidence->missed += !passed && fs_mark->weight == FS_MARK_CERTAIN;
	return passed;
}

static bool place_holds_data(const struct slot_order *slot_order, struct sampler *sampler, uint64_t sector)
{
	uint8_t bytes[PLACE_BYTES];

	for (uint32_t slot = 0; slot < slot_order->shape.disks; slot++)
		if (read_slot(slot_order, sampler, slot, BYTES(sector), bytes, sizeof(bytes)) &&
		    !bytes_are_all(bytes, sizeof(bytes), 0))
			return true;
	return false;
}

/* The golden ratio spreads any number of probes evenly. Two in three look near the start, for data. */
struct places slot_order_find_places(const struct slot_order *slot_order, struct sampler *sampler)
{
	struct places places = { 0 };

	for (uint64_t probe = 0; probe < PLACE_PROBES && places.count < MOST_PLACES; probe++) {
		const uint64_t span =
			slot_order->used_sectors >> (probe % 3 ? probe / 3 % 8 * (probe % 3) : 0);
		const uint64_t sector = round_down((span >> 3) * (probe * 40503 % 65536) >> 13, 8);
		bool is_new = true;

		for (size_t i = 0; i < places.count; i++)
			is_new &= places.sectors[i] != sector;
		if (is_new && place_holds_data(slot_order, sampler, sector))
			places.sectors[places.count++] = sector;
	}
	return places;
}

enum agreement {
	UNTESTED,
	AGREED,
	DISAGREED,
};

static enum agreement check_parity(const struct slot_order *slot_order, struct sampler *sampler,
				   uint64_t sector)
{
	const uint32_t disks = slot_order->shape.disks;
	AUTO(row_free) struct row row = { 0 };

	if (!read_row(slot_order, sampler, BYTES(sector), PLACE_BYTES, &row) ||
	    row.lost == disks - row.stripe.data_disks || bytes_are_all(row.memory, disks * PLACE_BYTES, 0))
		return UNTESTED;

	uint8_t *p = row.blocks[disks], *q = row.blocks[disks + 1];

	parity_generate(&row.stripe, row.blocks, PLACE_BYTES, p, q);
	return parity_blame(&row.stripe, row.blocks, PLACE_BYTES, p, q) == BLAME_NONE ? AGREED : DISAGREED;
}

static enum agreement check_copies(const struct slot_order *slot_order, struct sampler *sampler,
				   uint64_t sector)
{
	const struct array_map map = slot_order_map(slot_order);
	enum agreement verdict = UNTESTED;
	uint8_t own[PLACE_BYTES], other[PLACE_BYTES];
	uint64_t address;

	for (uint32_t slot = 0; slot < slot_order->shape.disks; slot++) {
		if (map_to_array(&map, (struct spot){ slot, sector }, &address) != SPOT_DATA ||
		    !read_slot(slot_order, sampler, slot, BYTES(sector), own, sizeof(own)) ||
		    bytes_are_all(own, sizeof(own), 0))
			continue;
		for (uint32_t copy = 0; copy < shape_copies(&slot_order->shape); copy++) {
			const struct spot spot = map_to_member(&map, address, copy);

			if (spot.slot == slot || !read_slot(slot_order, sampler, spot.slot,
							    BYTES(spot.sector), other, sizeof(other)))
				continue;
			if (memcmp(own, other, sizeof(own)) != 0)
				return DISAGREED;
			verdict = AGREED;
		}
	}
	return verdict;
}

/* Whether the whole row at a member sector is laid out as one side of a reshape has it. */
static bool row_is_on_side(const struct slot_order *slot_order, const struct slot_order *side,
			   uint64_t sector)
{
	const struct array_map map = slot_order_map(side);
	uint64_t address;

	for (uint32_t slot = 0; slot < side->shape.disks; slot++)
		if (map_to_array(&map, (struct spot){ slot, sector }, &address) == SPOT_UNUSED ||
		    side_of(slot_order, address) != side)
			return false;
	return true;
}

void slot_order_check_redundancy(const struct slot_order *slot_order, struct sampler *sampler,
				 const struct places *places, struct evidence *evidence)
{
	for (size_t i = 0; level_is_redundant(slot_order->shape.level) && i < places->count; i++) {
		const uint64_t sector = places->sectors[i];
		const struct slot_order *side =
			slot_order->other && row_is_on_side(slot_order, slot_order->other, sector)
				? slot_order->other
				: slot_order;

		if (!row_is_on_side(slot_order, side, sector))
			continue;

		const enum agreement verdict = level_has_parity(side->shape.level)
						       ? check_parity(side, sampler, sector)
						       : check_copies(side, sampler, sector);

		evidence->agreed += verdict == AGREED;
		evidence->disagreed += verdict == DISAGREED;
	}
}

/* How many bytes the two have in common, whatever their order. */
static unsigned count_shared_bytes(const uint8_t *a, const uint8_t *b, size_t length)
{
	unsigned counts[256] = { 0 }, shared = 0;

	for (size_t i = 0; i < length; i++)
		counts[a[i]]++;
	for (size_t i = 0; i < length; i++)
		if (counts[b[i]]) {
			counts[b[i]]--;
			shared++;
		}
	return shared;
}

void slot_order_check_continuity(const struct slot_order *slot_order, struct sampler *sampler,
				 const struct places *places, struct evidence *evidence)
{
	const struct array_map map = slot_order_map(slot_order);
	uint64_t shared = 0, compared = 0, address;
	uint8_t bytes[2 * PLACE_BYTES];

	for (size_t i = 0;
	     level_is_striped(slot_order->shape.level) && i < MIN(places->count, CONTINUITY_PLACES); i++)
		for (uint32_t slot = 0; slot < slot_order->shape.disks; slot++) {
			if (map_to_array(&map, (struct spot){ slot, places->sectors[i] }, &address) !=
				    SPOT_DATA ||
			    !read_array(slot_order, sampler,
					BYTES(address + map_run_sectors(&map, address)) - PLACE_BYTES, bytes,
					sizeof(bytes)))
				continue;
			shared += count_shared_bytes(bytes, bytes + PLACE_BYTES, PLACE_BYTES);
			compared += PLACE_BYTES;
		}
	evidence->continuity = compared ? (unsigned)(1000 * shared / compared) : 0;
}

struct evidence slot_order_weigh(const struct slot_order *slot_order, struct sampler *sampler)
{
	struct evidence evidence = { 0 };
	struct reader reader = { { .seek = seek_fs_mark }, slot_order, sampler, &evidence, { 0 } };
	const struct places places = slot_order_find_places(slot_order, sampler);

	fs_probe_walk(&reader.fs_probe);
	evidence.fs_marks = reader.fs_probe.fs_marks;
	slot_order_check_redundancy(slot_order, sampler, &places, &evidence);
	slot_order_check_continuity(slot_order, sampler, &places, &evidence);
	return evidence;
}

static void note_date(struct fs_probe *fs_probe, uint64_t offset_bytes, uint64_t generation)
{
	*list_add(&((struct reader *)fs_probe)->dates) = (struct dated){ offset_bytes, generation };
}

static int compare_offsets(const void *left, const void *right)
{
	return COMPARE(((const struct dated *)left)->offset_bytes,
		       ((const struct dated *)right)->offset_bytes);
}

static dated_list read_dates(const struct slot_order *slot_order, struct sampler *sampler)
{
	struct evidence unwanted = { 0 };
	struct reader reader = {
		{ .seek = seek_fs_mark, .date = note_date }, slot_order, sampler, &unwanted, { 0 }
	};

	fs_probe_walk(&reader.fs_probe);
	list_sort(&reader.dates, compare_offsets);
	return reader.dates;
}

struct age_gap slot_order_compare_age(const struct slot_order *slot_order, const struct slot_order *rival,
				      struct sampler *sampler)
{
	dated_list ours = read_dates(slot_order, sampler), theirs = read_dates(rival, sampler);
	struct age_gap gap = { 0 };

	list_each (own, &ours) {
		const struct dated *other =
			theirs.count ? bsearch(own, theirs.items, theirs.count, sizeof(*own), compare_offsets)
				     : NULL;

		gap.newer += other && own->generation > other->generation;
		gap.older += other && own->generation < other->generation;
	}
	list_clear(&ours);
	list_clear(&theirs);
	return gap;
}

int evidence_balance(const struct evidence *evidence)
{
	return (int)evidence->found - (int)evidence->missed - (int)evidence->disagreed;
}

bool evidence_shows_damage(const struct evidence *evidence)
{
	return evidence->disagreed || evidence->missed > evidence->found / 16;
}

struct strbuf evidence_text(const struct evidence *evidence)
{
	const unsigned fs_marks = evidence->found + evidence->missed,
		       places = evidence->agreed + evidence->disagreed;
	const char *content = evidence->fs_marks.content;
	struct strbuf holds = strbuf("It holds %s.", *content ? content : "nothing that is recognised");

	if (fs_marks > 1)
		holds = strbuf("It holds %s, with %u of %u sampled structures in place.", content,
			       evidence->found, fs_marks);
	if (!places)
		return holds;
	return strbuf("%s Parity or copies agree in %u of %u samples.", holds.text, evidence->agreed, places);
}
