#include "sharing/plan.h"

#include "plan/metadata.h"

static int check_can_share(const struct array *array, struct error *err)
{
	if (array->state == ARRAY_INACTIVE)
		return with_hint(
			error_refuse(err, "not-running", "%s is not running", printable(array->name).text),
			err, "Start it first: mdkeep assemble %s", array_word(array).text);
	if (array->sharing.kind == SHARING_CLUSTERED)
		return error_refuse(err, code_name(CODE_CLUSTERED),
				    "%s is clustered, and so has no single owner",
				    printable(array->name).text);
	if (array->metadata != METADATA_NATIVE || array->version != SUPER_1_2)
		return with_hint(error_refuse(err, "unsupported", "%s does not have metadata 1.2",
					      printable(array->name).text),
				 err, "Only that leaves a block free for the owner's heartbeat.");
	return 0;
}

int plan_share(const struct array *array, const device_list *devices, bool is_shared, struct plan *plan,
	       struct error *err)
{
	const struct strbuf name = printable(array->name);

	TRY(check_can_share(array, err));
	plan_about(plan, array);
	list_each (device, devices) {
		const struct super *super = device_own_super(device, &array->uuid);

		if (!super || super->is_shared == is_shared)
			continue;

		struct step *step = plan_write_mark(plan, device, super, is_shared);

		step_describe(step, "Mark %s as seen by %s", disk_label(&device->disk).text,
			      is_shared ? "several hosts" : "this host alone");
		plan->targets.items[step->target].shared = true;
	}
	if (!plan->steps.count) {
		plan_begin(plan, "grow", "%s is %s", name.text, is_shared ? "shared already" : "not shared");
		return 0;
	}
	plan_begin(plan, "grow", is_shared ? "Share %s between hosts" : "End the sharing of %s", name.text);
	if (is_shared)
		finding_add(&plan->notes, "shared", NULL, SHARED_NOTE);
	else
		finding_add(
			&plan->warnings, "not-shared", NULL,
			"Any other host that sees its disks may then start it too, which would destroy it.");
	return 0;
}

int plan_cluster_confirm(const struct array *array, const struct device *device, int number,
			 struct plan *plan, struct error *err)
{
	if (array->sharing.kind != SHARING_CLUSTERED)
		return error_refuse(err, "not-clustered", "%s is not clustered", printable(array->name).text);
	if (device && !device_super(device, &array->uuid))
		return error_refuse(err, "not-a-member", "%s has no superblock of %s",
				    disk_label(&device->disk).text, printable(array->name).text);
	plan_about(plan, array);
	plan_begin(plan, "confirm", "Answer the node that adds a disk to %s", printable(array->name).text);
	if (!device) {
		step_describe(plan_attribute(plan, DECLINE_MEMBER, "%d", number),
			      "Say that the disk is not here");
		return 0;
	}

	struct step *step = plan_attach(plan, device, ATTACH_CANDIDATE);

	step->slot = number;
	step_describe(step, "Add %s here too", disk_label(&device->disk).text);
	return 0;
}
