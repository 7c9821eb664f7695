#include "assemble/op.h"

#include "assemble/op_common.h"
#include "assemble/op_containers.h"
#include "engine/gather.h"
#include "os/clock.h"

typedef LIST(struct update_member) member_list;

static void members_free(member_list *members)
{
	list_clear(members);
}

static int choose_array(struct context *context, const struct assemble_request *request,
			const device_list *devices, const struct super **chosen, struct error *err)
{
	const bool is_identified = request->devices.count > 0 || !uuid_is_null(&request->uuid) ||
				   request->name || request->has_minor;
	const struct conf_array *line =
		is_identified ? NULL : mdadm_conf_find(context_conf(context), request->target);
	AUTO(found_arrays_free) found_array_list found_arrays = found_arrays_scan(context, devices, request);

	list_each (found_array, &found_arrays) {
		if (!is_identified && (!line || found_array->line != line))
			continue;
		if (*chosen)
			return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS),
						      "the devices belong to more than one array"),
					 err, "Give the members of one, or its --uuid.");
		*chosen = found_array->super;
		TRY(check_not_in_use_elsewhere(found_array, found_array_is_local(context, found_array), err));
	}
	return *chosen ? 0 : error_fail(err, code_name(CODE_NO_MEMBERS), "no member of the array was found");
}

/* What SPARC's padding does to a superblock may pass for damage. */
static const struct super *super_to_edit(const struct device *device, const struct super *chosen)
{
	list_each (found, &device->supers)
		if (chosen ? found->verdict != SUPER_DAMAGED && found->super.version == chosen->version &&
				     uuid_equal(&found->super.uuid, &chosen->uuid)
			   : found->super.version == SUPER_0_90 &&
				     found->super.checksum == found->super.expected_checksum)
			return &found->super;
	return NULL;
}

static int list_members(const device_list *devices, const struct super *chosen, member_list *members,
			struct error *err)
{
	list_each (device, devices) {
		const struct super *super = super_to_edit(device, chosen);
		const bool is_repeat =
			list_any(member, members, disk_same(&member->device->disk, &device->disk));

		if (!super || is_repeat)
			continue;

		struct update_member *member = list_add(members);
		AUTO(member_extras_free) struct member_extras extras = { 0 };

		if (chosen)
			extras = gather_extras(&device->disk, super);
		*member = (struct update_member){ .device = device, .super = super };
		if (extras.has_bitmap)
			member->bitmap = extras.bitmap;
		member->has_dirty_chunks = extras.dirty_chunks || extras.problems.count;
		TRY(random_fill(&member->random, sizeof(member->random), err));
	}
	return members->count > 0
		       ? 0
		       : error_fail(err, code_name(CODE_NO_MEMBERS), "no member of the array was found");
}

int op_update(struct context *context, const struct update *update, struct assemble_request *request,
	      struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(members_free) member_list members = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const struct super *chosen = NULL;
	struct update complete = *update;

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_for_assembly(context, request, &devices, err));

	const int is_firmware = request->format || !request->devices.count ||
						!list_any(device, &devices, device->supers.count)
					? containers_update(context, update, request, &devices, err)
					: 0;

	if (is_firmware)
		return MIN(is_firmware, 0);
	if (!streq(update->word, "sparc2.2") || request->devices.count == 0)
		TRY(choose_array(context, request, &devices, &chosen, err));
	TRY(list_members(&devices, chosen, &members, err));
	if (uuid_is_null(&complete.uuid))
		TRY(random_fill(&complete.uuid, sizeof(complete.uuid), err));
	TRY(plan_update(&complete, members.items, members.count, &plan, err));
	TRY(context_run(context, &plan, err));

	strings_free(&request->devices);
	list_each (member, &members)
		strings_add(&request->devices, member->device->disk.path);
	request->uuid = plan.ref.uuid;
	request->version = plan.ref.version;
	request->has_version = true;
	request->has_minor = false;
	request->name = NULL;
	return 0;
}
