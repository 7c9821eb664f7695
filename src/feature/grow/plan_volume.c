/* From a request to the one change that IMSM can make at a time, and what a person is told of it. */
#include "grow/plan_volume.h"

#include "base/units.h"
#include "container/plan_change.h"

static int check_options(const struct grow_request *request, struct error *err)
{
	const char *what = request->journal || request->logs[CONSISTENCY_JOURNAL] ? "a journal"
			   : request->data_offset != OFFSET_AUTO                  ? "a new data offset"
			   : request->bitmap.chunk_bytes                          ? "a choice of bitmap chunk"
										  : NULL;

	return what ? error_refuse(err, "unsupported", "firmware RAID has no place for %s", what) : 0;
}

static uint32_t natural_disks(const struct grow_request *request, const struct shape *from, enum level level)
{
	const uint32_t added = (uint32_t)request->add.count;

	if (level == from->level)
		return from->disks + added;
	if (level == LEVEL_RAID0)
		return shape_data_disks(from);
	return level == LEVEL_RAID10 ? 2 * from->disks : from->disks + MAX(added, 1);
}

static int shape_from(const struct grow_request *request, const struct shape *from, struct shape *to,
		      struct error *err)
{
	*to = *from;
	if (request->level != LEVEL_UNKNOWN && request->level != from->level) {
		to->level = request->level;
		to->layout = request->level == LEVEL_RAID10 ? layout_default(LEVEL_RAID10) : 0;
	}
	to->disks = request->disks ?: natural_disks(request, from, to->level);
	if (request->layout)
		TRY(layout_parse(to->level, request->layout, &to->layout, err));
	if (request->chunk_bytes && (!level_is_striped(from->level) || request->chunk_bytes > GIB))
		return error_refuse(err, "bad-shape", "a %s cannot have a chunk of %s",
				    level_name(from->level), size_text(request->chunk_bytes).text);
	if (request->chunk_bytes)
		to->chunk_sectors = (uint32_t)SECTORS(request->chunk_bytes);
	return 0;
}

static int consistency_from(const struct grow_request *request, enum consistency *consistency,
			    struct error *err)
{
	if (request->logs[CONSISTENCY_BITMAP] == TOGGLE_ON && request->logs[CONSISTENCY_PPL] == TOGGLE_ON)
		return error_usage(err, "a volume has either a bitmap or a PPL");
	if (request->logs[*consistency] == TOGGLE_OFF)
		*consistency = CONSISTENCY_RESYNC;
	for (enum consistency log = CONSISTENCY_BITMAP; log <= CONSISTENCY_PPL; log++)
		if (request->logs[log] == TOGGLE_ON)
			*consistency = log;
	return 0;
}

int volume_change_from(const struct grow_request *request, const struct volume *volume,
		       struct volume_change *change, struct error *err)
{
	const struct shape *from = &volume->shape, *to = &change->to;

	*change = (struct volume_change){
		.volume = volume->index,
		.used_sectors = request->used_sectors == GROW_SIZE_MAX ? 0 : request->used_sectors,
		.consistency = volume->consistency,
		.assume_clean = request->assume_clean,
	};
	TRY(check_options(request, err));
	TRY(shape_from(request, from, &change->to, err));
	TRY(consistency_from(request, &change->consistency, err));

	const bool changes_shape = !shape_equal(from, to),
		   changes_log = change->consistency != volume->consistency;

	if (changes_shape + changes_log + (request->used_sectors != 0) > 1)
		return with_hint(
			error_refuse(err, "unsupported",
				     "firmware RAID makes one change at a time: of shape, of size or of log"),
			err, "Give them as separate commands.");
	if (changes_shape && to->level != from->level &&
	    (to->level == LEVEL_RAID0 || to->level == LEVEL_RAID10))
		change->kind = VOLUME_CHANGES_LEVEL;
	else if (changes_shape)
		change->kind = VOLUME_RESHAPES;
	else if (changes_log)
		change->kind = VOLUME_CHANGES_LOG;
	else if (request->used_sectors)
		change->kind = VOLUME_RESIZES;
	return 0;
}

static int begin_reshape(struct container_set *set, const struct volume_change *change, struct error *err)
{
	int spares[2 * IMSM_MOST_DISKS];
	size_t count = 0;

	for (int is_named = 1; is_named >= 0; is_named--)
		list_each (disk, &set->container.disks) {
			const int row = (int)(disk - set->container.disks.items);

			if (disk->state == CONTAINER_DISK_SPARE && count < ARRAY_SIZE(spares) &&
			    strings_contain(&change->spares, disk->identity) == is_named &&
			    (is_named || imsm_spare_has_room(&set->container, row)))
				spares[count++] = row;
		}
	return imsm_begin_reshape(&set->container, change->volume, &change->to, spares, count, err);
}

static int change_level(struct container *container, const struct volume_change *change, struct error *err)
{
	const struct shape from = container_volume(container, change->volume)->shape, *to = &change->to;

	TRY(imsm_take_over(container, change->volume, to->level, err));

	const struct shape *made = &container_volume(container, change->volume)->shape;

	if (made->disks != to->disks || made->layout != to->layout || from.chunk_sectors != to->chunk_sectors)
		return with_hint(error_refuse(err, "unsupported", "this %s can only become a %s",
					      level_name(from.level), shape_words(made).text),
				 err, "Change the level first, and the rest afterwards.");
	return 0;
}

static int apply(struct container_set *set, const struct volume_change *change, struct error *err)
{
	switch (change->kind) {
	case VOLUME_RESHAPES:
		return begin_reshape(set, change, err);
	case VOLUME_CHANGES_LEVEL:
		return change_level(&set->container, change, err);
	case VOLUME_RESIZES:
		return imsm_resize(&set->container, change->volume, change->used_sectors, err);
	case VOLUME_CHANGES_LOG:
		return container_set_consistency(&set->container, change->volume, change->consistency, err);
	default:
		return 0;
	}
}

int volume_change_apply(struct container_set *set, const struct volume_change *change, struct error *err)
{
	AUTO(strings_free) string_list identities = container_set_identities(set);

	TRY(apply(set, change, err));
	container_set_follow_rows(set, &identities);
	return 0;
}

static struct strbuf disk_words(const struct container_set *set, const char *identity)
{
	const struct device *device =
		container_set_device(set, container_find_disk(&set->container, identity));

	return device ? disk_label(&device->disk)
		      : strbuf("the disk with the serial number %s", printable(identity).text);
}

static int check_healthy(const struct grow_request *request, const struct array *array, struct error *err)
{
	const struct member *member =
		list_find(known, &array->members, known->slot != NO_SLOT && known->bad_blocks.count);

	if (!member || request->despite_faults)
		return 0;
	return with_hint(error_refuse(err, code_name(CODE_BAD_BLOCKS), "%s has bad blocks",
				      disk_label(&member->disk).text),
			 err, "Replace it first, or go on with --despite-faults.");
}

static void outline_reshape(const struct container *before, const struct container_set *after,
			    const struct volume *volume, struct plan *plan)
{
	const struct container *container = &after->container;

	for (size_t slot = volume->shape.disks; slot < volume->slots.count; slot++)
		step_describe(
			plan_stage_named(plan, "slot"), "Give slot %zu to %s", slot,
			disk_words(after, container->disks.items[volume->slots.items[slot].disk].identity)
				.text);
	list_each (each, &before->volumes) {
		struct shape to = each->index == volume->index ? volume->new_shape : each->shape;

		to.disks = volume->new_shape.disks;
		if (!shape_equal(&to, &each->shape))
			step_describe(plan_stage_named(plan, "reshape"), "Reshape %s to %s, which holds %s",
				      printable(each->name).text, shape_words(&to).text,
				      size_text(BYTES(shape_array_sectors(&to, each->used_sectors))).text);
	}
	finding_add(&plan->notes, "no-revert", NULL, "An IMSM reshape cannot be reverted.");
	if (shape_data_disks(&volume->shape) == shape_data_disks(&volume->new_shape))
		finding_add(&plan->notes, "slow", NULL,
			    "All data goes through the copy area, so it is written twice.");
	if (volume->new_shape.level == LEVEL_RAID0 && volume->new_shape.disks > volume->shape.disks)
		finding_add(&plan->notes, code_name(CODE_REDUNDANCY), NULL,
			    "A raid0 is lost with any one of its disks, also a new one.");
	plan->effect = EFFECT_BEGUN;
}

static int outline_level(const struct grow_request *request, const struct container *before,
			 const struct container_set *after, const struct volume *volume, struct plan *plan,
			 struct error *err)
{
	const struct container *container = &after->container;
	const size_t spares =
		list_sum(size_t, disk, &container->disks,
			 disk->state == CONTAINER_DISK_SPARE &&
				 imsm_spare_has_room(container, (int)(disk - container->disks.items)));

	step_describe(plan_stage_named(plan, "level"), "Make it a %s; no data moves",
		      shape_words(&volume->shape).text);
	if (volume->shape.level == LEVEL_RAID10) {
		if (spares < volume->shape.disks / 2 && !request->degraded &&
		    request->defaults != GROW_DEFAULTS_MDADM)
			return with_hint(error_refuse(err, "too-few-disks",
						      "the new mirrors take %" PRIu32
						      " spares, and the container has %zu",
						      volume->shape.disks / 2, spares),
					 err,
					 "Name new disks with --add, or accept empty slots with --degraded.");
		if (spares)
			step_describe(plan_stage_named(plan, "rebuild"), "Rebuild the new slots onto spares");
		return 0;
	}
	list_each (disk, &before->disks) {
		const int row = container_find_disk(container, disk->identity);

		if (disk->state == CONTAINER_DISK_ACTIVE && row != NO_DISK &&
		    container->disks.items[row].state == CONTAINER_DISK_SPARE)
			step_describe(plan_stage_named(plan, "spare"), "Make %s a spare",
				      disk_words(after, disk->identity).text);
	}
	finding_add(&plan->warnings, code_name(CODE_REDUNDANCY), NULL,
		    "It will have no redundancy: any failed disk loses all its data.");
	plan_raise_risk(plan, RISK_REDUNDANCY);
	return 0;
}

static const char *log_name(enum consistency consistency)
{
	return consistency == CONSISTENCY_PPL ? "PPL" : "bitmap";
}

int plan_volume_outline(const struct grow_request *request, const struct volume_change *change,
			const struct container *before, const struct container_set *after,
			const struct array *array, struct plan *plan, struct error *err)
{
	const struct volume *old = container_volume(before, change->volume);
	const struct volume *volume = container_volume(&after->container, change->volume);
	const size_t first = plan->steps.count;

	plan_about(plan, array);
	if (change->kind == VOLUME_RESHAPES) {
		TRY(check_healthy(request, array, err));
		outline_reshape(before, after, volume, plan);
	}
	if (change->kind == VOLUME_CHANGES_LEVEL)
		TRY(outline_level(request, before, after, volume, plan, err));
	if (volume->used_sectors != old->used_sectors)
		step_describe(plan_stage_named(plan, "size"), "Use %s of each disk, so that it holds %s",
			      size_text(BYTES(volume->used_sectors)).text,
			      size_text(BYTES(volume->sectors)).text);
	if (volume->consistency != old->consistency && old->log.length)
		step_describe(plan_stage_named(plan, "log"), "Take its %s off", log_name(old->consistency));
	if (volume->consistency != old->consistency && volume->log.length)
		step_describe(plan_stage_named(plan, "log"), "Give it a %s", log_name(volume->consistency));
	plan_begin(plan, "grow",
		   plan->steps.count > first || request->resize_fs ? "Grow %s" : "%s is so already",
		   printable(array->name).text);
	return 0;
}
