#include "cli/verb.h"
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
			   { "platform",
			     .help = "show Intel's RAID controllers, and what their firmware supports" }),
	.examples =
		"mdkeep disks\nmdkeep disks --locate /dev/sdb\nmdkeep disks --locate WD-WCC4E1234567 --off",
	.paged = true,
	.run = run_disks,
};
