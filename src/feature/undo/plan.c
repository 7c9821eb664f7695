#include "undo/plan.h"

#include "base/hash.h"
#include "base/units.h"
#include "model/container_set.h"
#include "plan/partitions.h"

static bool is_restored(const struct saved_device *saved, const struct undo_device *now, size_t block)
{
	return now->hashes.items[block] ==
	       hash_of(saved->blocks.items[block].old_bytes, saved->blocks.items[block].length);
}

static bool is_all_restored(const struct saved_device *saved, const struct undo_device *now)
{
	for (size_t i = 0; i < saved->blocks.count; i++)
		if (!is_restored(saved, now, i))
			return false;
	return true;
}

static bool counts_compare(const struct saved_device *saved, const struct undo_device *now)
{
	return saved->writes.epoch[0] && streq(saved->writes.epoch, now->writes.epoch);
}

/* How we know that the disk has changed since; NULL if nothing says so. */
static const char *sign_of_change(const struct saved_device *saved, const struct undo_device *now)
{
	for (size_t i = 0; i < saved->blocks.count; i++)
		if (now->hashes.items[i] != saved->blocks.items[i].new_hash && !is_restored(saved, now, i))
			return saved->attached ? "md has run on it since, and may have synced or written data"
					       : "its metadata has been overwritten since";
	if (saved->shared)
		return NULL;
	if (now->sample_hash != saved->sample_hash)
		return "its data has changed since";
	if (counts_compare(saved, now) &&
	    now->writes.sectors > saved->writes.sectors + saved->own_sectors + now->later_own_sectors)
		return "it has been written to since";
	return NULL;
}

static int check_device(const struct undo_record *record, const struct saved_device *saved,
			const struct undo_device *now, const struct array *unstarted, struct error *err)
{
	const char *sign = sign_of_change(saved, now);

	TRY(contents_check_writable(&now->device, array_member_on(unstarted, &now->device.disk), err));
	if (sign)
		return with_hint(error_refuse(err, "data-changed",
					      "record %" PRIu32 " cannot be put back on %s: %s, so the old "
					      "metadata would describe data that may be gone",
					      record->id, disk_label(&now->device.disk).text, sign),
				 err, "Try it without writing to the disks: mdkeep rescue");
	return 0;
}

static void restore_device(const struct saved_device *saved, const struct undo_device *now, struct plan *plan)
{
	const struct strbuf label = disk_label(&now->device.disk);
	const size_t first = plan->steps.count;

	/* Backwards, so that each state on the way is one that the operation itself passed through. */
	for (size_t i = saved->blocks.count; i-- > 0;) {
		const struct saved_block *block = &saved->blocks.items[i];

		if (!is_restored(saved, now, i))
			plan_write(plan, &now->device, block->offset_bytes, block->old_bytes, block->length);
	}
	step_describe(&plan->steps.items[first], "Put back %zu block%s on %s", plan->steps.count - first,
		      plural(plan->steps.count - first), label.text);
	if (!counts_compare(saved, now)) {
		finding_add(
			&plan->warnings, "unproven", NULL,
			"Samples of %s are as they were, but the kernel has no count of its writes since. If "
			"anything has written to it, say no.",
			label.text);
		plan_raise_risk(plan, RISK_DATA);
	}
	if (saved->attached) {
		finding_add(&plan->warnings, "member", NULL, "%s loses the md metadata that it was given.",
			    label.text);
		plan_raise_risk(plan, RISK_DATA);
	}
}

static int restore_file(const struct saved_file *saved, const char *text, struct plan *plan,
			struct error *err)
{
	const struct strbuf path = printable(saved->path);

	if (text && saved->old_text ? streq(text, saved->old_text) : text == saved->old_text)
		return 0;
	if ((text ? hash_string(text) : 0) != saved->new_hash)
		return with_hint(error_refuse(err, "data-changed", "%s has been edited since", path.text),
				 err, "Edit it by hand, so that those changes are not lost.");
	step_describe(plan_file(plan, saved->path, saved->old_text),
		      saved->old_text ? "Put back the old %s" : "Remove %s", path.text);
	return 0;
}

static void stop_unstarted(const struct undo_facts *facts, struct plan *plan)
{
	list_each (node, &facts->unstarted_volumes)
		step_describe(plan_stop_node(plan, *node), "Stop the inactive /dev/%s", *node);
	step_describe(plan_stop_node(plan, facts->unstarted.node), "Stop the inactive %s",
		      facts->unstarted.device);
}

int plan_undo(const struct undo_record *record, const struct undo_facts *facts, struct plan *plan,
	      struct error *err)
{
	if (streq(record->operation, OPERATION_PARTITION))
		return with_hint(error_refuse(err, "data-changed",
					      "record %" PRIu32
					      " gave an array more space, which may hold data by now",
					      record->id),
				 err, "To give space back, shrink the array first, and then its partitions.");
	for (size_t i = 0; i < record->devices.count; i++) {
		const struct saved_device *saved = &record->devices.items[i];

		if (is_all_restored(saved, &facts->devices.items[i]))
			continue;
		TRY(check_device(record, saved, &facts->devices.items[i], &facts->unstarted, err));
		if (!plan->steps.count && facts->unstarted.node[0])
			stop_unstarted(facts, plan);
		restore_device(saved, &facts->devices.items[i], plan);
	}
	for (size_t i = 0; i < record->files.count; i++)
		TRY(restore_file(&record->files.items[i], facts->files.items[i].text, plan, err));
	if (plan->steps.count)
		plan_begin(plan, "undo", "Undo record %" PRIu32 ": %s", record->id, record->title.text);
	else
		plan_begin(plan, "undo", "All is as it was before record %" PRIu32, record->id);
	plan->ref.uuid = record->array;
	plan->reverts = record->id;
	return 0;
}

void undo_facts_free(struct undo_facts *facts)
{
	list_each (now, &facts->devices) {
		device_free(&now->device);
		list_clear(&now->hashes);
	}
	list_each (file, &facts->files)
		free(file->text);
	list_clear(&facts->devices);
	list_clear(&facts->files);
	array_free(&facts->unstarted);
	strings_free(&facts->unstarted_volumes);
}

void plan_restore_super(const struct device *device, const struct device *copy, const piece_list *pieces,
			struct plan *plan)
{
	plan_begin(plan, "restore", "Restore the superblock of %s", disk_label(&device->disk).text);
	plan->ref.uuid = copy->supers.count ? copy->supers.items[0].super.uuid : copy->container->copy.uuid;
	list_each (piece, pieces)
		plan_write(plan, device, piece->offset_bytes, piece->bytes, piece->length);
	step_describe(plan->steps.items, "Write the copy in %s", printable(copy->disk.path).text);
}
