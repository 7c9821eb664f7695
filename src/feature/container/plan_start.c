#include "container/plan_start.h"

#include "base/units.h"
#include "container/plan_reshape.h"
#include "format/imsm.h"
#include "model/placement.h"

struct array_ref container_ref(const struct container *container)
{
	struct array_ref ref = { .uuid = container->uuid, .level = LEVEL_UNKNOWN };

	STRING_SET(ref.external, container_format_name(container->format));
	return ref;
}

struct array_ref volume_ref(const char *container_node, const struct volume *volume)
{
	struct array_ref ref = { .uuid = volume->uuid, .level = volume->shape.level };

	STRING_SET(ref.external, strbuf("/%s/%" PRIu32, container_node, volume->index).text);
	return ref;
}

static uint32_t slot_number(const struct volume *volume, const struct volume_slot *slot)
{
	return (uint32_t)(slot - volume->slots.items);
}

static bool is_readable(const struct container_set *set, const struct volume_slot *slot)
{
	return slot->state == SLOT_IN_SYNC && volume_slot_device(set, slot);
}

int volume_redundancy(const struct container_set *set, const struct volume *volume)
{
	bool in_sync[MAX_MEMBERS] = { 0 };

	if (volume->slots.count != volume->new_shape.disks || shape_check(&volume->shape, IGNORED) < 0)
		return -1;
	list_each (slot, &volume->slots)
		in_sync[slot_number(volume, slot)] = is_readable(set, slot);
	if (!volume->reshaping)
		return shape_redundancy(&volume->shape, in_sync);

	/* Only a shape that holds data counts. */
	const struct imsm_record *record = &imsm_of(&set->container)->record;
	const bool has_ended = record->unit * record->unit_depth >= volume->used_sectors;

	return shapes_redundancy(
		has_ended ? &volume->new_shape : &volume->shape,
		record->unit || record->is_in_copy_area ? &volume->new_shape : &volume->shape, in_sync);
}

const char *volume_unsupported_reason(const struct container *container, const struct volume *volume)
{
	return container->unknown.text[0] ? container->unknown.text : volume->unknown.text;
}

bool container_is_local(const struct container *container, const char *host)
{
	return host && container->host[0] && streq(container->host, host);
}

bool container_lacks_disk(const struct container_set *set)
{
	list_each (disk, &set->container.disks)
		if (disk->state == CONTAINER_DISK_ACTIVE &&
		    !container_set_device(set, (int)(disk - set->container.disks.items)))
			return true;
	return false;
}

/* A volume that runs without the disk has left its data behind, though that may not be on record yet. */
static bool is_left_behind(const struct container_set *set, const struct container_member *member,
			   const array_list *arrays, const char *node)
{
	list_each (array, arrays) {
		const struct volume *volume =
			array_is_volume_in(array, node) && array->state != ARRAY_INACTIVE
				? container_volume(&set->container, array->external.index)
				: NULL;
		const struct member *attached = array_member_on(array, &member->device->disk);

		if (volume && (!attached || attached->is_container_only) &&
		    list_any(slot, &volume->slots, slot->disk == member->row && slot->state != SLOT_FAILED))
			return true;
	}
	return false;
}

static void release_outdated(const struct container_set *set, const struct array *held, struct plan *plan)
{
	list_each (member, &held->members)
		if (member->disk.gone || list_any(known, &set->members,
						  disk_same(&known->device->disk, &member->disk) &&
							  !container_member_counts(set, known)))
			step_describe(plan_member_state(plan, &member->disk, "remove"),
				      "Release %s, which is no longer a member",
				      disk_label(&member->disk).text);
}

void plan_fill_container(const struct container_set *set, const array_list *arrays, struct plan *plan)
{
	const struct array *held = list_find(array, arrays, streq(array->node, plan->ref.node));
	const struct strbuf path =
		plan->ref.link[0] ? printable(plan->ref.link) : strbuf("/dev/%s", plan->ref.node);

	if (!held)
		plan_add(plan, STEP_PREPARE);
	list_each (member, &set->members) {
		const struct disk *disk = &member->device->disk;

		if (held && array_member_on(held, disk))
			continue;
		if (!container_member_counts(set, member) ||
		    is_left_behind(set, member, arrays, plan->ref.node)) {
			finding_add(
				&plan->warnings, code_name(CODE_LEFT_OUT),
				strbuf("mdkeep add %s %s", plan->ref.node, shell_word(disk->path).text).text,
				"Left out: %s %s.", disk_label(disk).text,
				member->why.text[0] ? member->why.text : "has failed, or has missed writes");
			continue;
		}

		const struct placement placement = placement_in_container(&set->container, member->row);

		step_describe(plan_place(plan, member->device, &placement), "Put %s into the container %s",
			      disk_label(disk).text, path.text);
	}
	/* While a volume runs, its metadata monitor decides. */
	if (held && !list_any(array, arrays, array_is_volume_in(array, held->node)))
		release_outdated(set, held, plan);
	if (!held)
		plan_add(plan, STEP_START);
}

void plan_assemble_container(const struct container_set *set, const array_list *arrays, struct plan *plan)
{
	const struct strbuf name = printable(plan->ref.link[0] ? plan->ref.link : plan->ref.node);

	plan_fill_container(set, arrays, plan);
	plan_begin(plan, "assemble",
		   plan->steps.count ? "Assemble %s container %s"
				     : "The %s container %s is assembled already",
		   plan->ref.external, name.text);
}

void plan_volume_runs(const struct array *array, struct plan *plan)
{
	plan_begin(plan, "assemble", "%s is already running", printable(array_path(array)).text);
	plan_about(plan, array);
}

/* A refusal that gives every slot's disk and standing. */
static int refuse(const struct volume_facts *facts, const char *code, const char *reason, struct error *err)
{
	const struct volume *volume = facts->volume;

	error_set(err, ERROR_REFUSED, code, "%s (%s, %" PRIu32 " slots) was not started: %s",
		  printable(volume->name).text, level_name(volume->shape.level), volume->shape.disks, reason);
	list_each (slot, &volume->slots) {
		const struct device *device = volume_slot_device(facts->set, slot);

		error_add_line(err, "slot %" PRIu32 ": %s%s", slot_number(volume, slot),
			       device ? disk_label(&device->disk).text
			       : slot->state == SLOT_FAILED
				       ? "failed"
				       : "absent, though it was in the volume when it last ran",
			       device && slot->state == SLOT_REBUILDING ? ", partly rebuilt" : "");
	}
	return -EPERM;
}

static struct strbuf command_for(const struct volume *volume)
{
	return strbuf("mdkeep assemble %s", uuid_text(&volume->uuid).text);
}

static int check_understood(const struct volume_facts *facts, struct error *err)
{
	const char *why = volume_unsupported_reason(&facts->set->container, facts->volume);

	if (!*why)
		return 0;
	if (facts->volume->hides_rebuild)
		return with_hint(
			refuse(facts, "unsupported", why, err), err,
			"Find that disk by trials, which write nothing: mdkeep rescue %s\n"
			"Then stop the container, and name all its other disks: %s DEVICE... --force",
			uuid_text(&facts->volume->uuid).text, command_for(facts->volume).text);
	return with_hint(
		refuse(facts, "unsupported", why, err), err,
		"Its disks alone may not hold its data. Use the firmware's own setup program or driver.");
}

static int check_losses(const struct volume_options *options, const struct volume_facts *facts,
			struct plan *plan, struct error *err)
{
	const struct volume *volume = facts->volume;
	const int redundancy = volume_redundancy(facts->set, volume);

	if (redundancy < 0)
		return with_hint(
			refuse(facts, code_name(CODE_TOO_FEW_MEMBERS), "too few members are current", err),
			err,
			"Connect any absent disk and run it again. Do not create the volume anew.\n%s"
			"To see how to recover, without writing: mdkeep rescue %s",
			options->force ? ""
				       : strbuf("To take back the disks that failed last: %s --force\n",
						command_for(volume).text)
						 .text,
			uuid_text(&volume->uuid).text);
	if (!options->degraded && !options->force &&
	    list_any(slot, &volume->slots,
		     slot->state != SLOT_FAILED && !volume_slot_device(facts->set, slot)))
		return with_hint(refuse(facts, code_name(CODE_NEEDS_DEGRADED),
					"it lacks a member that it had when it last ran", err),
				 err, "Connect the disk and run it again, or start without it: %s --degraded",
				 command_for(volume).text);
	if (list_any(slot, &volume->slots, !is_readable(facts->set, slot)))
		finding_add(&plan->warnings, code_name(CODE_DEGRADED),
			    strbuf("mdkeep status %s", plan->ref.node).text,
			    "It starts degraded: %d more member%s can fail.", redundancy,
			    plural((uint64_t)redundancy));
	return 0;
}

static bool has_bad_log(const struct volume_facts *facts, const struct volume_slot *slot)
{
	return facts->has_bad_log && facts->has_bad_log[slot_number(facts->volume, slot)];
}

/* A dirty volume shows no checkpoint, so only IMSM's own record tells that a full resync was under way. */
static bool is_repairing(const struct container *container, const struct volume *volume)
{
	if (container->format != CONTAINER_IMSM)
		return false;

	const struct imsm_volume *stored = &imsm_of(container)->volumes.items[volume->index];

	return imsm_is_migrating(stored, IMSM_MIGRATION_REPAIR) ||
	       (imsm_is_migrating(stored, IMSM_MIGRATION_CHECK) && (stored->status & IMSM_VOLUME_REPAIRS));
}

/*
 * The kernel takes a replayed PPL for the whole resync. That is wrong if a member's log is lost, or if parity
 * was still to be made elsewhere.
 */
static bool log_covers_resync(const struct volume_facts *facts)
{
	const struct volume *volume = facts->volume;

	if (volume->consistency == CONSISTENCY_PPL &&
	    (volume->is_first_sync || is_repairing(&facts->set->container, volume) ||
	     (volume->resync_offset && volume->resync_offset != RESYNC_DONE)))
		return false;
	return !list_any(slot, &volume->slots, slot->state == SLOT_IN_SYNC && has_bad_log(facts, slot));
}

/* As it is to run. */
static int settle_resync(const struct volume_options *options, const struct volume_facts *facts,
			 struct volume *running, struct plan *plan, struct error *err)
{
	const struct volume *volume = facts->volume;

	/* A write that was in flight may lie before the checkpoint. */
	if (volume->is_dirty)
		running->resync_offset = 0;
	if (running->resync_offset == RESYNC_DONE || !level_has_parity(volume->new_shape.level) ||
	    !list_any(slot, &volume->slots, !is_readable(facts->set, slot)) ||
	    (volume->consistency == CONSISTENCY_PPL && log_covers_resync(facts)))
		return 0;

	const char *harm =
		volume->is_first_sync
			? "lacks a member and its first sync has not ended, so data may read back wrong"
			: "was not stopped cleanly and lacks a member, so stripes that were being written "
			  "may read back wrong";

	if (!options->force && !facts->kernel_starts_dirty_degraded)
		return with_hint(
			refuse(facts, code_name(CODE_DIRTY_DEGRADED), strbuf("it %s", harm).text, err), err,
			"Connect the absent disk if you can. To accept the risk: %s --force",
			command_for(volume).text);
	finding_add(&plan->warnings, code_name(CODE_DIRTY_DEGRADED), NULL, "It %s.", harm);
	if (options->force) {
		running->resync_offset = RESYNC_DONE;
		plan_raise_risk(plan, RISK_DATA);
	}
	return 0;
}

static void renew_logs(const struct volume_facts *facts, enum start_mode mode, struct volume *running,
		       struct plan *plan)
{
	const struct volume *volume = facts->volume;
	const bool drops_all = running->resync_offset == 0 && !log_covers_resync(facts);

	if (!volume->log.length)
		return;
	if (mode == START_READ_ONLY && list_any(slot, &volume->slots, has_bad_log(facts, slot))) {
		running->consistency = CONSISTENCY_RESYNC;
		return;
	}
	list_each (slot, &volume->slots) {
		const struct device *device = volume_slot_device(facts->set, slot);

		if (!device || !(drops_all || has_bad_log(facts, slot)))
			continue;
		plan_volume_log(plan, device, &facts->set->container, volume, slot->data_offset);
		plan->targets.items[plan_target(plan, device)].shared = true;
	}
}

int plan_start_volume(const struct volume_options *options, const struct volume_facts *facts,
		      struct plan *plan, struct error *err)
{
	const struct volume *volume = facts->volume;
	const enum start_mode mode = volume->read_only ? START_READ_ONLY : options->mode;
	struct volume running = *volume;

	plan_begin(plan, "assemble", "Assemble %s volume %s", level_name(volume->shape.level),
		   printable(volume->name).text);
	TRY(check_understood(facts, err));
	TRY(check_losses(options, facts, plan, err));
	TRY(settle_resync(options, facts, &running, plan, err));
	if (volume->read_only && options->mode != START_READ_ONLY)
		finding_add(&plan->warnings, "read-only", NULL, "Its metadata marks it as read-only.");
	if (facts->remains)
		step_describe(plan_stop_node(plan, facts->remains->node), "Stop the inactive %s",
			      facts->remains->device);
	renew_logs(facts, mode, &running, plan);
	if (facts->kernel_lacks_bitmap) {
		running.consistency = CONSISTENCY_RESYNC;
		finding_add(&plan->notes, "no-bitmap", NULL,
			    "This kernel cannot use its bitmap, so a crash is followed by a full resync.");
	}
	if (volume->reshaping)
		return plan_run_reshaping(facts, &running, mode, plan, err);
	plan_run_volume(facts->set, &running, mode, plan);
	if (imsm_awaits_disks(&facts->set->container, volume->index, &running.new_shape))
		plan->effect = EFFECT_BEGUN;
	return 0;
}

struct step *plan_volume_hold(const struct array *array, bool is_held, struct plan *plan)
{
	return plan_attribute(plan, "metadata_version", "external:%c%s/%" PRIu32, is_held ? '-' : '/',
			      array->external.container, array->external.index);
}

void plan_volume_writable(const struct array *array, bool writable, struct plan *plan)
{
	const bool has_monitor = level_is_redundant(array->shape.level);
	const char *wanted = writable ? "writable" : "read-only";

	plan_begin(plan, "mode", "Make %s %s", printable(array_path(array)).text, wanted);
	plan_about(plan, array);
	if (!writable && has_monitor)
		plan_action(plan, "clean");
	step_describe(plan_volume_hold(array, !writable, plan), "Make it %s", wanted);
	if (!writable || !has_monitor)
		plan_attribute(plan, "array_state", writable ? "active" : "readonly");
	if (has_monitor)
		plan_action(plan, writable ? "release" : "record");
}
