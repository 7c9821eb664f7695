#include "create/plan_firmware.h"

#include "base/units.h"
#include "create/plan_draft.h"

/* The layouts that the formats have in place of md's usual ones. */
#define IMSM_RAID5_LAYOUT 0
#define DDF_RAID6_LAYOUT 10

int plan_new_container(const struct create_request *request, const struct new_container *facts,
		       struct container_set *set, struct plan *plan, struct error *err)
{
	const device_list *devices = facts->devices;
	const uint8_t *random = facts->random;

	TRY(devices_check_distinct(devices, err));
	TRY(contents_check(devices->items, devices->count, &request->overwrite, NULL, err));
	container_init(&set->container, facts->format, devices->items[0].disk.block_bytes, facts->host,
		       facts->now, random);
	list_each (device, devices) {
		const int row = container_add_disk(&set->container, &facts->sites[device - devices->items],
						   random += RANDOM_BYTES, err);

		if (row < 0)
			return error_prefix(err, "%s", disk_label(&device->disk).text);
		*list_add(&set->members) = (struct container_member){ .device = device, .row = row };
		/* Data may start at the first sector, and reach up to the metadata. */
		contents_erase(
			plan, device, &request->overwrite,
			&(struct super){ .data_sectors = set->container.disks.items[row].metadata.start });
	}
	return 0;
}

static int choose_shape(const struct create_request *request, const struct new_volume *facts,
			enum container_format format, struct shape *shape, struct error *err)
{
	const bool is_imsm = format == CONTAINER_IMSM;

	shape->level = request->level;
	shape->layout = request->has_layout                         ? request->layout
			: is_imsm && request->level == LEVEL_RAID5  ? IMSM_RAID5_LAYOUT
			: !is_imsm && request->level == LEVEL_RAID6 ? DDF_RAID6_LAYOUT
								    : layout_default(request->level);
	if (!level_is_striped(request->level))
		return request->chunk_bytes && !request->is_lenient
			       ? error_usage(err, "%s has no chunks, so --chunk does not apply",
					     level_name(request->level))
			       : 0;
	if (request->chunk_bytes && (!is_power_of_two(request->chunk_bytes) ||
				     request->chunk_bytes < 4 * KIB || request->chunk_bytes > GIB))
		return with_hint(error_usage(err, "a chunk of %s does not suit firmware RAID",
					     size_text(request->chunk_bytes).text),
				 err, "Use a power of two, such as 128K.");
	shape->chunk_sectors = request->chunk_bytes ? (uint32_t)SECTORS(request->chunk_bytes)
			       : is_imsm            ? imsm_default_chunk(facts->table)
						    : (uint32_t)SECTORS(USUAL_CHUNK_BYTES);
	return 0;
}

static int take_named_disks(const struct create_request *request, const device_list *devices,
			    const struct container_set *set, struct volume *volume, struct error *err)
{
	const struct device *device = devices->items;

	list_each (member, &request->members) {
		const struct disk *disk = member->path ? &device++->disk : NULL;
		const struct container_member *found =
			list_find(each, &set->members, disk && disk_same(&each->device->disk, disk));

		if (disk && !(found && container_member_counts(set, found)))
			return error_refuse(err, code_name(CODE_NO_SUCH_MEMBER),
					    "%s is no working disk of the container", disk_label(disk).text);
		if (member->role != NEW_SPARE)
			list_add(&volume->slots)->disk = found ? found->row : NO_DISK;
	}
	return 0;
}

static void offer(struct volume *volume, const struct container_set *set, int row)
{
	if (container_set_device(set, row) &&
	    set->container.disks.items[row].state != CONTAINER_DISK_FAILED &&
	    !list_any(slot, &volume->slots, slot->disk == row))
		list_add(&volume->slots)->disk = row;
}

/* Those of the earlier volumes come first, and unless more are asked for, spares stay spares. */
static int take_any_disks(const struct create_request *request, const struct container_set *set,
			  struct volume *volume, struct error *err)
{
	list_each (earlier, &set->container.volumes)
		list_each (slot, &earlier->slots)
			offer(volume, set, slot->disk);
	if (request->slots || !volume->slots.count)
		list_each (member, &set->members)
			offer(volume, set, member->row);
	if (volume->slots.count < request->slots)
		return error_refuse(err, code_name(CODE_TOO_FEW_MEMBERS),
				    "the volume needs %" PRIu32 " disks, and the container has %zu",
				    request->slots, volume->slots.count);
	return 0;
}

/* Parity must be made before it is trusted, and the kernel will not resync a degraded array. */
static int choose_first_sync(const struct create_request *request, struct volume *volume, struct error *err)
{
	bool filled[MAX_MEMBERS] = { 0 };
	uint32_t missing = 0;

	if (volume->shape.disks > MAX_MEMBERS || shape_check(&volume->shape, err) < 0)
		return error_usage(err, "%s",
				   volume->shape.disks > MAX_MEMBERS ? "too many members" : err->message);
	if (volume->shape.disks < 2 && !request->is_lenient)
		return error_usage(err, "%s needs at least 2 members", level_name(volume->shape.level));
	for (uint32_t slot = 0; slot < volume->shape.disks; slot++)
		missing += !(filled[slot] = volume->slots.items[slot].disk != NO_DISK);

	const int redundancy = shape_redundancy(&volume->shape, filled);
	const bool has_parity = level_has_parity(volume->shape.level);

	if (redundancy < 0 || (missing && has_parity && redundancy > 0 && !request->assume_clean))
		return with_hint(error_usage(err, "%s cannot be made with those members missing",
					     level_name(volume->shape.level)),
				 err, "Name more devices in place of \"missing\".");
	volume->resync_offset =
		request->assume_clean || !level_is_redundant(volume->shape.level) || (missing && has_parity)
			? RESYNC_DONE
			: 0;
	return 0;
}

static void volume_free(struct volume *volume)
{
	list_clear(&volume->slots);
}

int design_volume(const struct create_request *request, const struct new_volume *facts,
		  struct container_set *set, struct error *err)
{
	AUTO(volume_free)
	struct volume all = {
		.created = facts->now,
		.used_sectors = request->used_sectors,
		.consistency = request->has_consistency ? request->consistency : CONSISTENCY_RESYNC,
	};
	int index = -EINVAL;

	if (!STRING_SET(all.name, facts->name))
		return error_usage(err, "the name %s is longer than the %d bytes of a volume's",
				   shell_word(facts->name).text, VOLUME_NAME_BYTES);
	if (!request->is_lenient)
		TRY(name_check_new(facts->name, err));
	TRY(choose_shape(request, facts, set->container.format, &all.shape, err));
	TRY(facts->devices ? take_named_disks(request, facts->devices, set, &all, err)
			   : take_any_disks(request, set, &all, err));
	all.shape.disks = !facts->devices && request->slots ? request->slots : (uint32_t)all.slots.count;
	/* Where there is a choice, the first run of disks that has the room. */
	for (size_t first = 0; index < 0 && first + all.shape.disks <= all.slots.count; first++) {
		struct volume volume = all;

		volume.slots.items += first;
		volume.slots.count = all.shape.disks;
		TRY(choose_first_sync(request, &volume, err));
		index = container_set_add_volume(set, &volume, facts->random, first ? IGNORED : err);
	}
	TRY(index);
	*err = (struct error){ 0 };
	if (set->container.format == CONTAINER_IMSM)
		TRY(imsm_table_check(facts->table, &set->container, (uint32_t)index, err));
	return index;
}

void plan_write_new(const struct create_request *request, struct container_set *set,
		    const struct volume *volume, bool is_held, int64_t now, struct plan *plan)
{
	plan_begin(plan, "create", "Create %s container %s on %zu disk%s", plan->ref.external,
		   printable(plan->ref.link[0] ? plan->ref.link : plan->ref.node).text, set->members.count,
		   plural(set->members.count));
	for (size_t i = 0;
	     volume && is_held && !request->overwrite.keep_data_signatures && i < volume->slots.count; i++) {
		const struct volume_slot *slot = &volume->slots.items[i];
		const struct device *device = container_set_device(set, slot->disk);

		/* Else it could show the filesystem of a volume that was deleted. */
		if (device && slot->state != SLOT_FAILED)
			step_describe(
				plan_write(plan, device, BYTES(slot->data_offset), NULL,
					   (size_t)MIN(SIGNATURE_ZONE_BYTES, BYTES(volume->used_sectors))),
				"Clear the start of its space on %s", disk_label(&device->disk).text);
	}
	if (volume)
		plan_volume_logs(set, volume, plan);
	plan_write_set(set, is_held, now, plan);
}

void plan_hold_new(const struct container_set *set, const array_list *arrays, bool is_held, struct plan *plan)
{
	/* IMSM's UUID comes with its first volume. */
	if (is_held)
		plan_add(plan, STEP_START);
	else
		plan_fill_container(set, arrays, plan);
}

static void advise(const struct create_request *request, const struct container_set *set,
		   const struct volume *volume, struct plan *plan)
{
	const struct shape *shape = &volume->shape;
	const uint32_t missing = list_sum(uint32_t, slot, &volume->slots, slot->state == SLOT_FAILED);

	create_note_chunk(shape, plan);
	if (shape->level == LEVEL_RAID5 && set->container.format == CONTAINER_IMSM &&
	    !request->has_consistency && !request->is_bare)
		finding_add(&plan->notes, "ppl", NULL,
			    "It has the write hole. If the firmware knows the PPL, --consistency ppl closes "
			    "that.");
	create_warn_of_missing(volume->name, missing, plan);
	if (request->assume_clean && level_has_parity(shape->level))
		create_warn_of_assumed_parity(plan);
}

void plan_create_volume(const struct create_request *request, const struct container_set *set,
			const struct volume *volume, struct plan *container_plan, struct plan *plan)
{
	struct plan start = { .ref = plan->ref };

	plan_begin(
		plan, "create", "Create %s volume %s in the %s container %s: %s on %" PRIu32 " members",
		level_name(volume->shape.level), printable(volume->name).text, container_plan->ref.external,
		printable(container_plan->ref.link[0] ? container_plan->ref.link : container_plan->ref.node)
			.text,
		size_text(BYTES(volume->sectors)).text, volume->shape.disks);
	start.operation = plan->operation;
	start.title = container_plan->title = plan->title;
	plan_run_volume(set, volume, request->read_only ? START_READ_ONLY : START_WRITABLE, &start);
	/* As a step of the plan that writes, a failure to start takes the writes back. */
	plan_nest(container_plan, STEP_PLAN, &start);
	plan_take_warnings(plan, container_plan);
	list_each (note, &container_plan->notes)
		finding_add_copy(&plan->notes, note);
	plan_nest(plan, STEP_PLAN, container_plan);
	advise(request, set, volume, plan);
}
