#include "heal/op.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "md/md.h"
#include "md/members.h"
#include "scrub/op.h"
#include "state/monitor.h"

#include <fcntl.h>

/* A write in flight can make one reading of a group inconsistent. */
#define READ_TRIES 20

struct healing {
	struct location location;
	struct heal_options options;
	struct members members;
	bad_row_list left;
	struct plan plan;
};

static void healing_end(struct healing *healing)
{
	members_close(&healing->members);
	location_free(&healing->location);
	list_clear(&healing->options.distrusted);
	list_clear(&healing->left);
	plan_free(&healing->plan);
}

static int check_array(const struct array *array, bool only_repairs, struct error *err)
{
	const struct blocker blocker = scrub_own_blocker(array);
	uint64_t backlog = 0;
	bool writes_behind = false;

	if (blocker.kind != BLOCKER_NONE)
		return scrub_refuse(array, &blocker, "heal", err);
	md_get_u64(array->node, "bitmap/backlog", &backlog);
	list_each (member, &array->members)
		writes_behind |= backlog && member->write_mostly;
	return only_repairs && array->sync.action == SYNC_IDLE ? 0
							       : heal_check_array(array, writes_behind, err);
}

static int read_options(const struct heal_request *request, const struct array *array,
			struct heal_options *options, struct error *err)
{
	options->partial = request->partial;
	options->repair = request->repair;
	list_each (word, &request->distrusted) {
		const struct member *member;

		TRY(gather_member(array, *word, &member, err));
		if (!member || !member_carries_data(member))
			return error_refuse(err, "no-such-member", "%s holds no data of %s",
					    shell_word(*word).text, printable(array->name).text);
		*list_add(&options->distrusted) = (uint32_t)member->slot;
	}
	return 0;
}

/* Reads a group until it agrees, gets the verdict that it had, or stands still. Gives the verdict. */
static int read_again(struct healing *healing, const struct bad_row *bad)
{
	const uint64_t sectors = bad_row_sectors(&healing->location.array, bad->position);
	uint64_t hash = bad->hash;

	for (int tries = 0;
	     tries < READ_TRIES && members_read(&healing->members, bad->position, sectors) == 0; tries++) {
		const int blame = members_blame(&healing->members, bad->position, sectors);
		const uint64_t before = hash;

		hash = members_hash(&healing->members, bad->position, sectors);
		if (blame == BLAME_NONE || (blame == bad->blame && (blame >= 0 || hash == before)))
			return blame;
	}
	return INT32_MIN;
}

static void plan_blocks(struct healing *healing)
{
	list_each (bad, &healing->location.blocks) {
		const int blame = read_again(healing, bad);

		if (blame == BLAME_NONE)
			continue;
		if (blame == bad->blame && plan_heal_block(&healing->plan, &healing->location.array,
							   &healing->options, bad, healing->members.blocks))
			continue;
		/* A difference that does no harm need not hold up the rest. */
		if (!bad->is_harmless || healing->options.repair || healing->options.distrusted.count)
			*list_add(&healing->left) = *bad;
	}
}

/* The kernel keeps what it has read, wrong or not. */
static void drop_cached(const struct array *array, const bad_row_list *blocks)
{
	mismatch_list mismatches = mismatches_of(array, blocks);
	AUTO(extents_free) extent_list extents = { 0 };

	list_each (mismatch, &mismatches)
		if (!mismatch->is_harmless)
			inspection_add_span(&extents, array, mismatch->position, mismatch->sectors);
	list_clear(&mismatches);
	hits_drop_cached(array, &extents);
}

static void note(struct context *context, const struct array *array, enum scrub_command command)
{
	AUTO(scrub_status_free) struct scrub_status status = { 0 };
	struct error err = { 0 };

	if (scrub_step(context, array, &(array_list){ 0 }, &(struct scrub_request){ .command = command },
		       &status, &err) < 0)
		context_notice(context, code_name(CODE_SCRUB_RECORD), NULL,
			       "The scrub record does not show it: %s.", err.message);
	monitor_wake();
}

static int check_healed(struct context *context, const struct location *before, struct error *err)
{
	AUTO(location_free) struct location after = { 0 };

	TRY(inspect_healed(context, before, &after, err));

	const uint64_t count = divide_up(after.damage.mismatch_sectors, GROUP_SECTORS);

	list_each (notice, &after.notices)
		if (code_is(notice->code, CODE_SCRUB_RECORD))
			context_notice(context, notice->code, NULL, "%s", notice->message);
	if (count)
		context_notice(context, "still-differ",
			       strbuf("mdkeep scrub locate %s", array_word(&after.array).text).text,
			       "%" PRIu64 " block%s still differ%s.", count, plural(count),
			       count == 1 ? "s" : "");
	return count > 0;
}

/* Locating can take hours, so the lock is taken only to write. The executor checks again under it. */
int op_heal(struct context *context, const struct heal_request *request, struct error *err)
{
	AUTO(healing_end) struct healing healing = { 0 };
	AUTO(array_free) struct array before = { 0 };
	const struct array *array = &healing.location.array;

	TRY(gather_array(request->array, &before, err));
	TRY(check_array(&before, true, err));
	TRY(read_options(request, &before, &healing.options, err));
	TRY(op_locate(context, before.device, "heal", &request->locate, &healing.location, err));
	list_each (notice, &healing.location.notices)
		context_notice(context, notice->code, notice->command, "%s", notice->message);
	TRY(members_open(array, O_RDONLY, &healing.members, err));
	plan_blocks(&healing);
	/* The plan's advice names the member that this reading has found. */
	healing.location.array.damage = healing.location.damage;
	TRY(check_array(array, !healing.plan.steps.count, err));
	TRY(plan_heal_finish(&healing.plan, array, &healing.options, &healing.left,
			     healing.location.truncated, err));
	healing.plan.ref.fingerprint = array_fingerprint(&before);
	TRY(context_run(context, &healing.plan, err));
	if (context->dry_run || !healing.plan.steps.count)
		return 0;
	if (healing.plan.steps.items->kind == STEP_LIVE_WRITE)
		drop_cached(array, &healing.location.blocks);
	if (request->repair && healing.left.count) {
		note(context, array, SCRUB_DISTURBED);
		return 0;
	}
	return check_healed(context, &healing.location, err);
}

/* A disk may have another name by now. One of another size, place or serial number is not the same. */
static const struct member *member_saved_as(const struct array *array, const struct disk *saved)
{
	const struct member *found = NULL;

	list_each (member, &array->members) {
		const struct disk *disk = &member->disk;

		if (member_carries_data(member) && disk->sectors == saved->sectors &&
		    disk->start_sector == saved->start_sector &&
		    streq(disk_own_serial(disk), disk_own_serial(saved)) &&
		    (streq(disk->path, saved->path) || (disk_own_serial(disk)[0] && !found)))
			found = member;
	}
	return found;
}

static int unheal_device(const struct array *array, const struct saved_device *saved, struct plan *plan,
			 struct error *err)
{
	const struct member *member = member_saved_as(array, &saved->disk);
	AUTO_FREE uint64_t *hashes = xalloc(saved->blocks.count + 1, sizeof(*hashes));
	uint8_t bytes[UNDO_BLOCK_BYTES];

	if (!member)
		return error_refuse(err, "no-such-member", "%s is no longer a member of %s",
				    disk_label(&saved->disk).text, printable(array->name).text);
	list_each (block, &saved->blocks) {
		const int result = probe_read(&member->disk, block->offset_bytes, bytes, block->length);

		if (result < 0)
			return error_errno(err, result, "cannot read %s", disk_label(&member->disk).text);
		hashes[block - saved->blocks.items] = hash_of(bytes, block->length);
	}
	plan_unheal_member(plan, member, saved, hashes);
	return 0;
}

static bool heals_running_array(const struct undo_record *record, struct array *array)
{
	return undo_is_of_heal(record) && gather_array(uuid_text(&record->array).text, array, IGNORED) == 0;
}

int heal_plan_undo(const struct undo_record *record, struct plan *plan, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };

	if (!heals_running_array(record, &array))
		return 1;
	TRY(check_array(&array, false, err));
	list_each (saved, &record->devices)
		TRY(unheal_device(&array, saved, plan, err));
	return plan_unheal_finish(plan, &array, record, err);
}

static bad_row_list blocks_of_record(const struct array *array, const struct undo_record *record)
{
	bad_row_list blocks = { 0 };
	uint64_t position;
	uint32_t index;

	list_each (saved, &record->devices) {
		const struct member *member = member_saved_as(array, &saved->disk);

		list_each (block, &saved->blocks)
			if (member &&
			    group_find(array,
				       (struct spot){ (uint32_t)member->slot,
						      SECTORS(block->offset_bytes) - member->data_offset },
				       &position, &index))
				*list_add(&blocks) =
					(struct bad_row){ .position = position, .blame = BLAME_UNKNOWN };
	}
	bad_rows_sort(&blocks);
	return blocks;
}

void heal_note_undone(struct context *context, const struct undo_record *record)
{
	AUTO(array_free) struct array array = { 0 };
	struct error err = { 0 };

	if (!heals_running_array(record, &array))
		return;

	AUTO(bad_rows_free) bad_row_list blocks = blocks_of_record(&array, record);

	drop_cached(&array, &blocks);
	note(context, &array, SCRUB_UNHEALED);
	if (scrub_inspect(context, array.device, &(struct locate_request){ .also = &blocks }, &err) < 0)
		context_notice(context, code_name(CODE_SCRUB_RECORD), NULL,
			       "The scrub record does not show it: %s.", err.message);
}
