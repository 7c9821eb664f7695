#include "lifecycle/plan.h"

#include "base/units.h"
#include "grow/plan.h"
#include "model/nested.h"
#include "model/pool.h"

/* For metadata 1.0: the superblock, the bitmap and the bad-block log. */
#define END_SECTORS SECTORS(256 * KIB)

void family_free(struct family *family)
{
	arrays_free(&family->running);
	devices_free(&family->devices);
}

bool super_is_of_family(const struct super *super, const struct uuid *uuid)
{
	const struct uuid top = nested_top_uuid(&super->uuid);

	return uuid_equal(&super->uuid, uuid) ||
	       (uuid_equal(&top, uuid) && (pool_tier(&super->uuid) || super_nested_name(super).text[0]));
}

struct strbuf family_part_name(const struct family *family, const char *name, const struct uuid *part)
{
	if (uuid_equal(part, &family->uuid))
		return strbuf("%s", name);
	return pool_tier(part) ? tier_name(name, pool_tier(part))
			       : nested_group_name(name, part->bytes[sizeof(part->bytes) - 1]);
}

int refuse_in_use(const char *subject, const char *user, struct error *err)
{
	return with_hint(
		error_refuse(err, code_name(CODE_IN_USE), "%s is in use: %s", subject, user), err,
		"It has to be stopped for this. Release it first; for the root, use a rescue system.");
}

void warn_of_fstab(struct plan *plan)
{
	finding_add(&plan->warnings, "fstab", NULL,
		    "/etc/fstab names it by its old path. Change that before the next boot.");
	plan_raise_risk(plan, RISK_REDUNDANCY);
}

static int plan_stopping(const struct family *family, struct plan *plan, struct error *err)
{
	plan->ref.uuid = family->uuid;
	if (family->user.text[0])
		return refuse_in_use(printable(family->name.text).text, family->user.text, err);
	if (family->running.count)
		step_describe(plan_stage_named(plan, "stop"), "Stop %s", printable(family->name.text).text);
	return 0;
}

int plan_rename(const struct family *family, const struct renaming *renaming, struct plan *plan,
		struct error *err)
{
	const struct strbuf old = printable(family->name.text), name = printable(renaming->name);
	const char *operation = renaming->host ? "adopt" : "rename";

	if (!renaming->is_due) {
		plan_begin(plan, operation,
			   renaming->host ? "%s is this host's already" : "%s has that name already",
			   name.text);
		return 0;
	}
	if (list_any(array, &family->running, array->reshaping))
		return with_hint(error_busy(err, "%s is being reshaped", old.text), err,
				 "Wait for it: mdkeep wait %s", shell_word(family->name.text).text);
	if (renaming->host)
		plan_begin(plan, operation, "Adopt %s as this host's %s", old.text, name.text);
	else
		plan_begin(plan, operation, "Rename %s to %s", old.text, name.text);
	TRY(plan_stopping(family, plan, err));
	if (family->is_listed || renaming->host)
		step_describe(plan_stage_named(plan, "record"), "Record it in mdadm.conf as %s", name.text);
	step_describe(plan_stage_named(plan, "update"),
		      "Write the name to its superblocks, saving the old ones");
	if (family->running.count || renaming->host)
		step_describe(plan_stage_named(plan, "start"), "Start it");
	if (renaming->is_in_fstab)
		warn_of_fstab(plan);
	return 0;
}

int plan_destroy(const struct family *family, const char *word, struct plan *plan, struct error *err)
{
	if (!family->devices.count && !family->running.count && !family->is_listed) {
		plan_begin(plan, "destroy", "There is no array %s, on any disk or in mdadm.conf",
			   shell_word(word).text);
		return 0;
	}
	plan_begin(plan, "destroy", "Destroy %s (UUID %s)", printable(family->name.text).text,
		   uuid_text(&family->uuid).text);
	TRY(plan_stopping(family, plan, err));
	list_each (device, &family->devices)
		if (!list_any(array, &family->running, array->number == device->disk.number))
			step_describe(plan_stage_named(plan, "wipe"),
				      "Erase its metadata on %s, saving it first",
				      disk_label(&device->disk).text);
	if (family->is_listed)
		step_describe(plan_stage_named(plan, "unlist"), "Delete it from mdadm.conf");
	finding_add(&plan->warnings, code_name(CODE_DATA_LOSS), NULL,
		    "Its data can no longer be reached. Until the disks are written to, mdkeep undo brings "
		    "it back.");
	plan_raise_risk(plan, RISK_DATA);
	return 0;
}

void plan_destroy_record(const struct family *family, struct plan *plan)
{
	plan_begin(plan, "destroy", "Destroy %s", printable(family->name.text).text);
	plan->ref.uuid = family->uuid;
}

uint64_t mirror_sectors(uint64_t device_sectors)
{
	return round_down(device_sectors - MIN(END_SECTORS, device_sectors), SECTORS(64 * KIB));
}

static int check_source(const struct source *source, struct error *err)
{
	const struct array_contents *contents = source->contents;
	const struct strbuf label = disk_label(&source->device->disk);
	const char *hint = "Make a mirror with a missing member on the new disk, copy the data, and then add "
			   "the old disk.";

	TRY(contents_check_usable(source->device, err));
	if (list_any(content, &source->device->contents, content->kind >= CONTENT_MD_MEMBER))
		return with_hint(
			error_refuse(err, "holds-member", "%s holds a member of an array", label.text), err,
			"See of which: mdkeep examine %s", shell_word(source->device->disk.path).text);
	if (!contents->sectors || contents->gpt_is_damaged)
		return with_hint(error_refuse(err, "unknown-contents",
					      "it cannot be told where the data on %s ends: it holds %s",
					      label.text, array_contents_text(contents).text),
				 err, "%s", hint);
	if (contents->sectors > source->sectors && !source->can_shrink)
		return with_hint(
			error_refuse(err, code_name(CODE_NO_ROOM),
				     "%s holds %s, which is %s too large for the mirror and cannot be shrunk",
				     label.text, content_text(&contents->content).text,
				     size_text(BYTES(contents->sectors - source->sectors)).text),
			err, "Leave %s free at the end of the smallest device.\nOr: %s",
			size_text(BYTES(END_SECTORS) + 64 * KIB).text, hint);
	return 0;
}

int plan_create_from(const char *name, const struct source *source, const device_list *others,
		     const struct overwrite *rules, struct plan *plan, struct error *err)
{
	const struct disk *disk = &source->device->disk;
	const struct strbuf label = disk_label(disk);

	TRY(check_source(source, err));
	TRY(contents_check(others->items, others->count, rules, NULL, err));
	plan_begin(plan, "create", "Make the mirror %s of %s, keeping its data", printable(name).text,
		   label.text);
	if (source->contents->sectors > source->sectors) {
		step_describe(plan_stage_named(plan, "shrink"), "Shrink %s by %s",
			      content_text(&source->contents->content).text,
			      size_text(BYTES(source->contents->sectors - source->sectors)).text);
		finding_add(&plan->warnings, "shrink", NULL,
			    "A power loss during the shrink can leave it in need of repair.");
		plan_raise_risk(plan, RISK_DATA);
	}
	step_describe(plan_stage_named(plan, "create"),
		      "Write metadata 1.0 behind the data on %s, and start the mirror", label.text);
	list_each (other, others) {
		AUTO(plan_free) struct plan erasing = { 0 };

		if (disks_overlap(&other->disk, disk) ||
		    (rules->keeps_copies_apart && disks_share_base(&other->disk, disk)))
			return refuse_same_disk(disk, &other->disk, err);
		if (other->disk.block_bytes > disk->block_bytes)
			return error_refuse(err, code_name(CODE_MIXED_BLOCKS), "%s has larger blocks than %s",
					    disk_label(&other->disk).text, label.text);
		contents_erase(&erasing, other, rules, &(struct super){ .version = SUPER_1_0 });
		plan_take_warnings(plan, &erasing);
		step_describe(plan_stage_named(plan, "add"), "Copy it to %s", disk_label(&other->disk).text);
	}
	finding_add(&plan->notes, "use-array", NULL,
		    "From now on mount /dev/md/%s, and never a member: that would change one copy alone.",
		    printable(name).text);
	return 0;
}
