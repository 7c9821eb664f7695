#include "create/plan_build.h"

#include "base/units.h"
#include "member/plan.h"

#include <sys/sysmacros.h>

#define DEFAULT_CHUNK_BYTES (64 * KIB)

static int choose_shape(const struct create_request *request, struct shape *shape, struct error *err)
{
	const bool has_chunk = level_is_striped(request->level) || request->level == LEVEL_LINEAR;
	bool filled[MAX_MEMBERS] = { 0 };

	if (request->members.count > MAX_MEMBERS || request->chunk_bytes > GIB)
		return error_usage(err, "md takes at most %d members and a chunk of 1 GiB", MAX_MEMBERS);
	*shape = (struct shape){
		.level = request->level,
		.layout = request->has_layout ? request->layout : layout_default(request->level),
		.chunk_sectors =
			has_chunk ? (uint32_t)SECTORS(request->chunk_bytes ?: DEFAULT_CHUNK_BYTES) : 0,
		.disks = (uint32_t)request->members.count,
	};
	TRY(shape_check(shape, err));
	list_each (member, &request->members)
		filled[member - request->members.items] = member->role == NEW_ACTIVE;
	if (shape_redundancy(shape, filled) < 0)
		return error_usage(err, "%s cannot run with those members missing", level_name(shape->level));
	return 0;
}

static int choose_used_sectors(const struct create_request *request, const device_list *devices,
			       uint64_t *sectors, struct error *err)
{
	*sectors = request->used_sectors ?: UINT64_MAX;
	list_each (device, devices) {
		TRY(contents_check_usable(device, err));
		for (const struct device *other = devices->items; other < device; other++)
			if (disks_overlap(&other->disk, &device->disk))
				return error_usage(err, "%s is given twice", disk_label(&device->disk).text);
		if (device->disk.sectors < request->used_sectors)
			return error_refuse(err, "too-small", "%s is smaller than %s",
					    disk_label(&device->disk).text,
					    size_text(BYTES(request->used_sectors)).text);
		*sectors = MIN(*sectors, device->disk.sectors);
	}
	return 0;
}

static void give_member(const struct disk *disk, int slot, bool write_mostly, struct plan *plan)
{
	step_describe(plan_attribute(plan, "new_dev", "%u:%u", major(disk->number), minor(disk->number)),
		      "Attach %s in slot %d", disk_label(disk).text, slot);
	plan_attribute(plan, strbuf("dev-%s/size", disk->name).text, "%" PRIu64, disk->sectors / 2);
	plan_attribute(plan, strbuf("dev-%s/slot", disk->name).text, "%d", slot);
	if (write_mostly)
		plan_member_state(plan, disk, "writemostly");
}

int plan_build(const struct create_request *request, const device_list *devices,
	       const struct namespace *names, struct plan *plan, struct error *err)
{
	const struct device *device = devices->items;
	struct name_request wanted_name;
	struct shape shape;
	uint64_t used_sectors;

	TRY(choose_shape(request, &shape, err));
	TRY(choose_used_sectors(request, devices, &used_sectors, err));
	TRY(name_request_parse(request->target, &wanted_name, err));
	plan_begin(plan, "build", "Build %s array %s", level_name(shape.level),
		   printable(wanted_name.name).text);
	plan->ref.level = shape.level;
	/* Any UUID will do that no other built array has, as they all have none. */
	plan->ref.uuid.bytes[0] = 1;
	TRY(name_choose(names, &wanted_name, true, plan, err));
	plan->ref.uuid = (struct uuid){ 0 };
	plan_add(plan, STEP_PREPARE);
	plan_attribute(plan, "metadata_version", "none");
	plan_attribute(plan, "level", "%s", level_name(shape.level));
	plan_attribute(plan, "raid_disks", "%" PRIu32, shape.disks);
	plan_attribute(plan, "layout", "%" PRIu32, shape.layout);
	plan_attribute(plan, "chunk_size", "%" PRIu64, BYTES(shape.chunk_sectors));
	plan_attribute(plan, "component_size", "%" PRIu64, used_sectors / 2);
	if (request->assume_clean || !level_is_redundant(shape.level))
		plan_attribute(plan, "resync_start", "none");
	list_each (member, &request->members)
		if (member->role == NEW_ACTIVE)
			give_member(&device++->disk, (int)(member - request->members.items),
				    member->write_mostly, plan);
	plan_start(plan, START_WRITABLE);
	return 0;
}

int plan_add_to_built(const struct array *array, const struct device *device, unsigned attach_flags,
		      struct plan *plan, struct error *err)
{
	TRY(array_check_changeable(array, err));
	TRY(contents_check_usable(device, err));
	if (!level_is_redundant(array->shape.level) && array->shape.level != LEVEL_MULTIPATH)
		return error_refuse(err, "no-redundancy", "%s is %s, which cannot rebuild", array->device,
				    level_name(array->shape.level));
	if (device->disk.sectors < array->used_sectors)
		return error_refuse(err, "too-small", "%s is not large enough to join %s",
				    disk_label(&device->disk).text, array->device);
	plan_begin(plan, "add", "Add %s to %s", disk_label(&device->disk).text, printable(array->name).text);
	plan_about(plan, array);
	step_describe(plan_attach(plan, device, attach_flags), "Add it as a spare");
	return 0;
}
