#include "sharing/op.h"

#include "block/probe.h"
#include "engine/gather.h"
#include "engine/owner.h"
#include "sharing/plan.h"

static int share_one(struct context *context, const char *word, bool is_shared, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(gather_array(word, &array, err));
	list_each (member, &array.members)
		if (!member->disk.gone && member->state != MEMBER_FAULTY)
			list_add(&devices)->disk = member->disk;
	probe_supers(devices.items, devices.count);
	list_each (device, &devices)
		if (device->read_error)
			return with_hint(error_errno(err, device->read_error, "cannot read %s",
						     disk_label(&device->disk).text),
					 err, "Deal with that disk first: mdkeep status %s",
					 array_word(&array).text);
	TRY(plan_share(&array, &devices, is_shared, &plan, err));
	/* It would put the marks back. */
	if (array_has_owner(&array) && array.sharing.kind != SHARING_DISPLACED && !context->dry_run &&
	    (plan.steps.count || !is_shared))
		TRY(owner_resign(&array.uuid, err));

	const int result = context_run(context, &plan, err);

	return op_guard(context, &array, result < 0 ? IGNORED : err) < 0 ? result ?: -EIO : result;
}

int op_share(struct context *context, const char *word, bool is_shared, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };

	TRY(lock_scope_begin(context, &scope, err));

	AUTO(arrays_free) array_list groups = gather_group_arrays(word);

	if (!groups.count)
		return share_one(context, word, is_shared, err);
	list_each (group, &groups)
		TRY(share_one(context, group->device, is_shared, err));
	return 0;
}

int op_guard(struct context *context, const struct array *array, struct error *err)
{
	AUTO(devices_free) device_list devices = { 0 };

	if (array->state == ARRAY_INACTIVE || array->metadata != METADATA_NATIVE ||
	    array->version != SUPER_1_2)
		return 0;
	list_each (member, &array->members)
		if (member_carries_data(member) && !member->hung)
			list_add(&devices)->disk = member->disk;
	probe_supers(devices.items, devices.count);
	if (!list_any(device, &devices, list_any(found, &device->supers, found->super.is_shared)))
		return 0;

	AUTO(lock_scope_end) struct lock_scope scope = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	/* It may have been stopped while we waited for the lock. */
	return owner_find_node(&array->uuid).text[0] ? owner_guard(context, array, err) : 0;
}
