#include "lifecycle/op.h"

#include "engine/gather.h"
#include "engine/job.h"
#include "lifecycle/op_family.h"
#include "lifecycle/op_firmware.h"
#include "lifecycle/op_lines.h"
#include "model/pool.h"
#include "state/paths.h"

static int plan_unlisting(struct context *context, const struct family *family, struct plan *plan,
			  struct error *err)
{
	AUTO(line_changes_free) struct line_changes lines = { 0 };

	list_each (line, &context_conf(context)->arrays)
		if (family_has_line(family, line))
			line_changes_delete(&lines, line);
	return line_changes_plan(context, &lines, plan, err);
}

/* The superblocks and the lines go in one record, so that one undo brings all back. */
static int destroy(struct context *context, UNUSED const struct step *first, void *argument,
		   struct error *err)
{
	const struct family *family = argument;
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	/* LVM waits for udev's rules, which wait for the lock. */
	if (!uuid_is_pool(&family->uuid))
		TRY(lock_scope_begin(context, &scope, err));
	TRY(family_stop(context, family, err));
	list_each (device, &family->devices)
		if (!list_any(array, &family->running, array->number == device->disk.number))
			strings_add(&paths, device->disk.path);
	TRY(gather_devices(&paths, PROBE_DEEP, &devices, err));
	list_each (device, &devices)
		if (!list_any(found, &device->supers, super_is_of_family(&found->super, &family->uuid)))
			return error_busy(err, "%s has changed since the plan was made",
					  disk_label(&device->disk).text);
	TRY(plan_wipe(&devices, &(struct wipe_request){ 0 }, &plan, err));
	TRY(plan_unlisting(context, family, &plan, err));
	plan_destroy_record(family, &plan);
	TRY(context_run(context, &plan, err));
	(void)state_remove(GROW_RECORDS, job_key(&family->uuid).text, IGNORED);
	return 0;
}

/* Else the same command, given twice, would go on to another host's array of that name. */
static bool is_merely_namesake(struct context *context, const struct family *family, const char *word)
{
	const struct super *super =
		family->devices.count ? &device_super(family->devices.items, NULL)->super : NULL;
	struct uuid uuid;

	return super && strchr(super->name, ':') && !super_is_local(super, context_host(context)) &&
	       !family->is_listed && !strchr(word, ':') && !uuid_parse(word, &uuid) &&
	       !(family->running.count && streq(word, family->name.text)) &&
	       !list_any(array, &family->running, array_is_called(array, word));
}

int op_destroy(struct context *context, const char *word, struct error *err)
{
	AUTO(family_free) struct family family = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const int is_firmware = firmware_destroy(context, word, err);

	if (is_firmware)
		return MIN(is_firmware, 0);
	TRY(family_gather(context, word, &family, err));
	if (is_merely_namesake(context, &family, word)) {
		context_notice(context, "foreign",
			       strbuf("mdkeep destroy %s", uuid_text(&family.uuid).text).text,
			       "Another host's array has that name. If that is the one you mean:");
		family_free(&family);
	}
	TRY(family_check_ours(context, &family, err));
	TRY(plan_destroy(&family, word, &plan, err));
	return context_run_with(context, &plan, destroy, &family, err);
}

bool array_is_known(struct context *context, const char *word)
{
	AUTO(family_free) struct family family = { 0 };
	struct error trouble = { 0 };

	if (family_gather(context, word, &family, &trouble) < 0)
		return trouble.kind == ERROR_REFUSED;
	return family.devices.count || family.is_listed || firmware_is_known(context, word);
}
