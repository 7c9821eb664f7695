#include "grow/plan.h"

#include "base/units.h"
#include "member/plan.h"
#include "plan/cluster_check.h"
#include "reshape/plan_restart.h"

/* No route has more, but for a linear array, which has one for each new disk. */
#define MOST_STAGES (MAX_MEMBERS + 64)
/* What a member moves in a second, reading and writing by turns. */
#define SPINNING_SPEED (50 * MIB)
#define FLASH_SPEED (200 * MIB)

static int redundancy_of(const struct grow_point *point)
{
	return shape_redundancy(&point->shape, point->filled);
}

int route_trace(const struct grow_point *start, const struct goal *goal, struct route *route,
		struct error *err)
{
	*route = (struct route){ .end = *start,
				 .least_sectors = UINT64_MAX,
				 .least_redundancy = redundancy_of(start) };
	for (struct stage stage; route->stages.count < MOST_STAGES;) {
		route->end_sectors = shape_array_sectors(&route->end.shape, route->end.used_sectors);
		route->least_sectors = MIN(route->least_sectors, route->end_sectors);
		route->least_redundancy = MIN(route->least_redundancy, redundancy_of(&route->end));
		TRY(route_next(&route->end, goal, &stage, err));
		if (stage.kind == STAGE_DONE)
			return 0;
		*list_add(&route->stages) = stage;
		route->reshapes += stage.kind == STAGE_RESHAPE;
		if (stage.kind == STAGE_RESHAPE && level_has_parity(stage.reshape.to.level))
			route->backup_sectors =
				MAX(route->backup_sectors, reshape_window_sectors(&stage.reshape));
		grow_point_advance(&route->end, &stage);
	}
	return error_refuse(err, "no-route", "no way to that shape was found");
}

void route_free(struct route *route)
{
	list_clear(&route->stages);
}

static struct strbuf reshape_text(const struct reshape *reshape)
{
	const struct strbuf shift = strbuf("moving the data %s %s", size_text(BYTES(reshape->shift)).text,
					   reshape->backwards ? "up" : "down");

	if (shape_equal(&reshape->from, &reshape->to))
		return strbuf("Reshape, only %s on each member", shift.text);
	return strbuf("Reshape to %s, %s", shape_words(&reshape->to).text,
		      reshape->shift                            ? shift.text
		      : reshape->to.disks > reshape->from.disks ? "with a backup of the first stripes"
		      : reshape->backwards                      ? "with a backup of the last stripes"
								: "in place, backing up window by window");
}

struct strbuf stage_text(const struct stage *stage)
{
	const struct reshape *reshape = &stage->reshape;

	switch (stage->kind) {
	case STAGE_SYNC:
		return strbuf("Let the kernel bring every member into sync");
	case STAGE_LOG_OFF:
	case STAGE_LOG_ON:
		return strbuf("%s the %s", stage->kind == STAGE_LOG_ON ? "Add" : "Remove",
			      stage->consistency == CONSISTENCY_PPL ? "PPL"
								    : consistency_name(stage->consistency));
	case STAGE_ADD:
		return strbuf("Add the disks that wait, as spares");
	case STAGE_APPEND:
		return strbuf("Append a disk");
	case STAGE_RETIRE:
		return strbuf("Erase the superblocks of the disks that are left over");
	case STAGE_LEVEL:
		return strbuf("Convert to %s, which moves no data", shape_words(&reshape->to).text);
	case STAGE_SLOTS:
		return strbuf("Give the mirror %" PRIu32 " slot%s", reshape->to.disks,
			      plural(reshape->to.disks));
	case STAGE_RELABEL:
		return strbuf("Record it as %s, which moves no data", shape_words(&reshape->to).text);
	case STAGE_RESIZE:
		return strbuf("Use %s of each member", size_text(BYTES(reshape->used_sectors)).text);
	case STAGE_RESHAPE:
		return reshape_text(reshape);
	default:
		return strbuf("Finish");
	}
}

static int check_size(const struct grow_request *request, const struct grow_facts *facts, struct plan *plan,
		      struct error *err)
{
	const struct array *array = facts->members->array;
	const struct array_contents *contents = facts->contents;
	const uint64_t least = facts->route->least_sectors;

	if (request->resize_fs && !array_contents_can_grow(contents))
		return with_hint(error_refuse(err, "cannot-resize-fs",
					      "--resize-fs grows partition tables, LUKS, LVM, ext4, XFS and "
					      "Btrfs, but %s holds %s",
					      array->device, array_contents_text(contents).text),
				 err, "Leave it out, and grow the contents yourself afterwards.");
	if (!is_shrink(array, least))
		return 0;
	TRY(check_fits(contents, array, least, cut_rule_of(request), err));
	if (contents->gpt_is_damaged) {
		finding_add(&plan->warnings, "damaged-gpt", NULL,
			    "The only intact copy of its partition table, if it has one, is cut off.");
		plan_raise_risk(plan, RISK_DATA);
	}
	if (!contents->sectors && least >= array->sectors)
		return 0;
	if (!contents->sectors) {
		if (!request->cuts_unrecognised)
			finding_add(&plan->warnings, "truncates", NULL, "Whatever lies past %s is lost.",
				    size_text(BYTES(least)).text);
		plan_raise_risk(plan, RISK_DATA);
		return 0;
	}
	finding_add(&plan->notes, "fits", NULL, "It holds %s, which ends at %s and so fits.",
		    content_text(&contents->content).text, size_text(BYTES(contents->sectors)).text);
	if (contents->gpt_sectors > least)
		finding_add(&plan->notes, "gpt-backup", NULL,
			    "Its GPT is first rewritten for the new size, with the same partitions.");
	return 0;
}

static int check_disk_count(const struct grow_request *request, const struct grow_facts *facts,
			    struct error *err)
{
	const struct route *route = facts->route;
	const struct shape *end = &route->end.shape;
	const bool has_mdadm_defaults = request->defaults == GROW_DEFAULTS_MDADM;
	uint32_t empty = 0;

	for (uint32_t slot = 0; slot < end->disks; slot++)
		empty += !route->end.filled[slot];
	if (request->add.count && end->level <= LEVEL_RAID0 &&
	    end->disks < facts->point->shape.disks + request->add.count &&
	    facts->point->shape.level <= LEVEL_RAID0)
		return error_usage(err, "%s has no spares, so it needs a slot for each disk that is added",
				   level_name(end->level));
	if (!empty || request->degraded || (has_mdadm_defaults && !route->reshapes) ||
	    shapes_agree(&facts->point->shape, end))
		return 0;
	return with_hint(error_refuse(err, "too-few-disks", "%s needs %" PRIu32 " more disk%s",
				      shape_words(end).text, empty, plural(empty)),
			 err, "Give %s with --add DEVICE, or accept a degraded array with %s.",
			 empty == 1 ? "one" : "them", has_mdadm_defaults ? "--force" : "--degraded");
}

/* A reshape reads and rewrites every sector, which is when a weak disk gives out. */
static int check_health(const struct grow_request *request, const struct grow_facts *facts, struct plan *plan,
			struct error *err)
{
	const struct array *array = facts->members->array;

	list_each (member, &array->members) {
		const struct smart *smart =
			facts->smarts ? &facts->smarts[member - array->members.items] : NULL;
		const struct strbuf replace = strbuf("mdkeep replace %s %s NEW-DISK", array_word(array).text,
						     shell_word(member->disk.path).text);
		const bool is_grave = member->bad_blocks.count || member->uncorrected_reads || member->hung ||
				      (smart && (smart->failing || smart->counts[SMART_PENDING]));
		struct strbuf fault = smart ? smart_worsening(NULL, smart) : (struct strbuf){ 0 };

		if (member->bad_blocks.count)
			fault = strbuf("it has %zu bad block range%s", member->bad_blocks.count,
				       plural(member->bad_blocks.count));
		else if (member->hung || member->uncorrected_reads)
			fault = strbuf("it %s",
				       member->hung ? "does not answer" : "has sectors that it cannot read");
		else if (!fault.text[0] && (member->read_errors || member->write_error))
			fault = strbuf("it has had %s errors", member->write_error ? "write" : "read");
		if (!fault.text[0] || !member_has_data_area(member))
			continue;
		if (is_grave && !request->despite_faults)
			return with_hint(
				error_refuse(err, "member-faults", "%s may not survive a reshape: %s",
					     disk_label(&member->disk).text, fault.text),
				err, "Replace it first: %s\nTo go on regardless, add --despite-faults.",
				replace.text);
		finding_add(&plan->warnings, "member-faults", replace.text,
			    "%s may not survive a reshape: %s.", disk_label(&member->disk).text, fault.text);
		plan_raise_risk(plan, RISK_REDUNDANCY);
	}
	return 0;
}

int refuse_root_reshape(const struct array *array, const char *reason, struct error *err)
{
	return with_hint(
		error_refuse(err, "root-array",
			     "the system runs from %s, and would not boot again before the reshape has "
			     "ended: %s",
			     array->device, reason),
		err,
		"Reshape it from a live system, or keep one at hand and use mdkeep grow with "
		"--despite-initramfs.");
}

static const char *initramfs_obstacle(const struct grow_facts *facts)
{
	if (facts->route->backup_sectors)
		return "its initramfs cannot reach the backup file";
	list_each (stage, &facts->route->stages)
		if (stage->kind == STAGE_RESHAPE && !reshape_guards_itself(&stage->reshape))
			return "the members have so little headroom that a helper must pace it, and its "
			       "initramfs runs none";
	return facts->config_fixes_shape
		       ? "its ARRAY line, which the initramfs copies, gives the old level or "
			 "number of disks"
		       : NULL;
}

static int check_boot(const struct grow_request *request, const struct grow_facts *facts, struct plan *plan,
		      struct error *err)
{
	const char *obstacle = facts->holds_root ? initramfs_obstacle(facts) : NULL;

	if (facts->holds_boot)
		finding_add(
			&plan->warnings, "boot-loader", NULL,
			"/boot lies on it, and a boot loader may not read it until the reshape has ended.");
	if (!obstacle)
		return 0;
	if (!request->despite_initramfs) {
		refuse_root_reshape(facts->members->array, obstacle, err);
		if (facts->config_fixes_shape)
			error_set_hint(err,
				       "Update both first: mdkeep config save --boot-image rebuild\nTo go on "
				       "regardless: mdkeep grow, with --despite-initramfs.");
		return -EPERM;
	}
	finding_add(&plan->warnings, "root-array", NULL,
		    "Until the reshape has ended, the system cannot boot by itself: %s.", obstacle);
	plan_raise_risk(plan, RISK_DATA);
	return 0;
}

static bool needs_driver_options(const struct route *route)
{
	return list_any(stage, &route->stages,
			stage->kind == STAGE_RESHAPE && stage->reshape.shift &&
				!reshape_guards_itself(&stage->reshape));
}

static int check_mdadm(const struct grow_request *request, const struct grow_facts *facts, struct error *err)
{
	if (!facts->mdadm_assembles || request->despite_mdadm || !needs_driver_options(facts->route))
		return 0;
	return with_hint(
		error_refuse(
			err, "mdadm-resumes",
			"after a crash mdadm would start %s, and the members have too little headroom for it "
			"to resume the reshape safely",
			printable(facts->members->array->name).text),
		err,
		"Name a --backup-file on persistent storage, or let mdkeep take mdadm's place.\n"
		"To go on regardless: mdkeep grow, with --despite-mdadm.");
}

static uint64_t estimate_seconds(const struct grow_facts *facts)
{
	uint64_t speed = FLASH_SPEED, bytes = 0, used = facts->point->used_sectors, added = 0;

	list_each (member, &facts->members->array->members)
		speed = member->disk.rotational ? SPINNING_SPEED : speed;
	list_each (stage, &facts->route->stages) {
		const struct reshape *reshape = &stage->reshape;
		const bool is_in_place = !reshape->shift && reshape->to.disks == reshape->from.disks;

		if (stage->kind == STAGE_RESHAPE)
			bytes += BYTES(used) * (is_in_place ? 2 : 1);
		if (stage->kind == STAGE_SYNC)
			bytes += BYTES(TAKE(added) ?: used) / 2;
		added = stage->kind == STAGE_RESIZE ? reshape->used_sectors - MIN(used, reshape->used_sectors)
						    : added;
		used = reshape->used_sectors;
	}
	return divide_up(bytes, MIN(speed, facts->speed_limit ?: speed));
}

static void tell_of_reshapes(const struct grow_facts *facts, struct plan *plan)
{
	const struct route *route = facts->route;
	const struct strbuf word = array_word(facts->members->array);
	bool is_revertible = true;

	if (route->backup_sectors)
		finding_add(&plan->notes, "backup", NULL,
			    "The members have no headroom to move the data aside, so what is being moved is "
			    "saved in %s. After a crash the array needs that file to start.",
			    printable(facts->backup_path).text);
	else
		finding_add(&plan->notes, "crash-safe", NULL,
			    "After a crash it resumes from the members alone.");
	if (needs_driver_options(route))
		finding_add(&plan->warnings, code_name(CODE_LITTLE_ROOM), NULL,
			    "The data moves aside by so little that it is safe only while mdkeep paces it. "
			    "Until it is done, assemble the array with nothing else.");
	list_each (stage, &route->stages)
		if (stage_needs_restart(stage))
			finding_add(&plan->notes, "restart", NULL,
				    "As the reshape to %s begins, the array is stopped for a moment, so it "
				    "must not be in use then.",
				    shape_words(&stage->reshape.to).text);
	list_each (stage, &route->stages)
		is_revertible &= stage->kind != STAGE_RESHAPE ||
				 can_revert(facts->point->version, &stage->reshape.from, &stage->reshape.to);
	finding_add(&plan->notes, "revert", strbuf("mdkeep grow %s --revert", word.text).text, "%s",
		    is_revertible
			    ? "While data is moving, it can be reverted, with the array not in use."
			    : "With metadata 0.90, reverting it takes a second reshape after the first.");
}

static void tell(const struct grow_facts *facts, struct plan *plan)
{
	const struct route *route = facts->route;
	const struct array *array = facts->members->array;
	const int before = redundancy_of(facts->point), after = redundancy_of(&route->end);
	const uint64_t seconds = estimate_seconds(facts);
	uint64_t end_sectors = route->end_sectors;

	if (array->shape.level == LEVEL_LINEAR) {
		end_sectors = array->sectors;
		list_each (device, facts->members->waiting)
			end_sectors +=
				device->disk.sectors - MIN(device->disk.sectors, facts->point->data_offset);
	}
	finding_add(&plan->notes, "before", NULL, "Now: %s; %s.", shape_words(&array->shape).text,
		    size_text(BYTES(array->sectors)).text);
	finding_add(&plan->notes, "after", NULL, "After: %s; %s.", shape_words(&route->end.shape).text,
		    size_text(BYTES(end_sectors)).text);
	finding_add(&plan->notes, code_name(CODE_REDUNDANCY), NULL,
		    "Disks that can fail: %d now, %d meanwhile, %d after.", before, route->least_redundancy,
		    after);
	finding_add(
		&plan->notes, "time", NULL, "Estimated time: %s.",
		seconds ? strbuf("about %s, while the array stays in use", duration_text(seconds).text).text
			: "a moment");
	if (route->reshapes)
		tell_of_reshapes(facts, plan);
	else
		finding_add(&plan->notes, "revert", NULL,
			    "It has no reshape to revert: to go back, grow it again.");
	if (route->least_redundancy >= before)
		return;
	plan_raise_risk(plan, RISK_REDUNDANCY);
	if (route->least_redundancy)
		finding_add(&plan->warnings, code_name(CODE_REDUNDANCY), NULL,
			    "It will survive fewer failures than now.");
	else
		finding_add(&plan->warnings, code_name(CODE_REDUNDANCY), NULL,
			    "%s, the failure of one disk loses the array.",
			    after ? "For part of the way" : "Afterwards");
}

/* The writes to a new disk are known already, given the log that the array will have by then. */
static int add_new_member(const struct grow_request *request, const struct grow_facts *facts,
			  const struct device *device, enum consistency consistency, struct plan *plan,
			  struct error *err)
{
	AUTO(plan_free) struct plan child = { 0 };
	const struct add_options options = { .mode = ADD_SPARE, .overwrite = request->overwrite };
	struct super peer = *facts->members->peer;
	const bool has_bitmap = consistency == CONSISTENCY_BITMAP && facts->bitmap->version;

	if (consistency == CONSISTENCY_RESYNC)
		peer.features &= ~(uint32_t)(FEATURE_BITMAP | FEATURE_PPL | FEATURE_MULTIPLE_PPLS);
	if (peer.shape.level == LEVEL_LINEAR)
		peer.used_sectors = 0;

	const struct add_facts adding = { facts->members->array, &peer, has_bitmap ? facts->bitmap : NULL,
					  .device = device };

	if (level_is_redundant(facts->goal->shape.level) && !level_has_parity(facts->goal->shape.level))
		TRY(member_check_apart(&options, &adding, NULL, plan, err));
	TRY(plan_new_member(&options, &adding, &child, err));
	plan_nest(plan, STEP_STAGE, &child)->name = xstrdup("add");
	return 0;
}

static int add_stages(const struct grow_request *request, const struct grow_facts *facts, struct plan *plan,
		      struct error *err)
{
	static const char *const names[] = {
		[STAGE_SYNC] = "sync",     [STAGE_LOG_OFF] = "log-off", [STAGE_LOG_ON] = "log-on",
		[STAGE_ADD] = "add",       [STAGE_APPEND] = "add",      [STAGE_RETIRE] = "wipe",
		[STAGE_LEVEL] = "level",   [STAGE_SLOTS] = "slots",     [STAGE_RELABEL] = "relabel",
		[STAGE_RESIZE] = "resize", [STAGE_RESHAPE] = "reshape",
	};
	const device_list *waiting = facts->members->waiting;
	struct grow_point point = *facts->point;
	size_t added = 0;

	for (size_t i = 0; facts->rooms && i < facts->rooms->count; i++)
		if (facts->rooms->items[i].wanted_sectors)
			step_describe(plan_stage_named(plan, "enlarge"), "Enlarge the partition %s to %s",
				      disk_label(&facts->rooms->items[i].disk).text,
				      size_text(BYTES(facts->rooms->items[i].wanted_sectors)).text);
	list_each (stage, &facts->route->stages) {
		const size_t end =
			MIN(waiting->count,
			    stage->kind == STAGE_ADD ? SIZE_MAX : added + (stage->kind == STAGE_APPEND));

		if (added == end)
			step_describe(plan_stage_named(plan, names[stage->kind]), "%s",
				      stage_text(stage).text);
		for (; added < end; added++)
			TRY(add_new_member(request, facts, &waiting->items[added], point.consistency, plan,
					   err));
		grow_point_advance(&point, stage);
	}
	for (size_t i = 0; facts->resize_steps && i < facts->resize_steps->count; i++)
		step_describe(plan_stage_named(plan, "resize-fs"), "%s", facts->resize_steps->items[i]);
	return 0;
}

int plan_grow(const struct grow_request *request, const struct grow_facts *facts, struct plan *plan,
	      struct error *err)
{
	const struct array *array = facts->members->array;
	const struct route *route = facts->route;
	const size_t changes = route->stages.count - (route->stages.count && route->stages.items[0].is_last);

	TRY(refuse_if_clustered(array, "grow", err));
	if (request->bitmap.nodes)
		TRY(check_can_cluster(facts->members->peer, request->bitmap.nodes, err));
	plan_about(plan, array);
	if (facts->rooms)
		rooms_explain(array, facts->rooms, plan);
	if (!changes && !(facts->resize_steps && facts->resize_steps->count)) {
		TRY(check_size(request, facts, plan, err));
		plan_begin(plan, "grow", "%s is already %s, using %s of each", printable(array->name).text,
			   shape_words(&array->shape).text,
			   size_text(BYTES(facts->point->used_sectors)).text);
		return 0;
	}
	plan_begin(plan, "grow", "Change %s", printable(array->name).text);
	TRY(check_disk_count(request, facts, err));
	TRY(check_size(request, facts, plan, err));
	TRY(loss_check_route(array, facts->point, route, request->accepts_loss, plan, err));
	if (route->reshapes) {
		TRY(check_health(request, facts, plan, err));
		TRY(check_boot(request, facts, plan, err));
		TRY(check_mdadm(request, facts, err));
	}
	TRY(add_stages(request, facts, plan, err));
	tell(facts, plan);
	return 0;
}

void plan_grow_cancel(const struct array *array, bool has_job, struct plan *plan)
{
	plan_about(plan, array);
	plan_begin(plan, "grow", has_job ? "Cancel the grow of %s" : "No grow of %s is pending",
		   printable(array->name).text);
	if (has_job)
		step_describe(plan_action(plan, "cancel"), "Forget the steps that have not begun");
	if (has_job && array->reshaping)
		finding_add(&plan->notes, "reshape-goes-on", NULL,
			    "The reshape that is under way goes on to its end.");
}

void plan_grow_revert(const struct array *array, const struct goal *goal, struct plan *plan)
{
	plan_about(plan, array);
	plan_begin(plan, "grow", "Revert the reshape of %s", printable(array->name).text);
	if (can_revert(array->version, &array->shape, &array->new_shape))
		step_describe(plan_action(plan, "reverse"), "Halt the reshape, stop the array, reverse the "
							    "reshape in its superblocks, and start it");
	else
		step_describe(
			plan_action(plan, "reshape-back"),
			"Let it end, as metadata 0.90 cannot record it in reverse, and then reshape it back");
	finding_add(&plan->notes, "after", NULL, "After: %s.", shape_words(&goal->shape).text);
}
