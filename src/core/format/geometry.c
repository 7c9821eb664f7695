/* docs/internals/formats.md draws what is computed here. */
#include "format/geometry.h"

#include "base/units.h"
#include "format/bitmap.h"

/* The superblock and the bad-block log take one block each. */
#define BLOCK 8
#define ALIGNMENT SECTORS(MIB)
#define LARGEST_BITMAP 256
#define LARGEST_HEADROOM SECTORS(128 * MIB)
#define USUAL_CHUNK SECTORS(512 * KIB)
#define MIRROR_ROUNDING SECTORS(64 * KIB)
#define LARGEST_0_90 (2 * (uint64_t)UINT32_MAX)

static const char *const CONSISTENCY_NAMES[] = { "resync", "bitmap", "ppl", "journal" };

const char *consistency_name(enum consistency consistency)
{
	return (size_t)consistency < ARRAY_SIZE(CONSISTENCY_NAMES) ? CONSISTENCY_NAMES[consistency]
								   : "unknown";
}

bool consistency_parse(const char *string, enum consistency *consistency)
{
	array_each (name, CONSISTENCY_NAMES)
		if (streq(string, *name)) {
			*consistency = (enum consistency)(name - CONSISTENCY_NAMES);
			return true;
		}
	return false;
}

enum consistency super_consistency(const struct super *super)
{
	if (super->features & FEATURE_JOURNAL)
		return CONSISTENCY_JOURNAL;
	if (super->features & (FEATURE_PPL | FEATURE_MULTIPLE_PPLS))
		return CONSISTENCY_PPL;
	return super->features & FEATURE_BITMAP ? CONSISTENCY_BITMAP : CONSISTENCY_RESYNC;
}

uint64_t geometry_used_sectors(enum super_version version, const struct shape *shape,
			       uint64_t smallest_usable)
{
	const uint64_t unit = shape->level == LEVEL_RAID1 ? MIRROR_ROUNDING : (shape->chunk_sectors ?: 2);
	const bool is_limited = version == SUPER_0_90 && level_is_redundant(shape->level);

	return round_down(is_limited ? MIN(smallest_usable, LARGEST_0_90) : smallest_usable, unit);
}

static int refuse_small(uint64_t missing_sectors, struct error *err)
{
	return with_hint(error_refuse(err, "too-small", "it is too small by %s (%" PRIu64 " sectors)",
				      size_text(BYTES(missing_sectors)).text, missing_sectors),
			 err, "Use a larger device.");
}

/* What is set aside for a bitmap or a PPL, by the size that it is to cover. */
static uint32_t log_reserve(const struct geometry_request *request, uint64_t sectors)
{
	if (request->consistency == CONSISTENCY_PPL)
		return PPL_SECTORS;
	if (request->roomy || request->has_lockless_bitmap || sectors >= SECTORS(200 * GIB) + 128)
		return LARGEST_BITMAP;
	if (sectors > SECTORS(8 * GIB) + BLOCK)
		return 128;
	return sectors < 128 ? 0 : BLOCK;
}

/* A power of two near a thousandth of the device, but not under the floor. */
static uint64_t proportional_room(uint64_t device_sectors, uint64_t floor)
{
	uint64_t room = LARGEST_HEADROOM;

	while (room > device_sectors / 1024 && room / 2 >= MAX(floor, 1))
		room /= 2;
	return room;
}

/*
 * A reshape is safe when it shifts the data by more than two chunks, so eight serve for a few. A mirror may
 * become a RAID5. A small device gives up no more than a sixteenth at each end.
 */
static uint64_t reshape_room(const struct geometry_request *request, uint64_t device_sectors)
{
	const uint64_t chunks = 8 * MAX(request->shape.chunk_sectors, USUAL_CHUNK);

	return round_down(MAX(proportional_room(device_sectors, 0), MIN(chunks, device_sectors / 16)),
			  ALIGNMENT);
}

static uint64_t choose_data_offset(const struct geometry_request *request, uint64_t device_sectors)
{
	const uint64_t metadata = 3 * BLOCK + log_reserve(request, device_sectors);

	if (request->data_offset != OFFSET_AUTO)
		return request->data_offset;
	if (request->version <= SUPER_1_0)
		return 0;
	if (request->roomy)
		return round_up(metadata, ALIGNMENT) + reshape_room(request, device_sectors);
	return round_up(metadata +
				proportional_room(device_sectors, 2 * (uint64_t)request->shape.chunk_sectors),
			ALIGNMENT);
}

/* mdadm keeps a reserve only for a bitmap that does not exist yet. One that does gets just what it fills. */
static uint32_t log_sectors(const struct geometry_request *request, uint64_t usable)
{
	const uint64_t all = level_is_redundant(request->shape.level)
				     ? geometry_used_sectors(request->version, &request->shape, usable)
				     : 0;
	const uint64_t used = request->used_sectors ?: all;
	const uint32_t reserve = log_reserve(request, used);

	if (request->roomy || request->has_lockless_bitmap || request->consistency != CONSISTENCY_BITMAP)
		return reserve;
	return bitmap_sectors_within(&request->shape, used, request->bitmap_chunk_bytes, MAX(reserve, BLOCK));
}

static void place_logs(const struct geometry_request *request, int32_t log_offset, int32_t bad_log_offset,
		       struct super *super)
{
	if (request->consistency == CONSISTENCY_BITMAP) {
		super->features |= FEATURE_BITMAP;
		super->bitmap_offset = log_offset;
	} else if (request->consistency == CONSISTENCY_PPL) {
		super->features |= request->roomy ? FEATURE_MULTIPLE_PPLS : FEATURE_PPL;
		super->ppl_offset = log_offset;
		super->ppl_sectors = PPL_SECTORS;
	}
	if (request->bad_block_log && bad_log_offset) {
		super->bad_log_offset = bad_log_offset;
		super->bad_log_sectors = BLOCK;
	}
}

static int place_0_90(const struct geometry_request *request, struct super *super, uint64_t *usable,
		      struct error *err)
{
	if (super->data_offset || request->consistency == CONSISTENCY_PPL)
		return error_usage(err, "metadata 0.90 has no %s",
				   super->data_offset ? "data offset" : "place for a PPL");
	if (level_is_redundant(request->shape.level) &&
	    (request->used_sectors ?: super->super_offset) > LARGEST_0_90)
		return with_hint(
			error_refuse(err, "too-large", "metadata 0.90 can use less than 4 TiB of a member"),
			err, "Use metadata 1.2, or 1.0 where the data must start the device.");
	*usable = super->data_sectors = super->super_offset;
	place_logs(request, BLOCK, 0, super);
	return *usable ? 0 : refuse_small(SUPER_0_90_RESERVED_SECTORS, err);
}

/* Data, bitmap or PPL, bad-block log, superblock. */
static int place_1_0(const struct geometry_request *request, uint64_t device_sectors, struct super *super,
		     uint64_t *usable, struct error *err)
{
	const uint64_t taken = super->data_offset + BLOCK + MAX(log_reserve(request, device_sectors), BLOCK);

	if (super->super_offset < taken + MIRROR_ROUNDING)
		return refuse_small(taken + MIRROR_ROUNDING - super->super_offset, err);
	*usable = super->super_offset - taken;

	const uint32_t log = log_sectors(request, *usable);

	super->data_sectors = super->super_offset - super->data_offset - BLOCK -
			      MIN(log, taken - super->data_offset - BLOCK);
	place_logs(request, -(int32_t)(super->super_offset - super->data_offset - super->data_sectors),
		   -BLOCK, super);
	return 0;
}

/* Superblock, bitmap or PPL, bad-block log, headroom, data. */
static int place_1_x(const struct geometry_request *request, uint64_t device_sectors, struct super *super,
		     uint64_t *usable, struct error *err)
{
	const bool has_bitmap = request->consistency == CONSISTENCY_BITMAP;
	const bool has_ppl = request->consistency == CONSISTENCY_PPL;
	const uint32_t least_ppl = request->roomy ? SMALLEST_PPL_SECTORS : PPL_SECTORS;
	const uint32_t least_log = has_ppl ? least_ppl : has_bitmap ? BLOCK : 0;
	const uint64_t least_offset = super->super_offset + BLOCK + least_log;

	if (super->data_offset < least_offset)
		return with_hint(error_usage(err, "a data offset of %s leaves no room for the metadata",
					     size_text(BYTES(super->data_offset)).text),
				 err, "Use at least %" PRIu64 "K.", BYTES(least_offset) / KIB);
	if (device_sectors < super->data_offset + MIRROR_ROUNDING)
		return refuse_small(super->data_offset + MIRROR_ROUNDING - device_sectors, err);
	*usable = super->data_sectors = device_sectors - super->data_offset;

	const uint64_t last_block = round_down(super->data_offset, BLOCK) - super->super_offset - BLOCK;
	const uint64_t bad_log = MIN(BLOCK + log_sectors(request, *usable), last_block);

	place_logs(request, BLOCK, bad_log >= BLOCK + least_log ? (int32_t)bad_log : 0, super);
	if (has_ppl)
		super->ppl_sectors = (uint16_t)MIN(
			PPL_SECTORS, (super->bad_log_offset ? bad_log : last_block + BLOCK) - BLOCK);
	return 0;
}

static void clear_places(struct super *super)
{
	super->features &=
		~(uint32_t)(FEATURE_BITMAP | FEATURE_PPL | FEATURE_MULTIPLE_PPLS | FEATURE_BAD_BLOCKS);
	super->bitmap_offset = super->bad_log_offset = super->ppl_offset = 0;
	super->bad_log_sectors = super->ppl_sectors = super->bad_log_shift = 0;
}

int geometry_place(const struct geometry_request *request, uint64_t device_sectors, struct super *super,
		   uint64_t *usable_sectors, struct error *err)
{
	clear_places(super);
	super->version = request->version;
	super->data_offset = super->new_data_offset = choose_data_offset(request, device_sectors);
	if (!super_place(request->version, device_sectors, &super->super_offset))
		return refuse_small(2 * ALIGNMENT - device_sectors, err);
	if (request->data_offset != OFFSET_AUTO && super->data_offset >= device_sectors)
		return error_refuse(err, "too-small", "the data offset lies beyond its end");
	if (request->version == SUPER_0_90)
		TRY(place_0_90(request, super, usable_sectors, err));
	else if (request->version == SUPER_1_0)
		TRY(place_1_0(request, device_sectors, super, usable_sectors, err));
	else
		TRY(place_1_x(request, device_sectors, super, usable_sectors, err));
	if (request->roomy)
		*usable_sectors -= MIN(reshape_room(request, device_sectors), *usable_sectors / 2);
	return 0;
}

/* How far the bitmap and the logs reach from the superblock, towards the data. */
static uint64_t metadata_reach(const struct super *peer)
{
	const int64_t bitmap_end =
		(int64_t)peer->bitmap_offset + (int64_t)MIN(bitmap_room(peer), LARGEST_BITMAP);
	const int64_t ppl_end = (int64_t)peer->ppl_offset + peer->ppl_sectors;
	const int64_t bad_log_end = (int64_t)peer->bad_log_offset + peer->bad_log_sectors;

	if (peer->version == SUPER_1_0)
		return (uint64_t) -
		       (int64_t)MIN(MIN(peer->bitmap_offset, peer->ppl_offset), MIN(peer->bad_log_offset, 0));
	return (uint64_t)MAX(MAX(bitmap_end, ppl_end), MAX(bad_log_end, BLOCK));
}

/* The data ends below the metadata. The peer's reserve for a later bitmap is kept if there is room for it. */
static int join_at_end(const struct super *peer, uint64_t needed, struct super *super, struct error *err)
{
	const uint64_t reach = peer->version == SUPER_1_0 ? metadata_reach(peer) : 0;
	const uint64_t least = MAX(peer->data_offset, peer->new_data_offset) + needed + reach;
	const uint64_t peer_gap =
		peer->super_offset - MIN(peer->super_offset, peer->data_offset + peer->data_sectors);
	const uint64_t reserve = peer->version == SUPER_1_0 ? MIN(peer_gap, BLOCK + LARGEST_BITMAP) : 0;

	if (super->super_offset < least)
		return refuse_small(least - super->super_offset, err);
	super->data_sectors = super->super_offset - super->data_offset -
			      MAX(reach, MIN(reserve, super->super_offset - least + reach));
	return 0;
}

/* A device that is a little smaller than its peers gives up headroom. */
static int join_at_start(const struct super *peer, uint64_t needed, uint64_t device_sectors,
			 struct super *super, struct error *err)
{
	const uint64_t low = MIN(peer->data_offset, peer->new_data_offset);
	const uint64_t end = MAX(peer->data_offset, peer->new_data_offset) + needed;
	const uint64_t spare = round_down(low - MIN(low, peer->super_offset + metadata_reach(peer)), BLOCK);
	const uint64_t excess = end - MIN(end, device_sectors);
	const uint64_t cut = round_up(excess, round_up(excess, ALIGNMENT) <= spare ? ALIGNMENT : BLOCK);

	if (cut > spare)
		return refuse_small(excess - spare, err);
	super->data_offset -= cut;
	super->new_data_offset -= cut;
	super->data_sectors = device_sectors - super->data_offset;
	return 0;
}

int geometry_join(const struct super *peer, uint64_t device_sectors, struct super *super, struct error *err)
{
	const uint64_t needed = peer->used_sectors ?: MAX(peer->shape.chunk_sectors, MIRROR_ROUNDING);

	*super = *peer;
	super->features &= ~(uint32_t)(FEATURE_RECOVERY | FEATURE_BAD_BLOCKS | FEATURE_REPLACEMENT |
				       FEATURE_RECOVERY_BITMAP);
	super->events = super->recovery_offset = super->journal_tail = 0;
	super->corrected_reads = super->bad_log_shift = 0;
	super->write_mostly = super->failfast = false;
	super->device_uuid = (struct uuid){ 0 };
	super->number = super_slots(peer);
	while (super_role(super) != ROLE_SPARE)
		super->number++;
	if (!super_place(peer->version, device_sectors, &super->super_offset))
		return refuse_small(peer->data_offset + needed + SUPER_0_90_RESERVED_SECTORS - device_sectors,
				    err);
	if (peer->version <= SUPER_1_0)
		return join_at_end(peer, needed, super, err);
	return join_at_start(peer, needed, device_sectors, super, err);
}

struct gap metadata_gap(const struct super *super)
{
	const int64_t place = (int64_t)super->super_offset;
	const uint64_t data_sectors =
		level_is_redundant(super->shape.level) ? super->used_sectors : super->data_sectors;

	if (super->version != SUPER_1_0)
		return (struct gap){ BLOCK, (int64_t)round_down(
						    MIN(super->data_offset, super->new_data_offset), BLOCK) -
						    place };
	return (struct gap){ (int64_t)round_up(MAX(super->data_offset, super->new_data_offset) + data_sectors,
					       BLOCK) -
				     place,
			     0 };
}

struct gap log_gap(const struct super *super)
{
	struct gap gap = metadata_gap(super);

	if (super->bad_log_offset != 0 && super->bad_log_offset > gap.start)
		gap.end = MIN(gap.end, super->bad_log_offset);
	else if (super->bad_log_offset != 0)
		gap.start = MAX(gap.start, super->bad_log_offset + BLOCK);
	return gap;
}
