#include "cli/common.h"
#include "status/view_container.h"
#include "status/view_examine.h"

static void separate(struct call *call)
{
	if (call->out.length)
		text_add(&call->out, "\n");
}

/* Whether all that it holds is valid. */
static bool examine_device(struct call *call, const struct device *device, bool in_full)
{
	const struct found_super *found = device_super(device, NULL);
	AUTO(member_extras_free) struct member_extras extras = { 0 };
	bool is_sound = true;

	if (found && found->verdict == SUPER_SOUND)
		extras = gather_extras(&device->disk, &found->super);
	list_each (other, &device->supers)
		is_sound &= other->verdict == SUPER_SOUND;
	is_sound &=
		!extras.problems.count && (!device->container || device->container->verdict == SUPER_SOUND);
	if (call->json) {
		json_append(json_list(call->json, "devices"), json_examined(device, &extras));
	} else if (in_full || !is_sound) {
		separate(call);
		show_examined(&call->out, &call->style, device, &extras);
	}
	return is_sound;
}

static void compare_members(struct call *call, const device_list *devices, const struct uuid *uuid,
			    const array_list *arrays)
{
	AUTO(member_set_free) struct member_set member_set = member_set_scan(devices, uuid);
	const struct array *running = NULL;

	list_each (array, arrays)
		if (uuid_equal(&array->uuid, uuid))
			running = array;
	if (!member_set.freshest)
		return;
	if (call->json) {
		json_append(json_list(call->json, "arrays"), json_member_set(&member_set, running));
	} else if (member_set.candidates.count > 1 || option_given(call, "all") ||
		   option_given(call, "brief")) {
		separate(call);
		show_member_set(&call->out, &call->style, &member_set, running);
	}
}

static void compare_disks(struct call *call, const device_list *devices, const struct container *like,
			  const array_list *arrays)
{
	AUTO(container_set_free) struct container_set set = { 0 };
	const struct array *running = list_find(array, arrays, uuid_equal(&array->uuid, &like->uuid));
	struct error err = { 0 };

	if (container_set_scan(devices, like, false, &set, &err) < 0) {
		context_notice(&call->context, err.code, "mdkeep rescue", "Container %s: %s.",
			       uuid_text(&like->uuid).text, err.message);
	} else if (call->json) {
		json_append(json_list(call->json, "containers"), json_container_set(&set, running));
	} else if (set.members.count > 1 || option_given(call, "all") || option_given(call, "brief")) {
		separate(call);
		show_container_set(&call->out, &call->style, &set, running);
	}
}

static void compare_arrays(struct call *call, const device_list *devices)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(strings_free) string_list seen = { 0 };

	/* Images can be examined on a machine that has no md driver. */
	(void)gather_arrays(&arrays, IGNORED);
	list_each (device, devices) {
		list_each (found, &device->supers) {
			const struct strbuf uuid = uuid_text(&found->super.uuid);

			if (found->verdict == SUPER_DAMAGED || strings_contain(&seen, uuid.text))
				continue;
			strings_add(&seen, uuid.text);
			compare_members(call, devices, &found->super.uuid, &arrays);
		}
		if (device_leads_container(devices, device) &&
		    !container_is_loose_spare(device_container(device)))
			compare_disks(call, devices, device_container(device), &arrays);
	}
}

static int check_all_are_members(const device_list *devices, struct error *err)
{
	list_each (device, devices)
		if (device->read_error && !device->supers.count && !device->container)
			return error_errno(err, device->read_error, "cannot read %s",
					   disk_label(&device->disk).text);
	list_each (device, devices)
		if (!device->supers.count && !device->container)
			return with_hint(error_fail(err, "no-superblock", "%s has no md superblock",
						    disk_label(&device->disk).text),
					 err, "To find the devices that have one: mdkeep examine --all");
	return 0;
}

static int run_examine(struct call *call, struct error *err)
{
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(strings_free) string_list paths = member_paths(&call->operands, 0);
	bool all_sound = true;

	if (option_given(call, "all"))
		TRY(gather_scan(&call->context, &devices, err));
	else
		TRY(gather_devices(&paths, PROBE_DEEP, &devices, err));
	if (call->json) {
		(void)json_list(call->json, "devices");
		(void)json_list(call->json, "arrays");
		(void)json_list(call->json, "containers");
	}
	list_each (device, &devices)
		all_sound &= examine_device(call, device, !option_given(call, "brief"));
	compare_arrays(call, &devices);
	if (!devices.count)
		text_add(&call->out, "No device has an md superblock.\n");
	TRY(check_all_are_members(&devices, err));
	return all_sound ? 0 : EXIT_TROUBLE;
}

VERB(examine) = {
	.name = "examine",
	.summary = "show the md metadata on disks or image files, and compare it",
	.group = GROUP_LOOK,
	.operands = OPERANDS({ "DEV", VALUE_DEVICE, .repeats = true }),
	.options = OPTIONS({ "all", 'a', .help = "every device that has an md superblock",
			     .replaces_operands = true },
			   { "brief", 'b', .help = "only the comparison, and any damage" }),
	.examples = "mdkeep examine /dev/sda1 /dev/sdb1\nmdkeep examine --all --brief",
	.paged = true,
	.run = run_examine,
};
