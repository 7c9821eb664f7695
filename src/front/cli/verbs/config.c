#include "cli/verbs/config.h"

#include "boot/op.h"
#include "boot/sys_initramfs.h"
#include "engine/gather.h"
#include "member/op.h"
#include "plan/naming.h"
#include "view/array_json.h"
#include "view/plan.h"

static void show_notices(struct call *call, const char *key, enum tone tone, const char *label,
			 const finding_list *notices)
{
	if (call->json)
		json_add_notices(call->json, key, notices);
	else
		list_each (notice, notices)
			show_notice(&call->out, &call->style, 0, tone, label, notice);
}

static int update_initramfs(struct call *call, bool asked_for, struct error *err)
{
	AUTO(config_report_free) struct config_report report = { 0 };
	bool rebuild = asked_for;

	if (!asked_for)
		op_config_check_initramfs(&call->context, &report);
	if (report.problems.count && initramfs_command()) {
		call_say(call, "%s", report.problems.items[0].message);
		rebuild = option_given(call, "yes") ||
			  call_ask(call, strbuf("Run %s now?", initramfs_command()).text);
	}
	if (call->json)
		json_set_bool(call->json, "boot_image_rebuilt", false);
	if (!rebuild) {
		show_notices(call, "notices", TONE_WARNING, "Note:", &report.problems);
		return 0;
	}
	TRY(op_rebuild_initramfs(&call->context, err));
	if (call->json)
		json_set_bool(call->json, "boot_image_rebuilt", true);
	return 0;
}

void show_stale_initramfs(struct call *call)
{
	AUTO(config_report_free) struct config_report report = { 0 };

	op_config_check_initramfs(&call->context, &report);
	show_notices(call, "notices", TONE_WARNING, "Note:", &report.problems);
}

int show_boot_outlook(struct call *call, const struct array *array, struct error *err)
{
	const struct boot_outlook outlook = op_boot_outlook(&call->context, array);

	if (call->json) {
		json_object *boot = json_set_object(call->json, "boot");

		json_set_bool(boot, "starts", outlook.starts);
		json_set_bool(boot, "listed", !outlook.needs_saving);
		json_set_text(boot, "message", outlook.message.text);
		return 0;
	}
	show_prose(&call->out, &call->style, outlook.message.text);
	if (outlook.needs_saving && !option_given(call, "no-save"))
		show_command(&call->out, &call->style, 0, "If this host alone uses it, record it:",
			     strbuf("mdkeep config save %s", array_word(array).text).text);

	if (!outlook.needs_saving)
		show_stale_initramfs(call);
	return call_flush(call, err);
}

static int run_save(struct call *call, struct error *err)
{
	AUTO(strings_free) string_list words = { 0 };
	const char *group = option_text(call, "spare-group");

	if (group && !call->operands.count)
		return error_usage(err, "--spare-group needs the arrays that are to be in it");
	if (group)
		TRY(name_check_new(group, err));
	list_each (word, &call->operands)
		gather_with_groups(*word, &words);
	TRY(op_config_save(&call->context, &words, option_is(call, "spare-group", "none") ? "" : group, err));
	if (call->context.dry_run || option_is(call, "boot-image", "keep"))
		return 0;
	TRY(call_flush(call, err));
	return update_initramfs(call, option_is(call, "boot-image", "rebuild"), err);
}

static void show_summary(struct call *call, const struct config_report *report)
{
	AUTO_FREE char *files = strings_join(&report->files, ", ");
	const size_t problems = report->problems.count;

	if (problems)
		show(&call->out, &call->style, TONE_BAD, "%zu problem%s", problems, plural(problems));
	else
		show(&call->out, &call->style, TONE_GOOD, "No problems");
	if (report->files.count)
		show(&call->out, &call->style, TONE_PLAIN, "; %zu array%s listed; read %s.", report->arrays,
		     plural(report->arrays), files);
	else
		text_add(&call->out, "; there is no mdadm.conf.");
	text_add(&call->out, "\n");
}

static int run_check(struct call *call, struct error *err)
{
	AUTO(config_report_free) struct config_report report = { 0 };

	TRY(op_config_check(&call->context, &report, err));
	show_notices(call, "problems", TONE_BAD, "Problem:", &report.problems);
	show_notices(call, "notices", TONE_WARNING, "Note:", &report.notices);
	if (call->json) {
		json_set_strings(call->json, "files", &report.files);
		json_set_u64(call->json, "arrays_listed", report.arrays);
	} else {
		show_summary(call, &report);
	}
	return report.problems.count ? EXIT_TROUBLE : 0;
}

static int run_export(struct call *call, struct error *err)
{
	AUTO(text_free) struct text text = { 0 };

	TRY(op_config_export(&call->context, &text, err));
	if (call->json)
		json_set_text(call->json, "text", text_string(&text));
	else
		text_add(&call->out, text_string(&text));
	return 0;
}

VERB(config_save) = {
	.name = "config save",
	.summary = "record the running arrays in mdadm.conf",
	.group = GROUP_SYSTEM,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY, .optional = true, .repeats = true }),
	.options =
		OPTIONS({ .name = "boot-image",
			  .kind = VALUE_CHOICE,
			  .choices = "ask rebuild keep",
			  .help = "what to do about the initramfs; by default, ask if it is out of date" },
			{ "spare-group", .kind = VALUE_TEXT, .value = "GROUP", .choices = "none",
			  .help = "have these arrays share spares with the others of this group; or none" }),
	.examples = "mdkeep config save --dry-run\nmdkeep config save data backup --spare-group rack",
	.writes = true,
	.run = run_save,
};

VERB(config_check) = {
	.name = "config check",
	.summary = "compare mdadm.conf with the arrays and the initramfs",
	.group = GROUP_SYSTEM,
	.run = run_check,
};

VERB(config_export) = {
	.name = "config export",
	.summary = "print mdadm.conf as an initramfs needs it",
	.group = GROUP_SYSTEM,
	.run = run_export,
};

static int run_bootloader(struct call *call, struct error *err)
{
	if (option_given(call, "again") && option_given(call, "done"))
		return error_usage(err, "--again cannot go with --done");
	return op_bootloader(&call->context, call_operand(call, 0),
			     option_given(call, "done")    ? LOADER_DONE
			     : option_given(call, "again") ? LOADER_ANEW
							   : LOADER_IF_LACKING,
			     err);
}

VERB(config_bootloader) = {
	.name = "config bootloader",
	.summary = "make a disk of the boot mirror able to start the machine",
	.group = GROUP_SYSTEM,
	.operands = OPERANDS({ "DISK", VALUE_DEVICE }),
	.options = OPTIONS({ "again", .help = "install it though the disk has one" },
			   { "done", .help = "only end the fault, as you have installed it yourself" }),
	.examples = "mdkeep config bootloader /dev/sdb",
	.writes = true,
	.run = run_bootloader,
};
