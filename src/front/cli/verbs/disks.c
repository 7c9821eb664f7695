#include "base/units.h"
#include "cli/verb.h"
#include "patrol/op_test.h"
#include "status/op_platform.h"
#include "status/view.h"
#include "status/view_platform.h"
#include "view/array_json.h"

static int locate(struct call *call, struct error *err)
{
	const bool on = !option_given(call, "off");
	struct disk disk;
	struct strbuf place;

	TRY(op_light_bay(option_text(call, "locate"), on, &disk, &place, err));
	if (call->json) {
		json_add_disk(call->json, &disk);
		json_set_bool(call->json, "lit", on);
		return 0;
	}
	show_prose(&call->out, &call->style,
		   strbuf("The light of %s is %s: %s.", disk_label(&disk).text, on ? "on" : "off", place.text)
			   .text);
	if (on)
		show_command(&call->out, &call->style, 0, "To put it out:",
			     strbuf("mdkeep disks --locate %s --off", shell_word(disk.path).text).text);
	return 0;
}

static void show_test_progress(void *call, const struct progress *progress)
{
	call_progress(call, progress);
}

static void add_test(json_object *document, const struct disk_test *test)
{
	json_add_disk(document, &test->disk);
	json_set_bool(document, "passed", !test->failure.text[0]);
	json_set_text(document, "failure", test->failure.text);
	json_set_bool(document, "smart_checked", test->has_smart);
	json_set_u64_if(document, "write_bytes_per_second", test->write_bytes_per_second,
			test->write_bytes_per_second);
	json_set_u64_if(document, "read_bytes_per_second", test->read_bytes_per_second,
			test->read_bytes_per_second);
	json_set_u64(document, "slowest_milliseconds", test->slowest_ms);
}

static void show_test(struct call *call, const struct disk_test *test)
{
	const struct strbuf label = disk_label(&test->disk);

	if (test->failure.text[0]) {
		show_labelled(&call->out, &call->style, 0, TONE_BAD, "Failed:",
			      strbuf("%s: %s. Check its cable, or return it.", label.text, test->failure.text)
				      .text);
		return;
	}
	show_labelled(
		&call->out, &call->style, 0, TONE_GOOD, "Passed:",
		strbuf("%s gave back all that was written, and is blank again. It wrote %s/s and read %s/s; "
		       "the slowest request took %" PRIu64 " ms. %s",
		       label.text, size_text(test->write_bytes_per_second).text,
		       size_text(test->read_bytes_per_second).text, test->slowest_ms,
		       test->has_smart ? "Its SMART is clean." : "Its SMART could not be read.")
			.text);
}

static int run_test(struct call *call, struct error *err)
{
	struct disk_test test = { .path = option_text(call, "test"),
				  .wipe = option_given(call, "wipe"),
				  .progress = show_test_progress,
				  .argument = call };

	if (option_given(call, "locate") || option_given(call, "off") || option_given(call, "platform"))
		return error_usage(err, "--test goes with none of --locate, --off and --platform");

	const int result = op_disk_test(&call->context, &test, err);

	call_progress(call, NULL);
	if (result < 0 || !test.has_run)
		return result;
	if (call->json)
		add_test(call->json, &test);
	else
		show_test(call, &test);
	return test.failure.text[0] ? EXIT_TROUBLE : 0;
}

static int run_platform(struct call *call, struct error *err)
{
	AUTO(platform_free) struct platform platform = { 0 };

	if (option_given(call, "locate") || option_given(call, "off"))
		return error_usage(err, "--platform goes with neither --locate nor --off");
	op_platform(&platform);
	if (call->json)
		json_add_platform(call->json, &platform);
	else
		show_platform(&call->out, &call->style, &platform);
	return 0;
}

static int run_disks(struct call *call, struct error *err)
{
	AUTO(inventory_free) struct inventory inventory = { 0 };

	if (option_given(call, "test"))
		return run_test(call, err);
	if (option_given(call, "wipe") || call->context.dry_run)
		return error_usage(err, "--wipe and --dry-run go with --test");
	if (option_given(call, "platform"))
		return run_platform(call, err);
	if (option_given(call, "locate"))
		return locate(call, err);
	if (option_given(call, "off"))
		return error_usage(err, "--off goes with --locate");
	TRY(op_inventory(&inventory, err));
	if (!call->json) {
		show_inventory(&call->out, &call->style, &inventory);
		return 0;
	}

	json_object *disks = json_list(call->json, "disks");

	list_each (drive, &inventory.drives)
		json_append(disks, json_drive(drive));
	return 0;
}

VERB(disks) = {
	.name = "disks",
	.summary = "list every disk with its serial number, place, health and use",
	.group = GROUP_LOOK,
	.options = OPTIONS({ "locate", .kind = VALUE_DEVICE, .help = "light the bay of this disk" },
			   { "off", .help = "with --locate: put the light out" },
			   { "test", .kind = VALUE_DEVICE,
			     .help = "prove a blank disk: write all of it, and read that back" },
			   { "wipe", .help = "with --test: overwrite whatever it holds" },
			   { "platform",
			     .help = "show Intel's RAID controllers, and what their firmware supports" }),
	.examples =
		"mdkeep disks\nmdkeep disks --locate /dev/sdb\nmdkeep disks --locate WD-WCC4E1234567 --off\n"
		"mdkeep disks --test /dev/sde",
	.writes = true,
	.paged = true,
	.run = run_disks,
};
