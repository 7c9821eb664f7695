#include "member/op.h"

#include "engine/gather.h"
#include "model/member_set.h"
#include "plan/force.h"

static bool could_start(const device_list *devices, const struct uuid *array)
{
	AUTO(member_set_free) struct member_set member_set = member_set_scan(devices, array);

	return member_set.freshest && (member_set_redundancy(&member_set) >= 0 || force_choose(&member_set));
}

int op_check_not_needed(struct context *context, const char *path, const struct uuid *own, struct error *err)
{
	AUTO(device_free) struct device device = { 0 };
	AUTO(devices_free) device_list devices = { 0 };

	TRY(gather_device(path, PROBE_SUPERS, &device, err));

	const struct found_super *found = device_super(&device, NULL);

	if (!found || uuid_equal(&found->super.uuid, own) || !role_is_slot(super_role(&found->super)))
		return 0;

	const struct uuid other = found->super.uuid;
	const struct strbuf label = disk_label(&device.disk), name = printable(found->super.name);

	TRY(gather_scan(context, &devices, err));
	for (size_t i = devices.count; i-- > 0;)
		if (disks_overlap(&devices.items[i].disk, &device.disk)) {
			device_free(&devices.items[i]);
			list_remove(&devices, i);
		}
	if (could_start(&devices, &other))
		return 0;
	*list_add(&devices) = TAKE(device);
	if (!could_start(&devices, &other))
		return 0;
	return with_hint(
		error_refuse(err, "needed-elsewhere", "array %s (UUID %s) could not start without %s",
			     name.text, uuid_text(&other).text, label.text),
		err, "If that array is not needed, first: mdadm --zero-superblock %s", shell_word(path).text);
}
