#include "heal/op.h"

#include "base/units.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "engine/hooks.h"
#include "heal/plan.h"
#include "heal/state.h"
#include "plan/cluster_check.h"
#include "scrub/model_inspection.h"
#include "scrub/op.h"
#include "scrub/state.h"
#include "state/monitor.h"

#include <unistd.h>

static int take_lock(struct context *context, struct location *location, struct error *err)
{
	if (location->is_locked || context->dry_run)
		return 0;
	location->lock = scrub_lock_inspection(&location->array.uuid, err);
	location->is_locked = location->lock >= 0;
	return MIN(location->lock, 0);
}

static int command(struct context *context, const struct array *array, const struct scrub_request *request,
		   struct error *err)
{
	AUTO(scrub_status_free) struct scrub_status status = { 0 };

	TRY(scrub_step(context, array, &(array_list){ 0 }, request, &status, err));
	monitor_wake();
	return 0;
}

/* Holds each block that differed last time against what it is now. kept gets those that were not read. */
static void follow_known(struct location *location, bool trusts_changes, bad_row_list *kept,
			 extent_list *doubtful)
{
	const struct array *array = &location->array;
	const struct inspection *last = &location->status.scrub.inspection;
	const size_t doubts = doubtful->count;

	for (size_t i = 0; i < location->known.count; i++) {
		const struct bad_row *before = &location->known.items[i];
		const ptrdiff_t index = bad_rows_find(&location->blocks, before->position);
		struct bad_row *now = index < 0 ? &location->latest.items[i] : &location->blocks.items[index];

		if (index < 0 && now->blame != BLAME_NONE)
			*list_add(kept) = *before;
		else if ((index >= 0 || !trusts_changes) &&
			 bad_row_follow(array, before, now, last->disturbed))
			inspection_add_span(doubtful, array, before->position,
					    bad_row_sectors(array, before->position));
	}
	/* The blocks on record were only the first of many, or are lost. */
	if (location->knows_blocks ? last->damage.is_widespread && doubtful->count > doubts
				   : !location->blocks.count)
		list_each (extent, &last->exposed)
			*list_add(doubtful) = *extent;
}

static void sum_up(const struct location *location, const bad_row_list *harmful, struct inspection *found)
{
	const struct array *array = &location->array;
	mismatch_list mismatches = mismatches_of(array, harmful);
	struct damage *damage = &found->damage;

	damage->mismatch_sectors = location->unlisted_sectors;
	damage->is_healable = mismatches.count > 0;
	damage->has_suspect = damage->is_healable && !location->stopped;
	list_each (mismatch, &mismatches) {
		AUTO(extents_free) extent_list pieces = mismatch_pieces(array, mismatch);

		damage->mismatch_sectors += mismatch->sectors;
		damage->is_healable &= mismatch->suspect >= 0;
		damage->has_suspect &=
			mismatch->suspect >= 0 && mismatch->suspect == mismatches.items->suspect;
		list_each (piece, &pieces)
			*list_add(&found->exposed) = *piece;
	}
	damage->suspect_slot = damage->has_suspect ? mismatches.items->suspect : 0;
	damage->is_widespread = location->truncated;
	damage->is_located = true;
	if (location->truncated)
		*list_add(&found->exposed) = (struct extent){ 0, array->sectors };
	list_clear(&mismatches);
}

/* Doubt about free space is no doubt, so deleting a file or making it anew ends that about it. */
static void drop_unused(const struct array *array, extent_list *doubtful, int64_t doubted)
{
	AUTO(hits_free) struct hits hits = hits_find_older(array, doubtful, OWNERS_USE, doubted);

	extents_free(doubtful);
	for (size_t i = 0; i < hits.extents.count; i++)
		if (!owners_are_unused(&hits.owners, i))
			*list_add(doubtful) = hits.extents.items[i];
}

/* One that still fails is recorded anew, as its disk may have another device number by now. */
static void retry_unreadable(const struct location *location, struct inspection_update *update)
{
	update->found.unreadable = location->unreadable;
	list_detach(&update->found.unreadable);
	list_each (unreadable, &location->status.scrub.inspection.unreadable) {
		const struct member *member = unreadable_member(&location->array, unreadable);
		const size_t length = (size_t)BYTES(MIN(unreadable->sectors, SECTORS(16 * MIB)));
		AUTO_FREE uint8_t *bytes = xalloc(length + 1, 1);

		*list_add(&update->retried) = *unreadable;
		if (member && probe_read(&member->disk, BYTES(unreadable->sector), bytes, length) < 0)
			unreadables_add(&update->found.unreadable, member,
					(struct extent){ unreadable->sector, unreadable->sectors });
	}
}

/* Gives the blocks to keep. */
static bad_row_list conclude(struct location *location, const struct locate_request *request,
			     struct inspection_update *update)
{
	const struct array *array = &location->array;
	const struct inspection *before = &location->status.scrub.inspection;
	struct inspection *found = &update->found;
	bad_row_list harmful = { 0 };

	update->stamp = location->status.snapshot.stamp;
	update->geometry = scrub_geometry(array);
	update->is_complete = request->scope != LOCATE_NEWS;
	update->read = location->leads;
	list_detach(&update->read);
	found->doubtful = before->doubtful;
	list_detach(&found->doubtful);
	follow_known(location, request->scope == LOCATE_HEALED, &harmful, &found->doubtful);
	/*
	 * Parity that was found wrong, never located, and is right after a rebuild, says nothing of the data.
	 */
	if (before->disturbed && level_has_parity(array->shape.level))
		inspection_add_unlocated(&found->doubtful, array, &location->leads);
	locate_describe(location);
	found->damage.harmless_sectors = location->unlisted_harmless_sectors;
	list_each (block, &location->blocks) {
		if (block->is_harmless)
			found->damage.harmless_sectors += bad_row_sectors(array, block->position);
		else
			*list_add(&harmful) = *block;
	}
	bad_rows_sort(&harmful);
	sum_up(location, &harmful, found);
	found->blocks_hash = bad_rows_hash(&harmful);
	found->doubted = found->doubtful.count > before->doubtful.count ? 0 : before->doubted;
	drop_unused(array, &found->doubtful, found->doubted);
	retry_unreadable(location, update);
	return harmful;
}

static int record(struct context *context, struct location *location, const struct locate_request *request,
		  struct error *err)
{
	AUTO(inspection_update_free) struct inspection_update update = { 0 };
	AUTO(bad_rows_free) bad_row_list harmful = conclude(location, request, &update);
	const struct array *array = &location->array;
	const struct inspection *before = &location->status.scrub.inspection;

	location->damage = update.found.damage;
	location->array.damage.doubted = update.found.doubted;
	location->doubtful.extents = update.found.doubtful;
	list_detach(&location->doubtful.extents);
	if (context->dry_run)
		return 0;
	TRY(command(context, array, &(struct scrub_request){ .command = SCRUB_INSPECTED, .update = &update },
		    err));
	/* A rebuild of the wrong member, or a heal that was cut short, leaves the wrong bytes in memory. */
	if ((before->disturbed || request->scope == LOCATE_USUAL) && before->damage.mismatch_sectors &&
	    !location->damage.mismatch_sectors && !update.found.doubtful.count)
		hits_drop_cached(array, &before->exposed);
	if (update.found.blocks_hash == before->blocks_hash && location->knows_blocks)
		return 0;
	return bad_rows_save(&array->uuid, &harmful, err);
}

static int read_record(const struct locate_request *request, struct location *location, struct error *err)
{
	const struct array *array = &location->array;
	const struct inspection *inspection = &location->status.scrub.inspection;

	if (scrub_peek(array, &(array_list){ 0 }, &location->status, err) < 0 &&
	    request->scope != LOCATE_ALL) {
		error_set_hint(err, "To read the whole array instead, add --full.");
		return -EIO;
	}
	location->knows_blocks = !inspection->damage.mismatch_sectors ||
				 bad_rows_load(&array->uuid, inspection->blocks_hash, &location->known);
	while (location->known.count &&
	       location->known.items[location->known.count - 1].position >= scrub_span(array))
		location->known.count--;
	return 0;
}

/* Reading needs no writable array, and does not mind a freeze. */
static struct blocker blocker_of(const struct array *array)
{
	struct array as_if = *array;

	as_if.state = as_if.state == ARRAY_READ_ONLY ? ARRAY_CLEAN : as_if.state;
	as_if.frozen = false;
	return scrub_own_blocker(&as_if);
}

static int inspect(struct context *context, const struct locate_request *request, struct location *location,
		   struct error *err)
{
	const int result = locate_search(request, location, err);

	/* Callers try again after "busy", which would not help a member that cannot be opened. */
	if (result < 0 && request->scope == LOCATE_NEWS) {
		err->kind = ERROR_FAILED;
		return -EIO;
	}
	TRY(result);
	if (record(context, location, request, err) < 0) {
		if (request->scope == LOCATE_NEWS)
			return -EIO;
		finding_add(&location->notices, code_name(CODE_SCRUB_RECORD), NULL,
			    "The scrub record does not show this: %s.", err->message);
	}
	return 0;
}

int op_locate(struct context *context, const char *word, const char *verb,
	      const struct locate_request *request, struct location *location, struct error *err)
{
	const struct array *array = &location->array;

	TRY(gather_array(word, &location->array, err));
	TRY(refuse_if_clustered(array, verb, err));

	const struct blocker blocker = blocker_of(array);

	if (blocker.kind == BLOCKER_NONE) {
		TRY(take_lock(context, location, err));
		TRY(read_record(request, location, err));
		return inspect(context, request, location, err);
	}
	if (!request->may_skip || !array->damage.doubtful_sectors)
		return scrub_refuse(array, &blocker, verb, err);
	location->doubtful.extents = scrub_doubtful(array);
	finding_add(&location->notices, "not-compared", NULL, "The members were not compared: %s.",
		    blocker.why.text);
	return 0;
}

int inspect_healed(struct context *context, const struct location *first, struct location *location,
		   struct error *err)
{
	const struct locate_request request = { .scope = LOCATE_HEALED, .also = &first->blocks };

	location->array = array_copy(&first->array);
	TRY(read_record(&request, location, err));
	return inspect(context, &request, location, err);
}

static bool is_due(const struct array *array)
{
	AUTO(scrub_status_free) struct scrub_status status = { 0 };

	/* What another node is writing would pass for a mismatch. */
	return array->sharing.kind != SHARING_CLUSTERED &&
	       scrub_peek(array, &(array_list){ 0 }, &status, IGNORED) == 0 &&
	       scrub_wants_inspection(&status);
}

int scrub_inspect(struct context *context, const char *word, const struct locate_request *request,
		  struct error *err)
{
	AUTO(location_free) struct location location = { 0 };
	struct locate_request news = *request;

	news.scope = LOCATE_NEWS;
	TRY(gather_array(word, &location.array, err));
	if (!is_due(&location.array))
		return 0;
	TRY(take_lock(context, &location, err));
	/* Whoever held the lock may have done it. */
	if (!is_due(&location.array))
		return 0;
	TRY(read_record(&news, &location, err));
	TRY(inspect(context, &news, &location, err));
	return 1;
}

static void locate_findings(struct context *context, const struct array *array,
			    void (*progress)(void *argument, uint64_t done_sectors, uint64_t total_sectors),
			    void *argument)
{
	const struct locate_request request = { .progress = progress, .argument = argument };
	struct error err = { 0 };
	int result;

	/* The monitor may be at it, for as long as the scrub took. */
	do
		result = scrub_inspect(context, uuid_text(&array->uuid).text, &request, &err);
	while (result == -EBUSY);
	if (result < 0)
		context_notice(context, "not-located",
			       strbuf("mdkeep scrub locate %s", array_word(array).text).text,
			       "The mismatches were not located: %s.", err.message);
}

ARRAY_HOOKS(.after_scrub = locate_findings);

void scrub_note_failed_reads(struct context *context, struct array *array)
{
	const bool has_read_errors =
		list_any(member, &array->members, member->read_errors || member->checksum_errors.is_recent);

	if (has_read_errors && !context->dry_run && geteuid() == 0 &&
	    command(context, array, &(struct scrub_request){ .command = SCRUB_NOTE, .reads_log = true },
		    IGNORED) == 0)
		scrub_recall(array, true);
}

void scrub_settle(struct context *context, struct array *array)
{
	bool has_damage = array->damage.mismatch_sectors;
	struct error err = { 0 };

	if (context->dry_run || geteuid() != 0)
		return;
	scrub_note_failed_reads(context, array);
	list_each (member, &array->members)
		has_damage |= member->uncorrected_reads > 0;
	if (!has_damage)
		return;
	if (scrub_inspect(context, array->device, &(struct locate_request){ 0 }, &err) < 0)
		context_notice(context, "not-located",
			       strbuf("mdkeep scrub locate %s", array_word(array).text).text,
			       "The known mismatches could not be read again: %s.", err.message);
	scrub_recall(array, true);
}

static int forget_doubts(UNUSED struct context *context, UNUSED const struct step *step, void *array,
			 struct error *err)
{
	TRY(scrub_forget_doubts(array, err));
	monitor_wake();
	return 0;
}

int op_accept(struct context *context, const char *word, struct error *err)
{
	AUTO(location_free) struct location location = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	struct array *array = &location.array;

	TRY(gather_array(word, array, err));
	scrub_settle(context, array);
	if (!array->damage.doubtful_sectors && array->damage.mismatch_sectors)
		return with_hint(error_refuse(err, "still-differ",
					      "the members of %s still differ, so the data may yet be healed",
					      printable(array->name).text),
				 err, "See where, and what can be done: mdkeep scrub locate %s",
				 array_word(array).text);
	if (array->damage.doubtful_sectors)
		TRY(take_lock(context, &location, err));

	AUTO(extents_free) extent_list doubtful = scrub_doubtful(array);
	AUTO(strings_free) string_list owners = { 0 };

	location.doubtful = hits_find_older(array, &doubtful, OWNERS_FILES, array->damage.doubted);
	list_each (owner, &location.doubtful.owners)
		owner_describe(owner, &owners);
	plan_accept(array, extents_sectors(&doubtful), &owners, &plan);
	list_each (notice, &location.doubtful.notices)
		finding_add_copy(&plan.notes, notice);
	return context_run_with(context, &plan, forget_doubts, array, err);
}
