#include "ops/heal.h"

#include "base/hash.h"
#include "base/units.h"
#include "ops/gather.h"
#include "ops/scrub.h"
#include "state/monitor.h"
#include "sys/md.h"
#include "sys/members.h"
#include "sys/probe.h"

#include <fcntl.h>

/* A write in flight can spoil one reading of a group. */
#define READ_TRIES 20

struct healing {
	struct location location;
	struct heal_options options;
	struct members members;
	odd_block_list left;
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
	const struct hindrance hindrance = scrub_own_hindrance(array);
	uint64_t backlog = 0;
	bool writes_behind = false;

	if (hindrance.obstacle != OBSTACLE_NONE)
		return scrub_refuse(array, &hindrance, "heal", err);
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
static int read_again(struct healing *healing, const struct odd_block *odd)
{
	const uint64_t sectors = odd_block_sectors(&healing->location.array, odd->position);
	uint64_t hash = odd->hash;

	for (int tries = 0;
	     tries < READ_TRIES && members_read(&healing->members, odd->position, sectors) == 0; tries++) {
		const int blame = members_blame(&healing->members, odd->position, sectors);
		const uint64_t before = hash;

		hash = members_hash(&healing->members, odd->position, sectors);
		if (blame == BLAME_NONE || (blame == odd->blame && (blame >= 0 || hash == before)))
			return blame;
	}
	return INT32_MIN;
}

static void plan_blocks(struct healing *healing)
{
	list_each (odd, &healing->location.blocks) {
		const int blame = read_again(healing, odd);

		if (blame == BLAME_NONE)
			continue;
		if (blame != odd->blame || !plan_heal_block(&healing->plan, &healing->location.array,
							    &healing->options, odd, healing->members.blocks))
			*list_add(&healing->left) = *odd;
	}
}

static size_t count_still_odd(struct healing *healing)
{
	size_t count = 0;

	list_each (odd, &healing->location.blocks)
		count += read_again(healing, odd) != BLAME_NONE;
	return count;
}

static void note(struct context *context, const struct array *array, enum scrub_order order)
{
	AUTO(scrub_status_free) struct scrub_status status = { 0 };
	struct error err = { 0 };

	if (scrub_step(context, array, &(array_list){ 0 }, &(struct scrub_request){ .order = order }, &status,
		       &err) < 0)
		context_notice(context, "scrub-record", NULL, "The scrub record does not show it: %s.",
			       err.message);
	monitor_poke();
}

/* Locating can take hours, so the turn is taken only to write. The executor checks again under it. */
int op_heal(struct context *context, const struct heal_request *request, struct error *err)
{
	AUTO(healing_end) struct healing healing = { 0 };
	AUTO(array_free) struct array before = { 0 };
	const struct array *array = &healing.location.array;

	TRY(gather_array(request->array, &before, err));
	TRY(check_array(&before, request->repair, err));
	TRY(read_options(request, &before, &healing.options, err));
	TRY(op_locate(before.device, "heal", &request->locate, &healing.location, err));
	list_each (notice, &healing.location.notices)
		context_notice(context, notice->code, notice->command, "%s", notice->message);
	TRY(members_open(array, O_RDONLY, &healing.members, err));
	plan_blocks(&healing);
	TRY(check_array(array, !healing.plan.steps.count, err));
	TRY(plan_heal_finish(&healing.plan, array, &healing.options, &healing.left,
			     healing.location.truncated, err));
	healing.plan.subject.fingerprint = array_fingerprint(&before);
	TRY(context_run(context, &healing.plan, err));
	if (context->dry_run || (request->repair && healing.left.count))
		return 0;

	const size_t still_odd = count_still_odd(&healing);

	if (still_odd)
		context_notice(context, "still-differ",
			       phrase("mdkeep scrub locate %s", array_word(array).text).text,
			       "%zu block%s still differ%s.", still_odd, plural(still_odd),
			       still_odd == 1 ? "s" : "");
	if (still_odd || healing.location.truncated)
		return 1;
	note(context, array, SCRUB_HEALED);
	return 0;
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
	struct error ignored;

	return undo_is_of_heal(record) && gather_array(uuid_text(&record->array).text, array, &ignored) == 0;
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

void heal_note_undone(struct context *context, const struct undo_record *record)
{
	AUTO(array_free) struct array array = { 0 };

	if (!record->reverts && heals_running_array(record, &array))
		note(context, &array, SCRUB_UNHEALED);
}
