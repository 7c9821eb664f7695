#include "assemble/plan.h"

#include "format/geometry.h"
#include "plan/force.h"
#include "plan/metadata.h"

struct assembly {
	const struct assemble_options *options;
	const struct assemble_facts *facts;
	struct member_set member_set;
	struct strbuf name;    /* for messages */
	struct strbuf command; /* that names this array to assemble */
	bool is_forced;
	bool is_held;
	bool records_layout;
};

static void assembly_free(struct assembly *assembly)
{
	member_set_free(&assembly->member_set);
}

static bool slot_has_candidate(const struct member_set *member_set, int slot, bool joining_only)
{
	return list_any(candidate, &member_set->candidates,
			candidate->slot == slot &&
				(candidate_joins(candidate) || candidate->is_deferred || !joining_only));
}

/* A refusal that gives every member's slot, age and standing. */
static int refuse(const struct assembly *assembly, const char *code, const char *reason, struct error *err)
{
	const struct member_set *member_set = &assembly->member_set;

	error_set(err, ERROR_REFUSED, code, "%s (%s, %" PRIu32 " slots) was not started: %s",
		  assembly->name.text, level_name(member_set->freshest->shape.level),
		  super_slots(member_set->freshest), reason);
	list_each (candidate, &member_set->candidates)
		error_add_line(err, "%s", candidate_text(member_set, candidate).text);
	for (int slot = 0; slot < (int)super_slots(member_set->freshest); slot++)
		if (!slot_has_candidate(member_set, slot, false))
			error_add_line(err, "slot %d: %s", slot,
				       super_slot_filled(member_set->freshest, (uint32_t)slot)
					       ? "absent, though it was in the array when it last ran"
					       : "absent");
	return -EPERM;
}

/* The command that starts the array from one side's devices alone. */
static char *side_command(const struct assembly *assembly, bool split_side)
{
	struct text text = { 0 };

	text_addf(&text, "%s --degraded --read-only", assembly->command.text);
	list_each (candidate, &assembly->member_set.candidates)
		if (split_side ? candidate->freshness == FRESHNESS_SPLIT
			       : candidate->freshness == FRESHNESS_CURRENT)
			text_addf(&text, " %s", shell_word(candidate->device->disk.path).text);
	return text_take(&text);
}

static int check_rivals(const struct assembly *assembly, struct error *err)
{
	const struct member_set *member_set = &assembly->member_set;

	if (member_set_find(member_set, FRESHNESS_DUPLICATE))
		return with_hint(
			refuse(assembly, code_name(CODE_DUPLICATE),
			       "two devices claim to be the same member, as a clone or a second path does",
			       err),
			err, "Name the devices to use, one for each slot: %s DEVICE...",
			assembly->command.text);
	if (member_set_find(member_set, FRESHNESS_SPLIT) && !member_set_is_whole(member_set)) {
		AUTO_FREE char *one = side_command(assembly, false);
		AUTO_FREE char *other = side_command(assembly, true);

		return with_hint(
			refuse(assembly, code_name(CODE_SPLIT),
			       "its members have diverged (split brain), and each side may hold writes that "
			       "the other lacks",
			       err),
			err,
			"Look at each side in turn, then start the one to keep without --read-only:\n%s\n%s",
			one, other);
	}
	return 0;
}

static int refuse_too_few(const struct assembly *assembly, struct error *err)
{
	AUTO(member_set_free) struct member_set trial = assembly->member_set;

	list_detach(&trial.candidates);
	refuse(assembly, code_name(CODE_TOO_FEW_MEMBERS), "too few members are current", err);
	if (force_choose(&trial))
		error_set_hint(err,
			       "Connect any absent disk. Else see what taking the stale ones back would "
			       "risk: %s --force --dry-run",
			       assembly->command.text);
	else
		error_set_hint(err, "Connect the absent disks and run it again; forcing cannot give "
				    "consistent data from these. "
				    "Do not create the array anew.");
	return -EPERM;
}

static int force_if_too_few(struct assembly *assembly, struct plan *plan, struct error *err)
{
	struct member_set *member_set = &assembly->member_set;

	if (member_set_redundancy(member_set) >= 0)
		return 0;
	if (!assembly->options->force || !force_choose(member_set))
		return refuse_too_few(assembly, err);

	const int fresher = force_fresher_absentee(member_set);

	if (fresher != NO_SLOT && assembly->options->mode != START_READ_ONLY)
		return with_hint(refuse(assembly, "fresher-absent",
					strbuf("the absent member of slot %d has writes that the stale one "
					       "missed, so the data would be wrong",
					       fresher)
						.text,
					err),
				 err,
				 "Connect that disk, or a copy of it. If it is gone for good, save what you "
				 "can: %s --force --read-only",
				 assembly->command.text);
	assembly->is_forced = true;
	list_each (candidate, &member_set->candidates)
		if (candidate->forced)
			finding_add(&plan->warnings, "forced", NULL,
				    "%s is taken back in slot %d, %" PRIu64
				    " events behind. What was written after it dropped out may be lost or "
				    "corrupt: check the filesystem before trusting it.",
				    disk_label(&candidate->device->disk).text, candidate->slot,
				    member_set->freshest->events - candidate->super->events);
	return 0;
}

static int check_losses(struct assembly *assembly, struct plan *plan, struct error *err)
{
	const struct member_set *member_set = &assembly->member_set;
	const bool lacks_journal = (member_set->freshest->features & FEATURE_JOURNAL) &&
				   !member_set_find(member_set, FRESHNESS_JOURNAL);
	bool lacks_member = false;

	for (uint32_t slot = 0; slot < super_slots(member_set->freshest); slot++)
		lacks_member |= super_slot_filled(member_set->freshest, slot) &&
				!slot_has_candidate(member_set, (int)slot, true);
	assembly->is_held =
		(lacks_member || lacks_journal) && !assembly->options->degraded && !assembly->options->force;
	if (assembly->is_held && assembly->options->hold_degraded)
		return 0;
	if (assembly->is_held)
		return with_hint(refuse(assembly, code_name(CODE_NEEDS_DEGRADED),
					lacks_member ? "it lacks a member that it had when it last ran"
						     : "it lacks its journal",
					err),
				 err, "Connect the disk and run it again, or start without it: %s --degraded",
				 assembly->command.text);
	if (lacks_journal)
		finding_add(&plan->warnings, "journal-missing", NULL,
			    "Without its journal it starts read-only.");
	if (!member_set_is_whole(member_set))
		finding_add(
			&plan->warnings, code_name(CODE_DEGRADED),
			strbuf("mdkeep status %s", shell_word(assembly->facts->wanted_name.name).text).text,
			"It starts degraded: %d more member%s can fail.", member_set_redundancy(member_set),
			plural((uint64_t)member_set_redundancy(member_set)));
	return 0;
}

static int check_dirty_degraded(struct assembly *assembly, struct plan *plan, struct error *err)
{
	if (!member_set_is_dirty_and_degraded(&assembly->member_set))
		return 0;
	if (!assembly->options->force && !assembly->facts->kernel_starts_dirty_degraded)
		return with_hint(refuse(assembly, code_name(CODE_DIRTY_DEGRADED),
					"it was not stopped cleanly and lacks a member, so stripes that were "
					"being written may read back wrong",
					err),
				 err, "Connect the absent disk if you can. To accept the risk: %s --force",
				 assembly->command.text);
	assembly->is_forced |= assembly->options->force;
	finding_add(&plan->warnings, code_name(CODE_DIRTY_DEGRADED), NULL,
		    "It was not stopped cleanly and lacks a member: stripes that were being written may read "
		    "back wrong.");
	return 0;
}

static bool has_ambiguous_zone(const struct member_set *member_set)
{
	uint64_t sectors[MAX_MEMBERS] = { 0 };

	list_each (candidate, &member_set->candidates)
		if (candidate->freshness == FRESHNESS_CURRENT)
			sectors[candidate->slot] = candidate->super->data_sectors;
	return raid0_layout_matters(&member_set->freshest->shape, sectors);
}

static int check_raid0_layout(struct assembly *assembly, struct plan *plan, struct error *err)
{
	const struct super *super = assembly->member_set.freshest;
	const uint32_t wanted = assembly->options->raid0_layout;

	if (super->shape.level != LEVEL_RAID0)
		return wanted ? error_usage(err, "a layout can be given only for raid0") : 0;
	assembly->records_layout =
		wanted && (wanted != super->shape.layout || !(super->features & FEATURE_RAID0_LAYOUT));
	if (assembly->records_layout && super->version == SUPER_0_90)
		return error_refuse(
			err, "raid0-layout",
			"metadata 0.90 cannot record a layout; set the raid0 module's default_layout");
	if (assembly->records_layout)
		finding_add(&plan->warnings, "raid0-layout", NULL,
			    "With the wrong layout, all past the smallest member reads back scrambled. Check "
			    "the data before writing.");
	if (wanted || (super->features & FEATURE_RAID0_LAYOUT) || assembly->facts->kernel_has_raid0_layout ||
	    !has_ambiguous_zone(&assembly->member_set))
		return 0;
	return with_hint(refuse(assembly, "raid0-layout",
				"its members differ in size and it records no layout: Linux wrote "
				"\"original\" before 3.14, and \"alternate\" from then until 5.3",
				err),
			 err,
			 "Try one without writing, and check the data: %s --read-only --layout alternate",
			 assembly->command.text);
}

/* mdadm gives a new member a PPL of 1 MiB whatever the data offset, and the kernel then refuses the array. */
static bool trim_ppl(struct super *super)
{
	const struct gap gap =
		super->bad_log_offset > super->ppl_offset ? log_gap(super) : metadata_gap(super);
	const int64_t room = gap.end - super->ppl_offset;

	if (super->ppl_offset <= 0 || room < SMALLEST_PPL_SECTORS ||
	    super->ppl_offset + super->ppl_sectors <= metadata_gap(super).end)
		return false;
	super->ppl_sectors = (uint16_t)room;
	return true;
}

/* A power loss can come just as a replacement takes over. raid456 would start without it, degraded. */
static bool promote_replacement(const struct assembly *assembly, const struct candidate *candidate,
				struct super *super)
{
	if (!(super->features & FEATURE_REPLACEMENT) || !level_has_parity(super->shape.level) ||
	    assembly->is_held ||
	    list_any(other, &assembly->member_set.candidates,
		     other != candidate && candidate_joins(other) && other->slot == candidate->slot))
		return false;
	super->features &= ~(uint32_t)FEATURE_REPLACEMENT;
	return true;
}

static int edit_supers(const struct assembly *assembly, struct plan *plan, struct error *err)
{
	const bool writable = assembly->options->mode != START_READ_ONLY;

	list_each (candidate, &assembly->member_set.candidates) {
		const bool is_edited = (assembly->is_forced || assembly->records_layout) &&
				       candidate_joins(candidate) && candidate->freshness != FRESHNESS_SPARE;
		struct super super = is_edited && assembly->is_forced
					     ? force_super(&assembly->member_set, candidate)
					     : *candidate->super;
		const bool is_trimmed = writable && candidate_joins(candidate) && trim_ppl(&super);
		const bool is_promoted = writable && candidate_joins(candidate) &&
					 promote_replacement(assembly, candidate, &super);
		/* One that is left out may be added later. */
		const bool forgets = assembly->options->forgets_block_size && TAKE(super.logical_block_bytes);

		if (!is_edited && !is_trimmed && !is_promoted && !forgets)
			continue;
		TRY(super_check_editable(&super, err));
		if (assembly->records_layout && is_edited) {
			super.features |= FEATURE_RAID0_LAYOUT;
			super.shape.layout = super.new_shape.layout = assembly->options->raid0_layout;
		}
		step_describe(plan_write_super(plan, candidate->device, &super),
			      "Rewrite the superblock of %s%s", disk_label(&candidate->device->disk).text,
			      is_trimmed    ? ", whose PPL overlaps its data"
			      : is_promoted ? ", which has replaced the old member"
			      : forgets     ? ", without the block size"
					    : "");
	}
	if (assembly->is_forced || (assembly->records_layout && writable))
		plan_raise_risk(plan, RISK_DATA);
	return 0;
}

/* Attaching a disk would make a read-auto array writable. */
static bool takes_late_members(const struct assembly *assembly)
{
	return !assembly->is_held && assembly->options->mode == START_WRITABLE;
}

static void attach_members(const struct assembly *assembly, struct plan *plan)
{
	const struct member_set *member_set = &assembly->member_set;
	const struct strbuf word = shell_word(plan->ref.link[0] ? plan->ref.link : plan->ref.node);

	plan_add(plan, STEP_PREPARE);
	/* The kernel reads the bitmap from the member that it was given last, so the freshest goes last. */
	for (size_t i = member_set->candidates.count; i-- > 0;) {
		const struct candidate *candidate = &member_set->candidates.items[i];
		const struct strbuf add =
			strbuf("mdkeep add %s %s", word.text, shell_word(candidate->device->disk.path).text);

		if (candidate_joins(candidate))
			step_describe(plan_attach(plan, candidate->device, 0), "Attach %s",
				      candidate_text(member_set, candidate).text);
		else if (!candidate->is_deferred || !takes_late_members(assembly))
			finding_add(&plan->warnings, code_name(CODE_LEFT_OUT),
				    candidate->freshness == FRESHNESS_STALE &&
						    !member_set_is_whole(member_set)
					    ? add.text
					    : NULL,
				    "Left out: %s.", candidate_text(member_set, candidate).text);
	}
}

static int check_supported(const struct assembly *assembly, struct error *err)
{
	const struct super *super = assembly->member_set.freshest;

	if (super->foreign_endian)
		return with_hint(
			refuse(assembly, "unsupported",
			       "its 0.90 superblocks are in the other byte order, which this kernel cannot "
			       "read",
			       err),
			err, "Convert them: mdkeep mdadm --assemble /dev/mdN --update=byteorder DEVICE...");
	return 0;
}

/* Without the record, the array has the largest block of its members. */
static void warn_of_smaller_blocks(const struct assembly *assembly, struct plan *plan)
{
	const uint32_t recorded = assembly->member_set.freshest->logical_block_bytes;

	if (!recorded ||
	    list_any(candidate, &assembly->member_set.candidates,
		     candidate_joins(candidate) && candidate->device->disk.block_bytes >= recorded))
		return;
	finding_add(&plan->warnings, "block-size", NULL,
		    "Its logical blocks will be smaller than the %" PRIu32
		    " bytes on record. A partition table on it counts in those, and will not be found.",
		    recorded);
	plan_raise_risk(plan, RISK_DATA);
}

int refuse_recorded_block_size(const struct uuid *array, struct error *err)
{
	return with_hint(
		error_refuse(err, code_name(CODE_KERNEL_TOO_OLD),
			     "the array's superblocks record a block size, which kernels before Linux 6.19 "
			     "refuse"),
		err, "Boot a newer kernel, or take the record out: mdkeep assemble %s --forget-block-size",
		uuid_text(array).text);
}

static int check_kernel(const struct assembly *assembly, struct plan *plan, struct error *err)
{
	const struct assemble_facts *facts = assembly->facts;

	if (facts->has_lockless_bitmap && !facts->kernel_has_lockless_bitmap)
		return with_hint(
			refuse(assembly, code_name(CODE_KERNEL_TOO_OLD),
			       "it has a lockless bitmap, which this kernel lacks", err),
			err,
			"Boot Linux 6.18 or later, built with MD_LLBITMAP. Or drop the bitmap, and resync "
			"the whole array: mdkeep mdadm --assemble --scan --uuid %s --update no-bitmap",
			uuid_text(&facts->uuid).text);
	if (assembly->options->forgets_block_size)
		warn_of_smaller_blocks(assembly, plan);
	else if (assembly->member_set.freshest->logical_block_bytes && !facts->kernel_records_block_size)
		return refuse_recorded_block_size(&facts->uuid, err);
	return 0;
}

static int check_members(struct assembly *assembly, struct plan *plan, struct error *err)
{
	TRY(check_rivals(assembly, err));
	TRY(force_if_too_few(assembly, plan, err));
	TRY(check_losses(assembly, plan, err));
	if (!assembly->is_held)
		TRY(check_dirty_degraded(assembly, plan, err));
	return check_raid0_layout(assembly, plan, err);
}

int point_to_rescue(int result, const char *array, struct error *err)
{
	if (result < 0 && err->kind != ERROR_USAGE) {
		AUTO_FREE char *hint = xstrdup(err->hint);

		error_set_hint(
			err,
			"%s\nTo see what happened and how to recover, without writing: mdkeep rescue%s%s",
			hint, *array ? " " : "", array);
	}
	return result;
}

/* An inactive array holds its members, and after a failed start the kernel will not look at them again. */
static const struct array *stop_inactive(const struct assemble_facts *facts, struct plan *plan)
{
	list_each (array, facts->names->arrays) {
		if (!uuid_equal(&array->uuid, &facts->uuid))
			continue;
		if (array->state != ARRAY_INACTIVE)
			return array;
		step_describe(plan_stop_node(plan, array->node), "Stop the inactive %s", array->device);
	}
	return NULL;
}

int plan_assemble(const struct assemble_options *options, const struct assemble_facts *facts,
		  struct plan *plan, struct error *err)
{
	const struct array *running = stop_inactive(facts, plan);

	if (running) {
		plan_free(plan);
		plan_begin(plan, "assemble", "%s is already running", printable(array_path(running)).text);
		plan_about(plan, running);
		return 0;
	}

	AUTO(assembly_free)
	struct assembly assembly = {
		.options = options,
		.facts = facts,
		.member_set = member_set_scan(facts->devices, &facts->uuid),
		.name = facts->wanted_name.name[0] ? printable(facts->wanted_name.name)
						   : uuid_text(&facts->uuid),
		.command = strbuf("mdkeep assemble %s", uuid_text(&facts->uuid).text),
	};
	const struct super *freshest = assembly.member_set.freshest;

	if (!freshest)
		return error_fail(err, code_name(CODE_NO_MEMBERS), "no member of %s was found",
				  assembly.name.text);
	plan_begin(plan, "assemble", "Assemble %s array %s", level_name(freshest->shape.level),
		   assembly.name.text);
	plan->ref = (struct array_ref){ .uuid = facts->uuid,
					.version = freshest->version,
					.level = freshest->shape.level,
					.has_owner = freshest->is_shared,
					.is_clustered = freshest->features & FEATURE_CLUSTERED };
	TRY(check_supported(&assembly, err));
	TRY(check_kernel(&assembly, plan, err));
	TRY(point_to_rescue(check_members(&assembly, plan, err), uuid_text(&facts->uuid).text, err));
	TRY(name_choose(facts->names, &facts->wanted_name, facts->name_is_firm, plan, err));
	TRY(edit_supers(&assembly, plan, err));
	attach_members(&assembly, plan);
	if (facts->has_lockless_bitmap)
		plan_choose_lockless(plan);
	if (!assembly.is_held)
		plan_start(plan, options->mode);
	list_each (candidate, &assembly.member_set.candidates)
		if (candidate->is_deferred && takes_late_members(&assembly))
			step_describe(plan_attach(plan, candidate->device, 0),
				      "Attach %s, to be rebuilt anew after the resync",
				      disk_label(&candidate->device->disk).text);
	return 0;
}
