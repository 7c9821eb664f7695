#include "doctor/op.h"

#include "base/units.h"
#include "block/disk.h"
#include "boot/op.h"
#include "boot/sys_initramfs.h"
#include "doctor/plan.h"
#include "doctor/sys_timeouts.h"
#include "engine/gather.h"
#include "grow/op.h"
#include "os/file.h"
#include "os/process.h"
#include "os/sysfs.h"
#include "tune/model.h"

#include <fcntl.h>

#define LARGEST_FILE MIB
#define SYSTEMCTL_TIMEOUT_MS 120000
#define TIMEOUT_RULES "/etc/udev/rules.d/66-mdkeep-timeouts.rules"
#define SYSCTL_DIRECTORY "/etc/sysctl.d"

static int replace_file(struct context *context, const char *title, const char *path, const char *content,
			struct error *err)
{
	AUTO(text_free) struct text old = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	struct error ignored;

	if (file_read(path, LARGEST_FILE, &old, &ignored) == 0 && streq(text_string(&old), content))
		return 0;
	plan_begin(&plan, "doctor", "%s", title);
	step_describe(plan_file(&plan, path, content), "Write %s", printable(path).text);
	return context_run(context, &plan, err);
}

/* A disk under a mapping shows no md signature, so a rule has to name it. */
static void add_mapped_rules(const struct member *member, string_list *rules)
{
	AUTO(disk_list_free) disk_list hardware = disk_hardware(&member->disk, true);

	list_each (disk, &hardware) {
		const struct strbuf serial = disk_property(disk->number, "ID_SERIAL");
		const struct strbuf rule =
			strbuf("ACTION!=\"remove\", SUBSYSTEM==\"block\", ENV{ID_SERIAL}==\"%s\", "
			       "TEST==\"device/timeout\", ATTR{device/timeout}=\"%d\"\n",
			       serial.text, PATIENT_TIMEOUT_SECONDS);

		if (disk->number != member->disk.whole && serial.text[0] && !strpbrk(serial.text, "\"\\") &&
		    !strings_contain(rules, rule.text))
			strings_add(rules, rule.text);
	}
}

static char *mapped_rules(void)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(strings_free) string_list rules = { 0 };

	(void)gather_arrays(&arrays, &(struct error){ 0 });
	list_each (array, &arrays)
		list_each (member, &array->members)
			add_mapped_rules(member, &rules);
	return strings_join(&rules, "");
}

static int fix_timeout(struct context *context, const struct disk *disk, struct error *err)
{
	AUTO_FREE char *mapped = mapped_rules();
	AUTO_FREE char *rules =
		xasprintf("# Written by mdkeep doctor --fix. The kernel must wait for longer than a member "
			  "of an array may retry.\n"
			  "ACTION!=\"remove\", SUBSYSTEM==\"block\", ENV{ID_FS_TYPE}==\"linux_raid_member\", "
			  "TEST==\"device/timeout\", ATTR{device/timeout}=\"%d\"\n"
			  "ACTION!=\"remove\", SUBSYSTEM==\"block\", ENV{ID_FS_TYPE}==\"linux_raid_member\", "
			  "TEST==\"../device/timeout\", ATTR{../device/timeout}=\"%d\"\n%s",
			  PATIENT_TIMEOUT_SECONDS, PATIENT_TIMEOUT_SECONDS, mapped);

	TRY(replace_file(context, "Have the kernel wait longer for members, at every boot", TIMEOUT_RULES,
			 rules, err));
	return context->dry_run ? 0 : retry_set_kernel_timeout(disk, PATIENT_TIMEOUT_SECONDS, err);
}

static bool sets_low_limit(const char *line)
{
	const char *key = line + strspn(line, " \t-");
	const char *rest = after_prefix(key, "dev.raid.speed_limit_max")
				   ?: after_prefix(key, "dev/raid/speed_limit_max");

	return rest && strtoull(rest + strspn(rest, " \t="), NULL, 10) < DEFAULT_SYNC_MAX;
}

static int drop_limit_from(struct context *context, const char *path, struct error *err)
{
	AUTO(text_free) struct text old = { 0 };
	AUTO(text_free) struct text new = { 0 };
	struct error ignored;

	if (file_read(path, LARGEST_FILE, &old, &ignored) < 0)
		return 0;
	for (char *rest = old.data; rest;) {
		const char *line = strsep(&rest, "\n");

		text_addf(&new, "%s%s%s", sets_low_limit(line) ? "# " : "", line, rest ? "\n" : "");
	}
	if (new.length <= old.length)
		return 0;
	return replace_file(context, "Stop setting the limit at boot", path, text_string(&new), err);
}

static int fix_system_limit(struct context *context, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };
	struct error ignored;

	TRY(drop_limit_from(context, "/etc/sysctl.conf", err));
	(void)directory_list(SYSCTL_DIRECTORY, &names, &ignored);
	list_each (name, &names)
		if (has_suffix(*name, ".conf"))
			TRY(drop_limit_from(context, strbuf(SYSCTL_DIRECTORY "/%s", *name).text, err));

	const int result = context->dry_run ? 0
					    : sysfs_write(AT_FDCWD, SYSTEM_SPEED_LIMIT,
							  strbuf("%d", DEFAULT_SYNC_MAX).text);

	return result < 0 ? error_errno(err, result, "cannot write %s", SYSTEM_SPEED_LIMIT) : 0;
}

static int fix_array_limit(struct context *context, const struct doctor_finding *doctor_finding,
			   struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };

	plan_begin(&plan, "doctor", "Lift a limit of %s", printable(doctor_finding->array->name).text);
	plan_about(&plan, doctor_finding->array);
	step_describe(plan_attribute(&plan, doctor_finding->attribute, "%s", doctor_finding->value),
		      "Set %s to %s", doctor_finding->attribute, doctor_finding->value);
	return context_run(context, &plan, err);
}

static int start_monitor(struct error *err)
{
	AUTO(process_result_free) struct process_result result = { 0 };
	const struct process_request request = {
		.argv = (const char *const[]){ "systemctl", "enable", "--now", "mdkeep-monitor", NULL },
		.timeout_ms = SYSTEMCTL_TIMEOUT_MS,
	};

	TRY(process_run(&request, &result, err));
	return process_check(&request, &result, err);
}

static int add_bitmap(struct context *context, const struct array *array, struct error *err)
{
	const struct grow_request request = {
		.level = LEVEL_UNKNOWN,
		.data_offset = OFFSET_AUTO,
		.logs[CONSISTENCY_BITMAP] = TOGGLE_ON,
	};
	enum grow_outcome outcome;

	return op_grow(context, array->device, &request, &outcome, err);
}

static int save_config(struct context *context, struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(strings_free) string_list words = { 0 };

	TRY(gather_arrays(&arrays, err));
	list_each (array, &arrays)
		if (array_can_be_listed(array) && !array_is_kept_out(context, array))
			strings_add(&words, array->device);
	return words.count ? op_config_save(context, &words, err) : 0;
}

int op_fix(struct context *context, const struct doctor_finding *doctor_finding, struct error *err)
{
	switch (doctor_finding->fix) {
	case FIX_NONE:
		break;
	case FIX_SAVE_CONFIG:
		return save_config(context, err);
	case FIX_INITRAMFS:
		return context->dry_run ? 0 : initramfs_rebuild(err);
	case FIX_START_MONITOR:
		return context->dry_run ? 0 : start_monitor(err);
	case FIX_TIMEOUT:
		return fix_timeout(context, &doctor_finding->disk, err);
	case FIX_BITMAP:
		return add_bitmap(context, doctor_finding->array, err);
	case FIX_ARRAY_LIMIT:
		return fix_array_limit(context, doctor_finding, err);
	case FIX_SYSTEM_LIMIT:
		return fix_system_limit(context, err);
	}
	return 0;
}
