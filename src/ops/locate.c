#include "ops/locate.h"

#include "base/units.h"
#include "ops/gather.h"
#include "ops/scrub.h"
#include "sys/check.h"
#include "sys/clock.h"
#include "sys/members.h"
#include "sys/owners.h"
#include "sys/smart.h"

#include <fcntl.h>

/* A write reaches the members one by one, so a difference counts only if it is still the same a little later.
 */
#define CONFIRM_PAUSE_MS 250
#define CONFIRM_ROUNDS 3
/* If a stretch holds less than was counted, at least this much is read on each side. */
#define LEAST_WIDENING SECTORS(2 * MIB)
#define PROGRESS_EACH_MS 1000

struct search {
	const struct locate_request *request;
	struct location *location;
	struct members members;
	extent_list done;
	uint64_t planned_sectors;
	uint64_t shown_ms;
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

static void judge(struct search *search, uint64_t position)
{
	struct location *location = search->location;
	const uint64_t sectors = odd_block_sectors(&location->array, position);
	const int blame = members_blame(&search->members, position, sectors);

	if (blame == BLAME_NONE)
		return;
	if (location->blocks.count == LOCATE_MOST_BLOCKS)
		location->truncated = true;
	else
		*list_add(&location->blocks) =
			(struct odd_block){ position, blame,
					    members_hash(&search->members, position, sectors) };
}

/* md does not use what a bad-block list holds, so it may differ; and reading it may take the disk minutes. */
static void read_stretch(struct search *search, uint64_t start, uint64_t length)
{
	const struct array *array = &search->location->array;
	const bool is_whole =
		!is_listed_bad(array, start, length) && members_read(&search->members, start, length) == 0;

	for (uint64_t position = start; position < start + length; position += GROUP_SECTORS) {
		const uint64_t sectors = odd_block_sectors(array, position);

		if (is_whole || (!is_listed_bad(array, position, sectors) &&
				 members_read(&search->members, position, sectors) == 0))
			judge(search, position);
		else
			search->location->skipped_sectors += sectors;
	}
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
	for (uint64_t position = start; position < end && !search->location->truncated;) {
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

/* On a mirror the kernel counts a whole request for one differing byte. */
static bool is_explained(const struct search *search, const struct mismatch_range *finding)
{
	const struct location *location = search->location;
	const uint64_t most_a_block = level_has_parity(location->array.shape.level)
					      ? GROUP_SECTORS
					      : 128 * (search->members.size - 1);
	uint64_t blocks = 0;

	list_each (block, &location->blocks)
		blocks += block->position >= finding->start &&
			  block->position < finding->start + finding->length;
	return finding->healed || blocks * most_a_block >= finding->sectors;
}

static void read_findings(struct search *search, mismatch_range_list *findings)
{
	bool falls_short = false;

	list_each (finding, findings)
		search->planned_sectors += finding->length;
	list_each (finding, findings)
		read_range(search, finding->start, finding->start + finding->length);
	list_each (finding, findings) {
		const uint64_t more = MAX(finding->length / 2, LEAST_WIDENING),
			       end = finding->start + finding->length + more;

		/* The kernel's log gives exact places. */
		if (is_explained(search, finding) || finding->length == finding->sectors)
			continue;
		finding->start -= MIN(finding->start, more);
		finding->length = end - finding->start;
		read_range(search, finding->start, end);
		falls_short |= !is_explained(search, finding);
	}
	if (falls_short && !search->location->truncated &&
	    search->location->read_sectors < scrub_span(&search->location->array))
		finding_add(
			&search->location->notices, "fewer-than-counted",
			phrase("mdkeep scrub locate %s --full", array_word(&search->location->array).text)
				.text,
			"There are fewer mismatches than the scrub counted. Writing to a block can end one.");
}

/* Where to look. With no mismatch known, that is everywhere: one may have come since the last check. */
static mismatch_range_list leads(const struct scrub_status *status, bool full, finding_list *notices)
{
	const struct scrub *scrub = &status->scrub;
	const struct array *array = &status->array;
	const struct check_run *run = &scrub->pass.run;
	const uint64_t stray = scrub_stray_sectors(scrub, &status->look);
	mismatch_range_list findings = scrub_known_findings(scrub);

	if (run->latest.mismatches > run->counted && run->latest.position > scrub->pass.position)
		*list_add(&findings) =
			(struct mismatch_range){ scrub->pass.position,
						 run->latest.position - scrub->pass.position,
						 run->latest.mismatches - run->counted, false };
	if (full || stray || (!scrub_open_sectors(scrub) && run->latest.mismatches <= run->counted)) {
		AUTO(extents_free)
		extent_list logged = stray && !full ? check_logged(array->node) : (extent_list){ 0 };
		AUTO(mismatch_ranges_free) mismatch_range_list whole = { 0 };

		*list_add(&whole) = (struct mismatch_range){ 0, scrub_span(array), stray, false };
		if (logged.count)
			mismatch_ranges_narrow(&whole, &logged);
		list_each (finding, &whole)
			*list_add(&findings) = *finding;
	} else if (!scrub_last_full_pass(scrub)) {
		finding_add(notices, "scrub-unfinished", NULL,
			    "No scrub has covered the whole array, so there may be more.");
	}
	return findings;
}

static void confirm(struct search *search)
{
	struct location *location = search->location;
	odd_block_list doubtful = TAKE(location->blocks);

	for (int round = 0; round < CONFIRM_ROUNDS && doubtful.count; round++) {
		size_t left = 0;

		sleep_ms(CONFIRM_PAUSE_MS);
		list_each (block, &doubtful) {
			const uint64_t sectors = odd_block_sectors(&location->array, block->position);
			struct odd_block now = { .position = block->position, .blame = BLAME_NONE };

			if (members_read(&search->members, now.position, sectors) == 0)
				now.blame = members_blame(&search->members, now.position, sectors);
			if (now.blame == BLAME_NONE)
				continue;
			now.hash = members_hash(&search->members, now.position, sectors);
			/* Writes to its neighbours in the stripe can go on for ever; a verdict that outlasts
			 * them stands. */
			if (now.hash == block->hash ||
			    (round == CONFIRM_ROUNDS - 1 && now.blame >= 0 && now.blame == block->blame))
				*list_add(&location->blocks) = now;
			else
				doubtful.items[left++] = now;
		}
		doubtful.count = left;
	}
	list_clear(&doubtful);
}

static int compare_blocks(const void *left, const void *right)
{
	return COMPARE(((const struct odd_block *)left)->position,
		       ((const struct odd_block *)right)->position);
}

static void add_caveats(struct location *location)
{
	if (location->truncated)
		finding_add(&location->notices, "truncated", NULL,
			    "Reading stopped after %s of mismatches. So many call for replacing the member, "
			    "or for a resync if the array was made without one.",
			    size_text(BYTES(LOCATE_MOST_BLOCKS * GROUP_SECTORS)).text);
	if (location->skipped_sectors)
		finding_add(
			&location->notices, "skipped",
			phrase("mdkeep scrub bad-blocks %s", array_word(&location->array).text).text,
			"%s could not be compared: a member cannot read it, or has it on its bad-block list.",
			size_text(BYTES(location->skipped_sectors)).text);
}

int op_locate(const char *word, const char *verb, const struct locate_request *request,
	      struct location *location, struct error *err)
{
	AUTO(search_end)
	struct search search = { .request = request, .location = location, .shown_ms = clock_ms() };
	AUTO(scrub_status_free) struct scrub_status status = { 0 };
	const struct array *array = &location->array;

	TRY(gather_array(word, &location->array, err));

	/* Reading needs no writable array, and does not mind a freeze. */
	struct array as_if = *array;

	as_if.state = as_if.state == ARRAY_READ_ONLY ? ARRAY_CLEAN : as_if.state;
	as_if.frozen = false;

	const struct hindrance hindrance = scrub_own_hindrance(&as_if);

	if (hindrance.obstacle != OBSTACLE_NONE)
		return scrub_refuse(array, &hindrance, verb, err);
	TRY(members_open(array, O_RDONLY, &search.members, err));
	if (!request->full && scrub_peek(array, &(array_list){ 0 }, &status, err) < 0) {
		error_set_hint(err, "To read the whole array instead, add --full.");
		return -EIO;
	}
	if (request->full)
		status.array = array_copy(array);

	const uint64_t mark = check_write_mark(array);
	AUTO(mismatch_ranges_free)
	mismatch_range_list findings = leads(&status, request->full, &location->notices);

	read_findings(&search, &findings);
	if (!mark || mark != check_write_mark(array))
		confirm(&search);
	list_sort(&location->blocks, compare_blocks);
	location->mismatches = mismatches_of(array, &location->blocks);
	add_caveats(location);
	return 0;
}

void locate_owners(struct location *location, bool with_files)
{
	AUTO(strings_free) string_list problems = { 0 };

	list_each (mismatch, &location->mismatches) {
		AUTO(extents_free) extent_list pieces = mismatch_pieces(&location->array, mismatch);

		list_each (piece, &pieces)
			owners_find(location->array.node, *piece,
				    (size_t)(mismatch - location->mismatches.items), &location->owners);
	}
	if (with_files)
		owners_search(&location->owners, &problems);
	list_each (problem, &problems)
		finding_add(&location->notices, "no-file-names", NULL, "%s", *problem);
}

void locate_evidence(struct location *location)
{
	bool is_needed = false;
	struct error ignored;

	list_each (mismatch, &location->mismatches)
		is_needed |= mismatch->suspect < 0;
	list_each (member, &location->array.members) {
		if (!is_needed || !member_carries_data(member))
			continue;

		struct evidence *evidence = list_add(&location->evidence);

		evidence->member = member;
		evidence->has_smart = smart_read(&member->disk, &evidence->smart, &ignored) == 0;
	}
}

void location_free(struct location *location)
{
	array_free(&location->array);
	list_clear(&location->blocks);
	list_clear(&location->mismatches);
	findings_free(&location->notices);
	owners_free(&location->owners);
	list_clear(&location->evidence);
}
