#include "lifecycle/op.h"

#include "base/units.h"
#include "block/lvm.h"
#include "boot/plan.h"
#include "engine/gather.h"
#include "lifecycle/op_family.h"
#include "lifecycle/op_firmware.h"
#include "lifecycle/op_lines.h"
#include "os/file.h"
#include "pool/op.h"

struct change {
	struct family family;
	struct renaming renaming;
	conf_edit_list edits;
	const char *host;
};

static void change_free(struct change *change)
{
	family_free(&change->family);
	conf_edits_free(&change->edits);
}

static const struct super *super_of(const struct device *device)
{
	return &device_super(device, NULL)->super;
}

static bool is_first_of_part(const struct family *family, const struct device *device)
{
	return list_find(each, &family->devices, device_super(each, &super_of(device)->uuid)) == device;
}

/* A member that has failed may take no write. */
static bool is_to_be_written(const struct family *family, const struct device *device)
{
	const struct array *array = list_find(
		each, &family->running, device_super(device, &each->uuid) && each->state != ARRAY_INACTIVE);
	const struct member *member = array ? array_member_on(array, &device->disk) : NULL;

	return super_of(device)->version != SUPER_0_90 && (!array || (member && !member_is_out(member)));
}

/* Empty for none. */
static struct strbuf host_for(const struct change *change, const struct super *super)
{
	const char *colon = strchr(super->name, ':');

	if (change->renaming.host)
		return strbuf("%s", change->host ?: "");
	return strbuf("%.*s", colon ? (int)(colon - super->name) : 0, super->name);
}

static struct strbuf part_name(const struct change *change, const struct uuid *part)
{
	return family_part_name(&change->family, change->renaming.name, part);
}

static struct strbuf stored_name(const struct change *change, const struct super *super)
{
	const struct strbuf host = host_for(change, super);

	return name_for_super(host.text[0] ? host.text : NULL, part_name(change, &super->uuid).text);
}

static int plan_lines(struct context *context, struct change *change, struct error *err)
{
	AUTO(line_changes_free) struct line_changes lines = { 0 };

	list_each (device, &change->family.devices) {
		const struct super *super = super_of(device);

		if (!is_first_of_part(&change->family, device) ||
		    (!change->renaming.host && !mdadm_conf_find_uuid(context_conf(context), &super->uuid)))
			continue;

		AUTO_FREE char *path = xasprintf("/dev/md/%s", part_name(change, &super->uuid).text);

		*list_add(&lines.wanted) = (struct conf_wanted){
			.path = strings_add(&lines.strings, path),
			.name = strings_add(&lines.strings, stored_name(change, super).text),
			.uuid = super->uuid,
			.version = super->version,
			.moves = true,
		};
	}
	return line_changes_edit(context, &lines, &change->edits, err);
}

static int update_part(struct context *context, const struct change *change, const struct uuid *part,
		       struct error *err)
{
	struct assemble_request request = { .uuid = *part };
	const struct strbuf name = part_name(change, part);
	struct strbuf host = { 0 };

	list_each (device, &change->family.devices)
		if (device_super(device, part) && is_to_be_written(&change->family, device)) {
			strings_add(&request.devices, device->disk.path);
			host = host_for(change, super_of(device));
		}

	const struct update update = { .word = "name",
				       .name = name.text,
				       .host = host.text[0] ? host.text : NULL };
	const int result = request.devices.count ? op_update(context, &update, &request, err) : 0;

	strings_free(&request.devices);
	return result;
}

static int rename_group(const struct change *change, struct error *err)
{
	const struct strbuf group = uuid_is_pool(&change->family.uuid)
					    ? lvm_group_of(change->family.running.items[0].device)
					    : (struct strbuf){ 0 };

	return !group.text[0] || streq(group.text, change->renaming.name)
		       ? 0
		       : LVM(err, "vgrename", group.text, change->renaming.name);
}

/*
 * The top of a RAID50 or RAID60 has its superblocks on the groups, so those stop after it has been written.
 */
static int rename_parts(struct context *context, const struct change *change, struct error *err)
{
	const struct family *family = &change->family;
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(plan_free) struct plan lines = { 0 };

	TRY(rename_group(change, err));
	if (uuid_is_pool(&family->uuid))
		TRY(family_stop(context, family, err));
	TRY(lock_scope_begin(context, &scope, err));
	plan_config_save(&change->edits, 1, &lines);
	TRY(context_run(context, &lines, err));
	list_each (array, &family->running) {
		if (!uuid_is_pool(&family->uuid))
			TRY(op_stop(context, array->device, err));
		TRY(update_part(context, change, &array->uuid, err));
	}
	return family->running.count ? 0 : update_part(context, change, &family->uuid, err);
}

static int perform(struct context *context, UNUSED const struct step *first, void *argument,
		   struct error *err)
{
	const struct change *change = argument;
	const struct family *family = &change->family;
	const struct strbuf uuid = uuid_text(&family->uuid),
			    link = strbuf("/dev/md/%s", change->renaming.name);
	struct assemble_request request = {
		.target = uuid.text,
		.options.degraded = list_any(array, &family->running, array->state != ARRAY_INACTIVE),
	};

	if (rename_parts(context, change, err) < 0) {
		err->kind = ERROR_FAILED;
		error_set_hint(
			err, "The data is intact. Start it with mdkeep assemble %s, and repeat the command.",
			uuid.text);
		return -EIO;
	}
	context_forget_conf(context);
	if (!list_any(array, &family->running, array->state != ARRAY_INACTIVE) && !change->renaming.host)
		return 0;
	/* Metadata 0.90 has no name to go by. */
	if (super_of(family->devices.items)->version == SUPER_0_90)
		request = (struct assemble_request){ .target = link.text,
						     .uuid = family->uuid,
						     .options = request.options };
	if (op_assemble_any(context, &request, err) == 0)
		return 0;
	err->kind = ERROR_FAILED;
	return error_prefix(err, "it has its new name, but has not started");
}

static int check_name(struct context *context, const struct change *change, struct error *err)
{
	AUTO(family_free) struct family other = { 0 };
	AUTO(strings_free) string_list groups = { 0 };
	const struct family *family = &change->family;
	const char *name = change->renaming.name;
	struct uuid local = { 0 };

	list_each (device, &family->devices)
		TRY(name_check_new(part_name(change, &super_of(device)->uuid).text, err));

	/* Another host's array of that name is no obstacle, unless it runs under it. */
	const int found = family_gather(context, name, &other, IGNORED);

	if (found == 0 &&
	    (other.is_listed ||
	     list_any(array, &other.running,
		      streq(array->name, part_name(change, &array->uuid).text) || streq(array->name, name)) ||
	     list_any(device, &other.devices, super_is_local(super_of(device), change->host))))
		local = other.uuid;
	if (uuid_is_pool(&family->uuid) && !streq(lvm_group_of(family->running.items[0].device).text, name))
		(void)lvm_report("vgs", "vg_name", NULL, &groups, IGNORED);
	if ((uuid_is_null(&local) || uuid_equal(&local, &family->uuid)) && !strings_contain(&groups, name))
		return 0;
	return with_hint(
		error_refuse(err, "name-taken", "another %s is called %s",
			     groups.count ? "array or volume group" : "array", shell_word(name).text),
		err, change->renaming.host ? "Choose another name, with --name." : "Choose another name.");
}

static int change_name(struct context *context, const char *word, const char *name, bool adopts,
		       struct uuid *running, struct error *err)
{
	AUTO(change_free) struct change change = { .host = context_host(context) };
	AUTO(plan_free) struct plan plan = { 0 };
	struct family *family = &change.family;

	TRY(family_gather(context, word, family, err));
	TRY(family_check_ours(context, family, err));
	/* After an earlier run of the same command, only the new name is known. */
	if (!family->devices.count && name) {
		family_free(family);
		*family = (struct family){ 0 };
		TRY(family_gather(context, name, family, err));
	}
	if (!family->devices.count)
		return with_hint(error_fail(err, code_name(CODE_NO_MEMBERS), "no member of %s was found",
					    shell_word(word).text),
				 err, "See what the disks hold: mdkeep examine --all");

	const struct super *first = super_of(family->devices.items);
	const struct strbuf own = first->name[0] && uuid_equal(&first->uuid, &family->uuid)
					  ? strbuf("%s", array_short_name(first->name))
					  : strbuf("%s", array_short_name(family->name.text));
	const bool has_parts = list_any(device, &family->devices, !device_super(device, &family->uuid));

	if (has_parts &&
	    list_any(device, &family->devices,
		     !list_any(array, &family->running,
			       array->state != ARRAY_INACTIVE && device_super(device, &array->uuid))))
		return with_hint(
			error_refuse(err, "inactive", "not all of %s is running", shell_word(word).text), err,
			"Start it first: mdkeep assemble %s", uuid_text(&family->uuid).text);
	change.renaming =
		(struct renaming){ .name = name ?: own.text, .host = adopts ? change.host ?: "" : NULL };
	TRY(check_name(context, &change, err));
	TRY(plan_lines(context, &change, err));
	change.renaming.is_in_fstab =
		!streq(family->name.text, change.renaming.name) && name_is_in_fstab(family->name.text);
	change.renaming.is_due =
		change.edits.count ||
		list_any(device, &family->devices,
			 is_to_be_written(family, device) &&
				 !streq(super_of(device)->name,
					stored_name(&change, super_of(device)).text)) ||
		list_any(array, &family->running,
			 array->state != ARRAY_INACTIVE && !streq(array_short_name(array->name),
								  part_name(&change, &array->uuid).text));
	TRY(plan_rename(family, &change.renaming, &plan, err));
	TRY(context_run_with(context, &plan, perform, &change, err));
	if (list_any(array, &family->running, array->state != ARRAY_INACTIVE) || (adopts && plan.steps.count))
		*running = family->uuid;
	return 0;
}

int op_rename(struct context *context, const char *word, const char *name, struct uuid *running,
	      struct error *err)
{
	int found = firmware_rename(context, word, name, running, err);

	/* After an earlier run of the same command, only the new name is known. */
	if (!found && !array_is_known(context, word))
		found = firmware_rename(context, name, name, running, err);
	return found ? MIN(found, 0) : change_name(context, word, name, false, running, err);
}

int op_adopt(struct context *context, const char *word, const char *name, struct uuid *running,
	     struct error *err)
{
	return change_name(context, word, name, true, running, err);
}
