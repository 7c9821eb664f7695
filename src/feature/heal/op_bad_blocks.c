#include "heal/op.h"

#include "assemble/op_common.h"
#include "block/integrity.h"
#include "engine/gather.h"
#include "engine/owner.h"
#include "heal/plan_bad_blocks.h"
#include "md/members.h"
#include "model/bad_blocks.h"
#include "model/checksums.h"
#include "model/member_set.h"
#include "model/volumes.h"

#include <fcntl.h>

struct stopped {
	device_list devices;
	struct member_set member_set;
	struct array array;
	struct members members;
};

static void stopped_free(struct stopped *stopped)
{
	members_close(&stopped->members);
	array_free(&stopped->array);
	member_set_free(&stopped->member_set);
	devices_free(&stopped->devices);
}

static bool is_meant(const struct found_array *found_array, const char *word)
{
	const char *name = after_prefix(word, "/dev/md/") ?: word;
	struct uuid uuid;

	if (uuid_parse(word, &uuid))
		return uuid_equal(&uuid, &found_array->super->uuid);
	return streq(name, found_array->super->name) ||
	       streq(name, array_short_name(found_array->super->name)) ||
	       (found_array->line && found_array->line->path &&
		conf_names_equal(found_array->line->path, word));
}

static int find_stopped(struct context *context, const char *word, struct stopped *stopped, struct error *err)
{
	TRY(gather_scan(context, &stopped->devices, err));

	AUTO(found_arrays_free)
	found_array_list found_arrays =
		found_arrays_scan(context, &stopped->devices, &(struct assemble_request){ 0 });
	const struct found_array *found = NULL;

	list_each (found_array, &found_arrays) {
		if (!*word || !is_meant(found_array, word))
			continue;
		if (found)
			return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS),
						      "more than one stopped array is called %s",
						      shell_word(word).text),
					 err, "Name it by its UUID, which this shows: mdkeep examine --all");
		found = found_array;
	}
	if (!found)
		return with_hint(error_fail(err, code_name(CODE_NO_SUCH_ARRAY), "no array is called %s",
					    shell_word(word).text),
				 err, "To see those that are stopped: mdkeep examine --all");
	stopped->member_set = member_set_scan(&stopped->devices, &found->super->uuid);
	stopped->array = array_from_member_set(&stopped->member_set, word);
	for (size_t i = 0; i < stopped->array.members.count; i++) {
		struct member *member = &stopped->array.members.items[i];
		AUTO(member_extras_free)
		struct member_extras extras = gather_extras(
			&member->disk, member_set_slot_holder(&stopped->member_set, member->slot)->super);

		member->bad_blocks = TAKE(extras.bad_blocks);
		list_each (problem, &extras.problems)
			context_notice(context, "damaged-log", NULL, "%s: %s.",
				       disk_label(&member->disk).text, *problem);
	}
	return 0;
}

/* Under parity, md rewrites a marked block when it is read. A search of a filesystem could do that. */
static bool would_be_rewritten(const struct array *array)
{
	AUTO(bad_ranges_free) bad_range_list ranges = bad_ranges_of(array);

	if (list_any(range, &ranges, range->use == SPOT_DATA && range->has_good_copy))
		return level_has_parity(array->shape.level);
	return false;
}

int op_bad_blocks(struct context *context, const char *word, struct array *array, struct hits *lost,
		  struct error *err)
{
	AUTO(stopped_free) struct stopped stopped = { 0 };
	const int result = gather_array(word, array, err);

	if (result == -ENOENT) {
		TRY(find_stopped(context, word, &stopped, err));
		*array = TAKE(stopped.array);
		lost->extents = bad_blocks_lost(array);
		return 0;
	}
	TRY(result);
	if (array_is_container(array))
		return refuse_container(array, err);
	scrub_note_failed_reads(context, array);

	AUTO(array_free) struct array listed = array_with_unreadable_listed(array);
	AUTO(extents_free) extent_list extents = bad_blocks_lost(&listed);

	*lost = hits_find(array, &extents, would_be_rewritten(array) ? OWNERS_MOUNTED_FILES : OWNERS_FILES);
	return 0;
}

static int refuse_running(const struct array *array, bool accept_loss, struct error *err)
{
	AUTO_FREE char *command = clearing_command(array, accept_loss);

	if (array->metadata == METADATA_EXTERNAL)
		return with_hint(error_refuse(err, "unsupported",
					      "the bad-block lists of firmware RAID cannot be cleared"),
				 err, "Replace the disk instead. See which: mdkeep status %s",
				 array_word(array).text);
	return with_hint(error_refuse(err, code_name(CODE_IN_USE),
				      "%s is running, and the kernel has no way to drop an entry",
				      printable(array->name).text),
			 err, "Unmount it, and then: %s", command);
}

int op_clear_bad_blocks(struct context *context, const char *word, bool accept_loss, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array running = { 0 };
	AUTO(stopped_free) struct stopped stopped = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(clearing_free)
	struct clearing clearing = { .member_set = &stopped.member_set,
				     .array = &stopped.array,
				     .accept_loss = accept_loss };

	TRY(lock_scope_begin(context, &scope, err));
	if (gather_array(word, &running, err) == 0)
		return refuse_running(&running, accept_loss, err);
	TRY(find_stopped(context, word, &stopped, err));
	if (gather_array(uuid_text(&stopped.array.uuid).text, &running, err) == 0)
		return refuse_running(&running, accept_loss, err);
	TRY(clearing_begin(&clearing, err));
	if (context->dry_run && array_checksums(&stopped.array))
		return with_hint(
			error_refuse(err, code_name(CODE_NEEDS_WRITING),
				     "the members have checksums, which cannot be opened without a write"),
			err, "Leave --dry-run out. To see the lists, leave --clear out too.");
	TRY(owner_take_devices(context, &stopped.array.uuid, &stopped.devices, err));
	list_each (member, &stopped.array.members)
		TRY(integrity_open(&member->disk, NULL, err));
	TRY(members_open_present(&stopped.array, O_RDONLY, &stopped.members, err));

	AUTO_FREE bool *unreadable = xalloc(stopped.members.size, sizeof(*unreadable));

	list_each (position, &clearing.positions) {
		for (uint32_t index = 0; index < stopped.members.size; index++)
			unreadable[index] =
				array_slot_holder(&stopped.array,
						  (int)group_spot(&stopped.array, *position, index).slot) &&
				members_read_one(&stopped.members, *position,
						 bad_row_sectors(&stopped.array, *position), index) < 0;
		clearing_add(&clearing, *position, stopped.members.blocks, unreadable, &plan);
	}
	TRY(clearing_finish(&clearing, &plan, err));
	TRY(context_run(context, &plan, err));
	return clearing.unreadable + clearing.lost > 0;
}
