#include "reshape/plan_restart.h"

#include "base/units.h"
#include "reshape/plan_super_set.h"

/* It is held in memory. */
#define MOST_UNMOVED SECTORS(256 * MIB)

/* How far the backup's sections lead on from a position without a gap. */
static uint64_t covered_until(const struct backup_header *backup, const struct reshape *reshape,
			      uint64_t position)
{
	for (int round = 0; round < BACKUP_SECTIONS; round++)
		array_each (section, backup->sections) {
			const uint64_t start = section->range.start, end = start + section->range.length;

			if (reshape->backwards ? start < position && position <= end
					       : start <= position && position < end)
				position = reshape->backwards ? start : end;
		}
	return position;
}

static int refuse_without_backup(const struct restart_facts *facts, const char *why, struct error *err)
{
	error_set(err, ERROR_REFUSED, code_name(CODE_NEEDS_BACKUP),
		  "the array was not started: its reshape stopped where it overwrites its own source, so it "
		  "needs its backup file");
	error_add_line(err, "%s", why);
	error_set_hint(
		err,
		"Mount the filesystem that holds the file, or name it: mdkeep assemble %s --backup-file "
		"FILE\n"
		"If it is lost for good, --without-backup starts the array with wrong data in the part that "
		"was being moved.",
		uuid_text(&facts->uuid).text);
	return -EPERM;
}

static int take_backup(const struct restart_options *options, const struct restart_facts *facts,
		       const struct super_set *super_set, struct restart *restart, finding_list *notices,
		       struct error *err)
{
	const struct reshape *reshape = &restart->reshape;
	const struct backup_header *backup = facts->backup;
	const uint64_t position = super_set->freshest->reshape_position,
		       work = reshape_work_at(reshape, position);
	const bool is_same = backup && (!backup->is_ours || (shape_equal(&backup->to, &reshape->to) &&
							     shape_equal(&backup->from, &reshape->from)));
	const bool was_reverted = backup && shape_equal(&backup->to, &reshape->from) &&
				  shape_equal(&backup->from, &reshape->to);
	const bool fits = is_same || was_reverted;
	const uint64_t reach = is_same ? covered_until(backup, reshape, position) : position;
	const uint64_t end = round_down(reshape_work_at(reshape, reach), reshape_unit(reshape));
	const bool is_whole = fits && (backup->is_ours ? reach == backup->reach : end > work);

	if (!reshape_is_critical(reshape, work) && !(is_whole && !backup->is_ours && !reshape->shift))
		return 0;
	if (is_whole && end > work) {
		restart->backup = *backup;
		restart->lost = reshape_range(reshape, work, end);
		super_set_set_position(super_set, reshape, reshape_position_at(reshape, end));
		finding_add(notices, "backup-restored", NULL,
			    "The %s that was being moved comes from the backup.",
			    size_text(BYTES(restart->lost.length)).text);
	} else if (!is_whole && !options->without_backup) {
		return refuse_without_backup(
			facts,
			backup ? "the file that was found is of another moment or reshape"
			       : facts->backup_trouble,
			err);
	} else if (!is_whole) {
		finding_add(
			notices, code_name(CODE_BACKUP_LOST), NULL,
			"Without its backup, data near %s into the array may be wrong: check the filesystem.",
			size_text(BYTES(position)).text);
	}
	return 0;
}

static void set_unmoved(const struct super_set *super_set, struct restart *restart, uint64_t work,
			uint64_t rest)
{
	restart->unmoved = reshape_range(&restart->reshape, work, rest);
	super_set_set_position(super_set, &restart->reshape, reshape_position_at(&restart->reshape, rest));
}

/*
 * While a reshape is not running, a read of an old stripe that is partly moved hangs, or panics Linux 6.12.
 * So the rest of it is moved before the kernel sees the array, if that overwrites nothing that a restart
 * needs.
 */
static int finish_stripe(const struct restart_facts *facts, const struct super_set *super_set,
			 struct restart *restart, finding_list *notices, struct error *err)
{
	const struct reshape *reshape = &restart->reshape;
	const uint64_t work = reshape_work_at(reshape, super_set->freshest->reshape_position);
	const uint64_t rest = reshape_next_rest(reshape, work);
	const bool backup_knows = facts->backup && facts->backup->reach == reshape_position_at(reshape, rest);

	if (rest == work || !super_is_reshaping(super_set->freshest))
		return 0;
	if (facts->read_only)
		return with_hint(
			error_refuse(
				err, code_name(CODE_NEEDS_WRITING),
				"its reshape stopped inside a stripe, which the kernel cannot read until "
				"the rest is moved, and that takes writes"),
			err,
			"Assemble it without --read-only; after mdkeep stop it can be read-only.\n"
			"To read it with no write to its disks: mdkeep rescue %s --try",
			uuid_text(&facts->uuid).text);
	if (facts->is_unmovable || rest > reshape_safe_limit(reshape, work) ||
	    (reshape_is_critical(reshape, rest) && !backup_knows) ||
	    reshape_range(reshape, work, rest).length > MOST_UNMOVED)
		return 0;
	set_unmoved(super_set, restart, work, rest);
	finding_add(notices, "stripe-finished", NULL,
		    "Its reshape stopped inside a stripe, so the next %s is moved first.",
		    size_text(BYTES(restart->unmoved.length)).text);
	return 0;
}

/* The kernel restarts no widening reshape in its first stripes, nor a narrowing one with no work left. */
static void leave_refused_places(const struct super_set *super_set, const struct reshape *reshape,
				 bool may_skip)
{
	const uint64_t work = reshape_work_at(reshape, super_set->freshest->reshape_position);

	if (work == reshape_length(reshape))
		super_set_finish(super_set, reshape->to);
	else if (reshape->to.disks > reshape->from.disks && reshape_is_critical(reshape, work) && !work)
		super_set_cancel_reshape(super_set, reshape->from);
	else if (reshape->to.disks > reshape->from.disks && reshape_is_critical(reshape, work) && may_skip)
		super_set_set_position(super_set, reshape,
				       reshape_position_at(reshape, reshape_window_end(reshape, work)));
}

static struct reshape reversed(const struct reshape *reshape)
{
	return (struct reshape){ reshape->to, reshape->from, reshape->used_sectors, !reshape->backwards,
				 reshape->shift };
}

/* Past the end of the narrower shape there is no data. */
static uint64_t reverted_position(const struct reshape *reshape, uint64_t position)
{
	const uint64_t end = shape_array_sectors(&reshape->from, reshape->used_sectors);

	return MIN(position, end);
}

bool can_revert(enum super_version version, const struct shape *from, const struct shape *to)
{
	return version != SUPER_0_90 || from->disks != to->disks;
}

uint64_t revert_point(const struct reshape *reshape, uint64_t work)
{
	const struct reshape back = reversed(reshape);
	const uint64_t stripe = reshape_unit(reshape) * shape_data_disks(&reshape->from);

	for (; work < reshape_length(reshape); work += reshape_unit(reshape)) {
		const uint64_t position = reverted_position(reshape, reshape_position_at(reshape, work));

		if (position % stripe == 0 && (!work || back.to.disks <= back.from.disks ||
					       !reshape_is_critical(&back, reshape_work_at(&back, position))))
			break;
	}
	return work;
}

/* A reverted reshape would count a half-filled member as complete. */
static void drop_half_filled(const struct super_set *super_set, const struct reshape *reshape)
{
	bool whole[MAX_MEMBERS] = { 0 };

	list_each (super, &super_set->supers)
		if (super_role(*super) < MAX_MEMBERS && !((*super)->features & FEATURE_RECOVERY))
			whole[super_role(*super)] = true;
	if (shapes_redundancy(&reshape->from, &reshape->to, whole) < 0)
		return;
	list_each (half, &super_set->supers)
		if ((*half)->features & FEATURE_RECOVERY)
			super_set_make_spare(super_set, *half);
}

static int revert_supers(const struct super_set *super_set, struct restart *restart, struct error *err)
{
	const struct reshape reshape = restart->reshape;
	const uint64_t position = super_set->freshest->reshape_position,
		       work = reshape_work_at(&reshape, position);

	if (!can_revert(super_set->freshest->version, &reshape.from, &reshape.to))
		return error_refuse(err, code_name(CODE_CANNOT_REVERT),
				    "metadata 0.90 cannot record this reshape in reverse");
	if (level_has_parity(reshape.to.level) && revert_point(&reshape, work) != work)
		return with_hint(error_refuse(err, code_name(CODE_CANNOT_REVERT),
					      "it stopped between the stripes of its old shape"),
				 err, "Assemble it as it is, then: mdkeep grow ARRAY --revert");
	if (reshape_is_at_start(super_set->freshest) && level_has_parity(reshape.to.level)) {
		super_set_cancel_reshape(super_set, reshape.from);
		return 0;
	}
	drop_half_filled(super_set, &reshape);
	list_each (entry, &super_set->supers) {
		struct super *super = *entry;

		if (!super_is_reshaping(super))
			continue;
		TRY(super_check_editable(super, err));
		super_revert(super, &reshape, reverted_position(&reshape, position));
	}
	restart->reshape = reversed(&reshape);
	return 0;
}

/* A member that a reshape is filling is in sync where the new shape holds, as the kernel counts. */
static bool lacks_only_parity(const struct super_set *super_set, const struct reshape *reshape)
{
	bool is_whole[MAX_MEMBERS] = { 0 }, is_filling[MAX_MEMBERS] = { 0 }, lacks_any = false;

	list_each (super, &super_set->supers) {
		const uint16_t role = super_role(*super);

		if (role >= MAX_MEMBERS)
			continue;
		is_whole[role] |= !((*super)->features & FEATURE_RECOVERY);
		is_filling[role] |=
			super_is_reshaping(*super) && !reshape->backwards &&
			(*super)->recovery_offset >= reshape_work_at(reshape, (*super)->reshape_position);
	}
	for (uint32_t slot = 0; slot < MAX(reshape->from.disks, reshape->to.disks); slot++) {
		if (is_whole[slot])
			continue;
		if ((slot < reshape->from.disks && !slot_is_only_parity(&reshape->from, slot)) ||
		    (slot < reshape->to.disks && !is_filling[slot] &&
		     !slot_is_only_parity(&reshape->to, slot)))
			return false;
		lacks_any = true;
	}
	return lacks_any;
}

static bool is_edited(const struct super *super)
{
	uint8_t block[SUPER_BYTES];

	super_encode(super, block);
	return memcmp(block, super->raw, sizeof(block)) != 0;
}

static struct restart *restart_new(const struct restart_facts *facts, const struct super_set *super_set)
{
	struct restart *restart =
		xalloc(1, sizeof(struct restart) + super_set->supers.count * sizeof(struct restart_member));

	list_each (device, facts->devices)
		list_each (super, &super_set->supers)
			if (*super == device_own_super(device, &facts->uuid) && super_holds_slot(*super))
				restart->members[restart->member_count++] =
					(struct restart_member){ device->disk, super_role(*super), **super };
	list_each (super, &super_set->supers)
		restart->has_bad_blocks |= (*super)->features & FEATURE_BAD_BLOCKS;
	return restart;
}

struct restart *restart_for_trial(device_list *overlays, const struct uuid *uuid)
{
	AUTO(super_set_free) struct super_set super_set = super_set_of(overlays, uuid);
	const struct super *freshest = super_set.freshest;

	if (!freshest || !super_is_reshaping(freshest) || !level_has_parity(freshest->shape.level))
		return NULL;

	const struct reshape reshape = reshape_of_super(freshest);
	const uint64_t work = reshape_work_at(&reshape, freshest->reshape_position);
	const uint64_t rest = reshape_next_rest(&reshape, work);

	if (rest == work)
		return NULL;

	struct restart *restart = restart_new(&(struct restart_facts){ overlays, .uuid = *uuid }, &super_set);

	restart->reshape = restart->lost_reshape = reshape;
	set_unmoved(&super_set, restart, work, rest);
	if (rest == reshape_length(&reshape))
		super_set_finish(&super_set, reshape.to);
	return restart;
}

int restart_prepare(const struct restart_options *options, const struct restart_facts *facts,
		    struct restart **result, finding_list *notices, struct error *err)
{
	AUTO(super_set_free) struct super_set super_set = super_set_of(facts->devices, &facts->uuid);
	const struct super *freshest = super_set.freshest;

	if (!freshest)
		return 0;
	if (options->revert && !super_is_reshaping(freshest))
		return error_refuse(err, code_name(CODE_NOT_RESHAPING), "No active reshape to revert");
	super_set_repair(&super_set, facts->backup, notices);

	struct restart *restart = *result = restart_new(facts, &super_set);

	if (super_is_reshaping(freshest)) {
		restart->reshape = super_set_agree_on_position(&super_set);
		if (level_has_parity(freshest->shape.level)) {
			TRY(take_backup(options, facts, &super_set, restart, notices, err));
			TRY(finish_stripe(facts, &super_set, restart, notices, err));
			leave_refused_places(&super_set, &restart->reshape,
					     findings_have(notices, CODE_BACKUP_LOST));
		}
	}
	restart->lost_reshape = restart->reshape;
	if (options->revert && super_is_reshaping(freshest))
		TRY(revert_supers(&super_set, restart, err));
	list_each (super, &super_set.supers) {
		if (is_edited(*super) && facts->read_only)
			return with_hint(
				error_refuse(err, code_name(CODE_NEEDS_WRITING),
					     "its reshape was cut short, and it would read back wrong until "
					     "that is fixed, which takes writes"),
				err, "Assemble it without --read-only, or try it on overlays: mdkeep rescue");
		if (is_edited(*super))
			TRY(super_check_editable(*super, err));
	}
	restart->is_reshaping = super_is_reshaping(freshest);
	restart->is_held = restart->is_reshaping && options->hold;
	restart->is_paced = restart->is_reshaping && level_has_parity(freshest->shape.level);
	if (restart->is_paced)
		restart->work = reshape_work_at(&restart->reshape, freshest->reshape_position);

	const struct reshape at_rest = { .from = freshest->shape, .to = freshest->shape };

	restart->may_start_dirty =
		level_has_parity(freshest->shape.level) && freshest->resync_offset != RESYNC_DONE &&
		lacks_only_parity(&super_set, restart->is_reshaping ? &restart->reshape : &at_rest);
	return 0;
}

/* How far the kernel may go before a helper leads it. Only the helper looks out for bad blocks. */
static uint64_t first_limit(const struct restart *restart)
{
	const struct reshape *reshape = &restart->reshape;

	if (restart->is_held)
		return restart->work;

	const uint64_t safe = reshape_safe_limit(reshape, restart->work);
	const uint64_t rest = MIN(reshape_next_rest(reshape, restart->work), safe);

	if (reshape->shift && !restart->has_bad_blocks)
		return MIN(safe, MAX(reshape_last_stop(reshape), rest));
	return reshape_is_critical(reshape, rest) ? restart->work : rest;
}

void restart_amend(const struct restart *restart, const device_list *devices, struct plan *plan)
{
	const size_t count = plan->steps.count;
	struct step *start = &plan->steps.items[count - 1];
	/* A stripe that is still partly moved can be read only while the reshape runs. */
	const bool must_run =
		restart->is_paced && reshape_next_rest(&restart->reshape, restart->work) > restart->work;
	const enum start_mode mode = must_run ? START_WRITABLE : (enum start_mode)start->flags;
	size_t place = 0;

	/* sync_max is not stored, and can be set only on an array that is started, but does not yet run. */
	if (restart->is_paced || restart->is_held)
		start->flags = START_READ_ONLY;
	start->is_mid_reshape = restart->is_reshaping;
	while (plan->steps.items[place].kind == STEP_STOP)
		place++;
	if (restart->lost.length || restart->unmoved.length)
		step_describe(plan_action(plan, "restore"),
			      restart->lost.length
				      ? "Write back what the backup holds"
				      : "Move the rest of the stripe in which the reshape stopped");
	if (restart->may_start_dirty)
		plan_action(plan, "allow-dirty-start");
	list_each (device, devices) {
		const struct super *super = device_own_super(device, &plan->ref.uuid);

		if (super && is_edited(super))
			step_describe(plan_write_super(plan, device, super),
				      "Bring the superblock of %s up to date",
				      disk_label(&device->disk).text);
	}
	plan_move_steps(plan, count, place);
	if (!restart->is_paced && !restart->is_held)
		return;
	plan_attribute(plan, "sync_max", "%" PRIu64, first_limit(restart));
	if (mode != START_READ_ONLY)
		step_describe(
			plan_attribute(plan, "array_state", mode == START_WRITABLE ? "active" : "read-auto"),
			"%s", restart->is_held ? "Hold its reshape" : "Resume its reshape");
}
