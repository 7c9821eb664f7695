#include "assemble/plan_incremental.h"

#include "member/plan.h"

static bool has_number(const struct member_set *member_set, uint32_t number)
{
	return list_any(candidate, &member_set->candidates,
			(candidate_joins(candidate) || candidate->is_deferred) &&
				candidate->super->number == number);
}

/* By number, not by slot: while a member is being replaced, its slot has two. */
static bool lacks_member(const struct member_set *member_set)
{
	const struct super *freshest = member_set->freshest;

	for (uint32_t number = 0; number < freshest->role_count; number++)
		if (freshest->roles[number] < super_slots(freshest) && !has_number(member_set, number))
			return true;
	return (freshest->features & FEATURE_JOURNAL) && !member_set_find(member_set, FRESHNESS_JOURNAL);
}

enum readiness member_set_readiness(const struct member_set *member_set)
{
	bool absent[MAX_MEMBERS] = { 0 };

	if (member_set_redundancy(member_set) < 0)
		return READY_NOT;
	if (lacks_member(member_set))
		return READY_DEGRADED;
	for (int slot = 0; slot < (int)super_slots(member_set->freshest); slot++)
		absent[slot] = !member_set_slot_holder(member_set, slot);
	return shapes_redundancy(&member_set->freshest->shape, &member_set->freshest->new_shape, absent) >= 0
		       ? READY_UNLESS_SPLIT
		       : READY;
}

struct inactivity inactivity_foreseen(const struct array *array, const struct super *newcomer)
{
	const uint32_t needed =
		MIN(shape_data_disks(&newcomer->shape), shape_data_disks(&newcomer->new_shape));
	const size_t count = array->members.count + 1;
	struct inactivity next = { .is_reshaping = newcomer->features & FEATURE_RESHAPE };
	size_t filled = 0;

	if (array->state != ARRAY_INACTIVE || array->metadata != METADATA_NATIVE || array->shape.disks ||
	    array->version != newcomer->version || count == 1)
		return next;
	if (array->inactivity.generation == super_generation(newcomer))
		next.generation = array->inactivity.generation;
	for (uint32_t slot = 0; slot < super_slots(newcomer); slot++)
		filled += super_slot_filled(newcomer, slot);
	if (count < needed)
		next.cause = CAUSE_TOO_FEW;
	/* Whether a RAID10 could start depends on which slots it has. */
	else if (next.generation && count < filled && newcomer->shape.level != LEVEL_RAID10 &&
		 level_is_redundant(newcomer->shape.level))
		next.cause = CAUSE_LACKS_MEMBER;
	return next;
}

/* The kernel will not put these two into one array. */
static bool clash(const struct super *a, const struct super *b)
{
	return a->number == b->number || a->version != b->version || a->shape.level != b->shape.level ||
	       a->shape.layout != b->shape.layout || a->shape.chunk_sectors != b->shape.chunk_sectors ||
	       (a->version == SUPER_0_90 &&
		(super_slots(a) != super_slots(b) || a->used_sectors != b->used_sectors));
}

static bool fits_in(const struct member_set *member_set, const struct array *inactive,
		    const struct candidate *newcomer)
{
	/* After a failed start the kernel knows the array's shape, and takes no more members. */
	if (inactive->shape.disks)
		return false;
	return !list_any(other, &member_set->candidates,
			 other != newcomer && clash(other->super, newcomer->super));
}

static int refuse_newcomer(const struct member_set *member_set, const struct candidate *newcomer,
			   struct error *err)
{
	return with_hint(error_refuse(err,
				      code_name(newcomer->freshness == FRESHNESS_DUPLICATE ? CODE_DUPLICATE
											   : CODE_LEFT_OUT),
				      "left out %s", candidate_text(member_set, newcomer).text),
			 err, "See all that claim to be members: mdkeep examine --all");
}

int plan_hold(const struct member_set *member_set, const struct array *inactive,
	      const struct device *newcomer, bool is_blind, struct plan *plan, struct error *err)
{
	const struct candidate *own = member_set->candidates.items;

	while (own->device != newcomer)
		own++;

	const bool fits = !inactive || fits_in(member_set, inactive, own);

	if (own->freshness == FRESHNESS_TRUNCATED || (!fits && !candidate_joins(own)))
		return refuse_newcomer(member_set, own, err);
	plan_begin(plan, "incremental", "Collect %s for %s", disk_label(&newcomer->disk).text,
		   plan->ref.link[0] ? printable(plan->ref.link).text : plan->ref.node);
	if (!fits)
		step_describe(plan_stop_node(plan, inactive->node),
			      "Empty the inactive %s of what is out of date", inactive->device);
	if (!fits || !inactive)
		plan_add(plan, STEP_PREPARE);
	list_each (candidate, &member_set->candidates)
		if (candidate == own || (!fits && candidate_joins(candidate)))
			step_describe(plan_attach(plan, candidate->device, is_blind ? ATTACH_ONCE : 0),
				      "Attach %s", candidate_text(member_set, candidate).text);
	return 0;
}

/* Else the kernel would weigh the members itself, and might read an old one's bitmap. */
static bool all_agree(const struct member_set *member_set)
{
	list_each (candidate, &member_set->candidates)
		if (!candidate_joins(candidate) || candidate->super->events != member_set->freshest->events)
			return false;
	return !(member_set->freshest->features & FEATURE_RESHAPE);
}

static bool refills(const struct step *step)
{
	return step->kind == STEP_STOP || step->kind == STEP_PREPARE || step->kind == STEP_ATTACH;
}

void plan_start_in_place(const struct member_set *member_set, const struct array *inactive, struct plan *plan)
{
	if (!all_agree(member_set) || inactive->shape.disks ||
	    inactive->members.count != member_set->candidates.count || plan_has_step(plan, step_is_saved))
		return;
	for (size_t i = plan->steps.count; i-- > 0;) {
		struct step *step = &plan->steps.items[i];

		if (refills(step)) {
			free(step->text);
			free(step->name);
			list_remove(&plan->steps, i);
		}
	}
}

int plan_release(const struct array *array, const struct member *member, struct plan *plan, struct error *err)
{
	AUTO(plan_free) struct plan trial = { 0 };
	const struct strbuf label = disk_label(&member->disk);

	if (array->state != ARRAY_INACTIVE)
		TRY(plan_fail(array, member, &trial, err));
	/* Removing it would let writes go on before the metadata monitor has recorded the failure. */
	if (array->state != ARRAY_INACTIVE && array_is_volume(array)) {
		*plan = TAKE(trial);
		plan->is_unavoidable = true;
		return 0;
	}
	plan_begin(plan, "incremental", "Take %s out of %s", label.text, printable(array->name).text);
	plan_about(plan, array);
	plan->is_unavoidable = true;
	if (array->state != ARRAY_INACTIVE)
		plan_detach(plan, member);
	else if (array->members.count > 1)
		step_describe(plan_member_state(plan, &member->disk, "remove"), "Release %s", label.text);
	else
		step_describe(plan_stop_node(plan, array->node),
			      "Stop the inactive %s, which holds nothing else", array->device);
	return 0;
}

void plan_wake(const struct array *array, struct plan *plan)
{
	plan_begin(plan, "incremental", "Let %s go on with its %s", printable(array->name).text,
		   sync_noun(array_work_due(array)));
	plan_about(plan, array);
	step_describe(plan_attribute(plan, "array_state", "active"), "Make %s writable", array->device);
}

void plan_return_spare(const struct array *array, const struct device *spare, struct plan *plan)
{
	plan_begin(plan, "incremental", "Give %s its spare back", printable(array->name).text);
	plan_about(plan, array);
	step_describe(plan_attach(plan, spare, 0), "Attach %s", disk_label(&spare->disk).text);
}
