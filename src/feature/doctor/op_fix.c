#include "doctor/op.h"

#include "base/units.h"
#include "block/disk.h"
#include "boot/op.h"
#include "doctor/plan.h"
#include "doctor/sys.h"
#include "engine/gather.h"
#include "grow/op.h"
#include "os/file.h"
#include "os/process.h"
#include "tune/model.h"

/* Saving mdadm.conf can put the initramfs out of date. */
#define FIX_ROUNDS 2
#define LARGEST_FILE MIB
#define SYSTEMCTL_TIMEOUT_MS 120000
#define TIMEOUT_RULES "/etc/udev/rules.d/66-mdkeep-timeouts.rules"
#define SYSCTL_DIRECTORY "/etc/sysctl.d"

static int replace_file(struct context *context, const char *title, const char *path, const char *content,
			struct error *err)
{
	AUTO(text_free) struct text old = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	if (file_read(path, LARGEST_FILE, &old, IGNORED) == 0 && streq(text_string(&old), content))
		return 0;
	plan_fix_file(title, path, content, &plan);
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

	(void)gather_arrays(&arrays, IGNORED);
	list_each (array, &arrays)
		list_each (member, &array->members)
			add_mapped_rules(member, &rules);
	return strings_join(&rules, "");
}

static int write_timeout_rules(struct context *context, struct error *err)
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

	return replace_file(context, "Have the kernel wait longer for members, at every boot", TIMEOUT_RULES,
			    rules, err);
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

	if (file_read(path, LARGEST_FILE, &old, IGNORED) < 0)
		return 0;
	for (char *rest = old.data; rest;) {
		const char *line = strsep(&rest, "\n");

		text_addf(&new, "%s%s%s", sets_low_limit(line) ? "# " : "", line, rest ? "\n" : "");
	}
	if (new.length <= old.length)
		return 0;
	return replace_file(context, "Stop setting the limit at boot", path, text_string(&new), err);
}

static int drop_limits(struct context *context, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };

	TRY(drop_limit_from(context, "/etc/sysctl.conf", err));
	(void)directory_list(SYSCTL_DIRECTORY, &names, IGNORED);
	list_each (name, &names)
		if (has_suffix(*name, ".conf"))
			TRY(drop_limit_from(context, strbuf(SYSCTL_DIRECTORY "/%s", *name).text, err));
	return 0;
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
	return words.count ? op_config_save(context, &words, NULL, err) : 0;
}

static int perform(UNUSED struct context *context, const struct step *step, void *disk, struct error *err)
{
	if (step_is_action(step, "start-monitor"))
		return start_monitor(err);
	if (step_is_action(step, "set-timeout"))
		return retry_set_kernel_timeout(disk, PATIENT_TIMEOUT_SECONDS, err);
	return system_limit_lift(err);
}

/* It outlasts a boot. A fix that is applied already changes nothing. */
static int apply(struct context *context, struct doctor_finding *found, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };

	if (found->fix == FIX_SAVE_CONFIG)
		return save_config(context, err);
	if (found->fix == FIX_INITRAMFS)
		return op_rebuild_initramfs(context, err);
	if (found->fix == FIX_BITMAP)
		return add_bitmap(context, found->array, err);
	if (found->fix == FIX_TIMEOUT)
		TRY(write_timeout_rules(context, err));
	if (found->fix == FIX_SYSTEM_LIMIT)
		TRY(drop_limits(context, err));
	plan_fix(found, &plan);
	return context_run_with(context, &plan, perform, &found->disk, err);
}

/* Whether it tried anything. A finding is tried once, even if its fix fails. */
static bool apply_all(struct context *context, const struct doctor_report *doctor, string_list *tried,
		      fix_observer *observe, void *argument)
{
	const size_t before = tried->count;

	list_each (found, &doctor->findings) {
		struct error err = { 0 };

		if (found->fix == FIX_NONE || strings_contain(tried, found->finding.message))
			continue;
		strings_add(tried, found->finding.message);
		observe(found, false, argument);
		if (apply(context, found, &err) < 0)
			context_failure(context, &err);
		else if (!context->dry_run)
			observe(found, true, argument);
	}
	return tried->count > before;
}

int op_doctor_fix(struct context *context, fix_observer *observe, void *argument,
		  struct doctor_report *doctor, struct error *err)
{
	AUTO(strings_free) string_list tried = { 0 };

	for (unsigned round = 0;; round++) {
		TRY(op_doctor_report(context, doctor, err));
		if (round == FIX_ROUNDS || !apply_all(context, doctor, &tried, observe, argument) ||
		    context->dry_run)
			return 0;
		doctor_report_free(doctor);
		*doctor = (struct doctor_report){ 0 };
		/* Forgets mdadm.conf as it was before. */
		context_free(context);
	}
}
