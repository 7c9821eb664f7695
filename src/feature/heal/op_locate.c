#include "heal/op_locate.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/smart.h"
#include "engine/gather.h"
#include "md/members.h"
#include "os/clock.h"
#include "os/file.h"
#include "scrub/sys_check.h"

#include <fcntl.h>

/* A write reaches the members one by one, so a difference counts only if it lasts a little while. */
#define CONFIRM_PAUSE_MS 250
#define CONFIRM_ROUNDS 3
/* If a stretch holds less than was counted, at least this much is read on each side. */
#define LEAST_WIDENING SECTORS(2 * MIB)
#define PROGRESS_EACH_MS 1000

struct search {
	const struct locate_request *request;
	struct location *location;
	struct members members;
	extent_list done; /* or where the members need not agree */
	uint64_t planned_sectors;
	uint64_t shown_ms;
	uint64_t write_mark;
	int culprit; /* the slot that all of the first blocks accuse, once there are too many; else NO_SLOT */
};

static void search_end(struct search *search)
{
	members_close(&search->members);
	extents_free(&search->done);
}

static bool is_listed_bad(const struct array *array, uint64_t position, uint64_t sectors)
{
	for (uint32_t index = 0; index < group_size(array); index++)
		if (group_is_bad(array, position, sectors, index))
			return true;
	return false;
}

/* A block within the last read. */
static struct bad_row judge(struct search *search, uint64_t position)
{
	struct location *location = search->location;
	const struct members *members = &search->members;
	const uint64_t sectors = bad_row_sectors(&location->array, position);
	const ptrdiff_t known = bad_rows_find(&location->known, position);
	struct bad_row block = { .position = position,
				 .blame = members_blame(&search->members, position, sectors) };

	if (block.blame == BLAME_NONE && known < 0)
		return block;
	block.hash = members_hash(members, position, sectors);
	block.hash_count = MIN(members->size, BAD_ROW_MOST_HASHES);
	for (uint32_t index = 0; index < members->size; index++) {
		const uint64_t hash = hash_of(members->blocks[index] + BYTES(position - members->position),
					      (size_t)BYTES(sectors));

		block.hashes[index % BAD_ROW_MOST_HASHES] ^= (uint32_t)(hash ^ hash >> 32);
	}
	if (known >= 0)
		location->latest.items[known] = block;
	return block;
}

static int accused_slot(const struct array *array, uint64_t position, int blame)
{
	return blame < 0 ? NO_SLOT : (int)group_spot(array, position, (uint32_t)blame).slot;
}

static void take_block(struct search *search, uint64_t position)
{
	struct location *location = search->location;
	const uint64_t sectors = bad_row_sectors(&location->array, position);

	if (search->culprit != NO_SLOT && bad_rows_find(&location->known, position) < 0 &&
	    accused_slot(&location->array, position, members_blame(&search->members, position, sectors)) ==
		    search->culprit) {
		location->unlisted_sectors += sectors;
		return;
	}

	const struct bad_row block = judge(search, position);

	if (block.blame != BLAME_NONE)
		*list_add(&location->blocks) = block;
}

/* The positions of a mirror's check are sectors of the array. */
static extent_list extents_of(const struct array *array, const bad_row_list *blocks)
{
	extent_list extents = { 0 };

	list_each (block, blocks)
		*list_add(&extents) =
			(struct extent){ block->position, bad_row_sectors(array, block->position) };
	extents_merge(&extents, SIZE_MAX);
	return extents;
}

/* A page that changes while it is written leaves the copies different until it is written again. */
static void flush_writers(const struct array *array, const bad_row_list *blocks)
{
	AUTO(extents_free) extent_list extents = extents_of(array, blocks);

	if (extents.count && !level_has_parity(array->shape.level))
		hits_flush(array, &extents);
}

static void confirm(struct search *search)
{
	struct location *location = search->location;
	const struct array *array = &location->array;

	flush_writers(array, &location->blocks);
	if (search->write_mark && search->write_mark == check_write_mark(array))
		return;

	AUTO(bad_rows_free) bad_row_list doubtful = TAKE(location->blocks);

	for (int round = 0; round < CONFIRM_ROUNDS && doubtful.count; round++) {
		size_t left = 0;

		if (round)
			flush_writers(array, &doubtful);
		sleep_ms(CONFIRM_PAUSE_MS);
		check_await_writes(array);
		list_each (block, &doubtful) {
			if (members_read(&search->members, block->position,
					 bad_row_sectors(array, block->position)) < 0)
				continue;

			const struct bad_row now = judge(search, block->position);

			if (now.blame == BLAME_NONE)
				continue;
			/*
			 * Writes to its neighbours in the stripe can go on for ever; a verdict that outlasts
			 * them stands.
			 */
			if (now.hash == block->hash ||
			    (round == CONFIRM_ROUNDS - 1 && now.blame >= 0 && now.blame == block->blame &&
			     level_has_parity(array->shape.level)))
				*list_add(&location->blocks) = now;
			else
				doubtful.items[left++] = now;
		}
		doubtful.count = left;
	}
}

/* Wrong parity is never harmless: a write to free space can keep it wrong. */
static void mark_harmless(struct location *location)
{
	if (level_has_parity(location->array.shape.level))
		return;

	AUTO(extents_free) extent_list extents = extents_of(&location->array, &location->blocks);
	AUTO(hits_free) struct hits hits = hits_find(&location->array, &extents, OWNERS_USE);
	size_t index = 0;

	list_each (block, &location->blocks) {
		while (block->position >= hits.extents.items[index].start + hits.extents.items[index].length)
			index++;
		block->is_harmless = owners_are_unused(&hits.owners, index);
	}
}

static void sift(struct search *search)
{
	confirm(search);
	bad_rows_sort(&search->location->blocks);
	mark_harmless(search->location);
}

/*
 * Free space can differ everywhere, as after a discard. And if one member is wrong everywhere, it may be
 * failed only if no other is wrong anywhere. So in both cases the reading goes on.
 */
static void make_room(struct search *search)
{
	struct location *location = search->location;
	const struct array *array = &location->array;
	bad_row_list *blocks = &location->blocks;
	size_t count = 0;

	if (search->culprit != NO_SLOT) {
		location->stopped = blocks->count > 2 * LOCATE_MOST_BLOCKS;
		return;
	}
	sift(search);
	list_each (block, blocks) {
		if (block->is_harmless)
			location->unlisted_harmless_sectors += bad_row_sectors(array, block->position);
		else
			blocks->items[count++] = *block;
	}
	blocks->count = count;
	if (count <= LOCATE_MOST_BLOCKS - LOCATE_MOST_BLOCKS / 8)
		return;
	location->truncated = true;
	search->culprit = accused_slot(array, blocks->items->position, blocks->items->blame);
	list_each (block, blocks)
		location->stopped |= search->culprit == NO_SLOT ||
				     accused_slot(array, block->position, block->blame) != search->culprit;
}

/* A check of a RAID1 counts a read error as a mismatch, and does not read back what it rewrites. */
static void note_unreadable(struct search *search, uint64_t position, uint64_t sectors)
{
	const struct array *array = &search->location->array;

	for (uint32_t index = 0; index < group_size(array); index++) {
		const struct spot spot = group_spot(array, position, index);
		const struct member *member = array_slot_holder(array, (int)spot.slot);

		if (members_read_one(&search->members, position, sectors, index) < 0)
			unreadables_add(&search->location->unreadable, member,
					(struct extent){ member->data_offset + spot.sector, sectors });
	}
}

/* md does not use what a bad-block list holds, so it may differ; and reading it may take the disk minutes. */
static void read_stretch(struct search *search, uint64_t start, uint64_t length)
{
	const struct array *array = &search->location->array;
	const bool is_whole =
		!is_listed_bad(array, start, length) && members_read(&search->members, start, length) == 0;

	for (uint64_t position = start; position < start + length; position += GROUP_SECTORS) {
		const uint64_t sectors = bad_row_sectors(array, position);
		const bool is_listed = !is_whole && is_listed_bad(array, position, sectors);

		if (is_whole || (!is_listed && members_read(&search->members, position, sectors) == 0)) {
			take_block(search, position);
			continue;
		}
		search->location->skipped_sectors += sectors;
		if (!is_listed)
			note_unreadable(search, position, sectors);
	}
	if (search->location->blocks.count > LOCATE_MOST_BLOCKS)
		make_room(search);
	search->location->read_sectors += length;
	if (search->request->progress && clock_ms() - search->shown_ms >= PROGRESS_EACH_MS) {
		search->shown_ms = clock_ms();
		search->request->progress(search->request->argument, search->location->read_sectors,
					  MAX(search->planned_sectors, search->location->read_sectors));
	}
}

/* Reads what has not been read of a range. */
static void read_range(struct search *search, uint64_t start, uint64_t end)
{
	start = round_down(start, GROUP_SECTORS);
	end = MIN(round_up(end, GROUP_SECTORS), scrub_span(&search->location->array));
	for (uint64_t position = start; position < end && !search->location->stopped;) {
		uint64_t stop = MIN(end, position + members_reach(&search->members, position));
		bool is_done = false;

		list_each (done, &search->done) {
			if (!is_done && done->start > position) {
				stop = MIN(stop, done->start);
			} else if (!is_done && done->start + done->length > position) {
				stop = done->start + done->length;
				is_done = true;
			}
		}
		if (!is_done)
			read_stretch(search, position, stop - position);
		position = stop;
	}
	if (start < end)
		*list_add(&search->done) = (struct extent){ start, end - start };
}

static uint64_t blocks_in(const bad_row_list *blocks, const struct mismatch_range *finding)
{
	return list_sum(uint64_t, block, blocks,
			block->position >= finding->start &&
				block->position < finding->start + finding->length);
}

/* On a mirror the kernel counts a whole request for one differing byte. */
static bool is_explained(const struct search *search, const struct mismatch_range *finding)
{
	const struct location *location = search->location;
	const uint64_t most_a_block = level_has_parity(location->array.shape.level)
					      ? GROUP_SECTORS
					      : 128 * (search->members.size - 1);

	return finding->healed || location->truncated || location->unlisted_harmless_sectors ||
	       blocks_in(&location->blocks, finding) * most_a_block >= finding->sectors;
}

static void read_findings(struct search *search)
{
	struct location *location = search->location;
	bool falls_short = false;

	list_each (finding, &location->leads)
		search->planned_sectors += finding->length;
	list_each (finding, &location->leads)
		read_range(search, finding->start, finding->start + finding->length);
	list_each (finding, &location->leads) {
		const uint64_t more = MAX(finding->length / 2, LEAST_WIDENING);
		struct mismatch_range wide = *finding;

		/* The kernel's log gives exact places. */
		if (!is_explained(search, finding) && finding->length != finding->sectors) {
			wide.start -= MIN(wide.start, more);
			wide.length = finding->start + finding->length + more - wide.start;
			read_range(search, wide.start, wide.start + wide.length);
			falls_short |= !is_explained(search, &wide);
		}
		finding->located |= !finding->sectors || location->truncated ||
				    blocks_in(&location->blocks, &wide) || blocks_in(&location->known, &wide);
	}
	if (falls_short && location->read_sectors < scrub_span(&location->array))
		finding_add(
			&location->notices, "fewer-than-counted",
			strbuf("mdkeep scrub locate %s --full", array_word(&location->array).text).text,
			"There are fewer mismatches than the scrub counted. Writing to a block can end one.");
}

static void read_blocks(struct search *search, const bad_row_list *blocks)
{
	AUTO(extents_free) extent_list extents = extents_of(&search->location->array, blocks);

	list_each (extent, &extents)
		read_range(search, extent->start, extent->start + extent->length);
}

static bool reads_everything(const struct location *location, const struct locate_request *request)
{
	const struct scrub *scrub = &location->status.scrub;

	if (request->scope == LOCATE_ALL || scrub->inspection.damage.is_widespread || !location->knows_blocks)
		return true;
	/* With no mismatch known, one may have come since the last check. */
	return request->scope == LOCATE_USUAL && !scrub_open_sectors(scrub) &&
	       scrub->pass.run.latest.mismatches <= scrub->pass.run.counted &&
	       !(request->may_skip && scrub->inspection.doubtful.count);
}

static void choose_leads(struct location *location, const struct locate_request *request)
{
	const struct scrub *scrub = &location->status.scrub;
	const struct check_run *run = &scrub->pass.run;
	const uint64_t stray = scrub_stray_sectors(scrub, &location->status.snapshot);
	AUTO(mismatch_ranges_free) mismatch_range_list known = scrub_known_findings(scrub);
	mismatch_range_list *leads = &location->leads;

	list_each (range, &known)
		if (request->scope == LOCATE_USUAL || !(range->located || range->healed))
			*list_add(leads) = *range;
	if (run->latest.mismatches > run->counted && run->latest.position > scrub->pass.position)
		*list_add(leads) =
			(struct mismatch_range){ .start = scrub->pass.position,
						 .length = run->latest.position - scrub->pass.position,
						 .sectors = run->latest.mismatches - run->counted };
	if (stray || reads_everything(location, request))
		*list_add(leads) =
			(struct mismatch_range){ .length = scrub_span(&location->array), .sectors = stray };
	else if (!scrub_last_full_pass(scrub) && leads->count)
		finding_add(&location->notices, "scrub-unfinished", NULL,
			    "No scrub has covered the whole array, so there may be more.");
}

static void add_caveats(struct location *location)
{
	if (location->unlisted_harmless_sectors)
		finding_add(&location->notices, "harmless", NULL,
			    "%s more differ in free space or swap, and are left out.",
			    size_text(BYTES(location->unlisted_harmless_sectors)).text);
	if (location->unlisted_sectors)
		finding_add(&location->notices, "truncated", NULL,
			    "%s more accuse the same member as the first, and are left out. So many call for "
			    "rebuilding it.",
			    size_text(BYTES(location->unlisted_sectors)).text);
	else if (location->stopped)
		finding_add(&location->notices, "truncated", NULL,
			    "Reading stopped after %s of mismatches. So many call for replacing the member, "
			    "or for a resync if the array was made without one.",
			    size_text(BYTES(LOCATE_MOST_BLOCKS * GROUP_SECTORS)).text);
	if (location->skipped_sectors)
		finding_add(
			&location->notices, "skipped",
			strbuf("mdkeep scrub bad-blocks %s", array_word(&location->array).text).text,
			"%s could not be compared: a member cannot read it, or has it on its bad-block list.",
			size_text(BYTES(location->skipped_sectors)).text);
}

int locate_search(const struct locate_request *request, struct location *location, struct error *err)
{
	AUTO(search_end)
	struct search search = {
		.request = request, .location = location, .shown_ms = clock_ms(), .culprit = NO_SLOT
	};

	TRY(members_open(&location->array, O_RDONLY, &search.members, err));
	if (location->array.has_lockless_bitmap) {
		AUTO(member_extras_free) struct member_extras extras = gather_array_extras(&location->array);

		search.done = TAKE(extras.unsynced);
	}
	search.write_mark = check_write_mark(&location->array);
	location->latest = location->known;
	list_detach(&location->latest);
	choose_leads(location, request);
	read_findings(&search);
	read_blocks(&search, &location->known);
	if (request->also)
		read_blocks(&search, request->also);
	sift(&search);
	location->truncated = location->stopped || location->unlisted_sectors;
	add_caveats(location);
	return 0;
}

void locate_describe(struct location *location)
{
	location->mismatches = mismatches_of(&location->array, &location->blocks);
}

void locate_owners(struct location *location, bool with_files)
{
	const enum owner_depth depth = with_files ? OWNERS_FILES : OWNERS_DEVICES;
	AUTO(strings_free) string_list problems = { 0 };
	AUTO(extents_free) extent_list doubtful = TAKE(location->doubtful.extents);

	location->doubtful =
		hits_find_older(&location->array, &doubtful, depth, location->array.damage.doubted);
	list_each (mismatch, &location->mismatches) {
		AUTO(extents_free) extent_list pieces = mismatch_pieces(&location->array, mismatch);

		list_each (piece, &pieces)
			owners_find(location->array.node, *piece,
				    (size_t)(mismatch - location->mismatches.items), &location->owners);
	}
	owners_search(&location->owners, depth, &problems);
	list_each (problem, &problems)
		finding_add(&location->notices, "no-file-names", NULL, "%s", *problem);
}

void locate_signs(struct location *location)
{
	const bool is_needed =
		list_any(mismatch, &location->mismatches, mismatch->suspect < 0 && !mismatch->is_harmless);

	list_each (member, &location->array.members) {
		if (!is_needed || !member_carries_data(member))
			continue;

		struct member_signs *signs = list_add(&location->signs);

		signs->member = member;
		signs->has_smart = smart_read(&member->disk, &signs->smart, IGNORED) == 0;
	}
}

void location_unlock(struct location *location)
{
	if (TAKE(location->is_locked))
		close_fd(&location->lock);
}

void location_free(struct location *location)
{
	array_free(&location->array);
	scrub_status_free(&location->status);
	list_clear(&location->known);
	location_unlock(location);
	mismatch_ranges_free(&location->leads);
	list_clear(&location->blocks);
	list_clear(&location->latest);
	list_clear(&location->unreadable);
	hits_free(&location->doubtful);
	list_clear(&location->mismatches);
	findings_free(&location->notices);
	owners_free(&location->owners);
	list_clear(&location->signs);
}
