#include "undo/op.h"

#include "base/hash.h"
#include "block/block.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "heal/op.h"
#include "state/undo_log.h"
#include "undo/plan.h"

static int list_ids(struct context *context, id_list *ids, struct error *err)
{
	const int result = undo_log_ids(ids, err);

	/* Without root the folder cannot be read, and an empty list would be a lie. */
	if (result > 0 && !ids->count)
		return -EIO;
	if (result > 0)
		context_notice(context, "undo-partial", NULL, "Some records are out of reach: %s.",
			       err->message);
	return MIN(result, 0);
}

int op_undo_list(struct context *context, undo_list *records, struct error *err)
{
	AUTO(ids_free) id_list ids = { 0 };

	TRY(list_ids(context, &ids, err));
	list_each (id, &ids) {
		AUTO(undo_record_free) struct undo_record record = { 0 };
		struct error problem = { 0 };

		if (undo_log_read(*id, &record, &problem) < 0) {
			context_notice(context, "undo-damaged", NULL, "Passed over: %s.", problem.message);
			continue;
		}
		list_each (device, &record.devices)
			saved_blocks_free(device);
		*list_add(records) = TAKE(record);
	}
	return 0;
}

/* Reads from the newest back to the one that is meant, which ends up last. */
static int read_back_to(struct context *context, uint32_t id, undo_list *records, struct error *err)
{
	AUTO(ids_free) id_list ids = { 0 };

	TRY(list_ids(context, &ids, err));
	for (size_t i = ids.count; i-- > 0 && ids.items[i] > id;) {
		struct undo_record *record = list_add(records);
		const int result = undo_log_read(ids.items[i], record, err);

		/* Passing over a record that cannot be read would undo something other than the latest. */
		if (!id && (result < 0 || (!record->undone && !record->reverts)))
			return result;
	}
	if (id)
		return undo_log_read(id, list_add(records), err);
	return with_hint(error_fail(err, "no-such-record", "there is nothing to undo"), err,
			 "See the log: mdkeep undo --list");
}

static int gather_saved(const undo_list *records, const struct saved_device *saved, struct undo_device *now,
			struct error *err)
{
	uint8_t bytes[UNDO_BLOCK_BYTES];
	struct disk disk;

	TRY(block_find(&saved->disk, &disk, err));
	TRY(gather_device(disk.path, PROBE_DEEP, &now->device, err));
	now->device.disk = disk;
	list_each (block, &saved->blocks) {
		const int result = probe_read(&disk, block->offset_bytes, bytes, block->length);

		if (result < 0)
			return error_errno(err, result, "cannot read %s", disk_label(&disk).text);
		*list_add(&now->hashes) = hash_of(bytes, block->length);
	}
	now->sample_hash = block_sample(&disk, saved);
	now->writes = block_write_count(&disk);
	list_each (record, records)
		list_each (other, &record->devices)
			if (other != saved && streq(other->writes.epoch, saved->writes.epoch))
				now->later_own_sectors += other->own_sectors;
	return 0;
}

/* An IMSM container has no UUID until it has a volume. */
static bool is_subject(const struct undo_record *record, const struct undo_facts *facts,
		       const struct array *array)
{
	if (!uuid_equal(&array->uuid, &record->array))
		return false;
	return !uuid_is_null(&record->array) ||
	       (array_is_container(array) && facts->devices.count == array->members.count &&
		!list_any(now, &facts->devices, !array_member_on(array, &now->device.disk)));
}

static void find_unstarted(const struct undo_record *record, struct undo_facts *facts)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	(void)gather_arrays(&arrays, IGNORED);

	struct array *found = list_find(array, &arrays,
					array->state == ARRAY_INACTIVE && !array->volumes.count &&
						is_subject(record, facts, array));

	if (!found)
		return;
	list_each (array, &arrays)
		if (array_is_volume_in(array, found->node))
			strings_add(&facts->unstarted_volumes, array->node);
	facts->unstarted = TAKE(*found);
}

static int gather_facts(const undo_list *records, const struct undo_record *record, struct undo_facts *facts,
			struct error *err)
{
	list_each (saved, &record->devices)
		TRY(gather_saved(records, saved, list_add(&facts->devices), err));
	find_unstarted(record, facts);
	list_each (saved, &record->files)
		TRY(undo_read_file(saved->path, &list_add(&facts->files)->text, err));
	return 0;
}

/* Only once it is done, so that an undo that was cut short is the one that a second try resumes. */
static void mark(struct context *context, struct undo_record *record, bool undone)
{
	struct error err = { 0 };

	record->undone = undone;
	if (undo_log_update(record, &err) < 0)
		context_notice(context, "undo-unmarked", NULL, "The log does not show it: %s.", err.message);
}

int op_undo(struct context *context, uint32_t id, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(undo_records_free) undo_list records = { 0 };
	AUTO(undo_record_free) struct undo_record redone = { 0 };
	AUTO(undo_facts_free) struct undo_facts facts = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(read_back_to(context, id, &records, err));

	struct undo_record *record = &records.items[records.count - 1];

	const int is_offline = heal_plan_undo(record, &plan, err);

	TRY(is_offline);
	if (is_offline) {
		TRY(gather_facts(&records, record, &facts, err));
		TRY(plan_undo(record, &facts, &plan, err));
	}
	TRY(context_run(context, &plan, err));
	if (context->dry_run)
		return 0;
	mark(context, record, true);
	if (record->reverts && undo_log_read(record->reverts, &redone, err) == 0)
		mark(context, &redone, false);
	lock_scope_end(&scope);
	heal_note_undone(context, record);
	return 0;
}
