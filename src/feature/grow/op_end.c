/* What follows any program's reshape: no rebuild may rely on the stripes that it left in the cache. */
#include "grow/op_run.h"

#include "engine/execute.h"
#include "grow/sys.h"
#include "member/op.h"

/*
 * A spare that waited for the reshape's end is taken at once, before the cache can be emptied. So is a member
 * that a shrink sets free.
 */
static bool was_rebuilt_too_soon(const struct member *member, const struct array *reshaping)
{
	const struct member *earlier = array_member_on(reshaping, &member->disk);
	const struct member *holder = array_slot_holder(reshaping, member->slot);

	return member->slot != NO_SLOT && !member->is_replacement &&
	       (!earlier || earlier->slot != member->slot) && !(holder && holder->wants_replacement);
}

/*
 * An array that was assembled or made anew in the meantime has a fresh cache, and may have its disks under
 * other names: those must not be taken for spares.
 */
static bool has_run_since(const struct array *array, const struct array *reshaping)
{
	uint32_t stayed = 0;

	list_each (member, &array->members) {
		const struct member *earlier = array_member_on(reshaping, &member->disk);

		stayed += earlier && member->slot != NO_SLOT && earlier->slot == member->slot;
	}
	return array->number == reshaping->number &&
	       stayed >= MIN(shape_data_disks(&array->shape), shape_data_disks(&reshaping->shape));
}

/* What the member holds is wrong, so it is nobody's good copy. */
static int fail_regardless(struct context *context, const struct array *array, const struct member *member,
			   struct error *err)
{
	const bool accepts_loss = context->accepts_loss;

	context->accepts_loss = true;

	const int result = op_fail(context, array->node, member->disk.path, err);

	context->accepts_loss = accepts_loss;
	return result;
}

int reshape_conclude(struct context *context, struct array *array, const struct array *reshaping,
		     struct error *err)
{
	TRY(forget_reshape(array, err));
	grow_reset_stripe_cache(array, reshaping);
	if (!reshaping->reshaping || !level_has_parity(array->shape.level))
		return 0;
	TRY(grow_find_array(&reshaping->uuid, array, err));
	if (!has_run_since(array, reshaping))
		return 0;

	/* A resync that was due comes after the rebuild. */
	const bool has_rebuilt = array->last_action == SYNC_RECOVER ||
				 (array->last_action == SYNC_RESYNC && reshaping->needs_resync);

	list_each (member, &array->members) {
		if (!was_rebuilt_too_soon(member, reshaping) || (member_carries_data(member) && !has_rebuilt))
			continue;
		TRY(fail_regardless(context, array, member, err));
		TRY(op_add(context, array->node, member->disk.path,
			   &(struct add_options){ .mode = ADD_SPARE }, err));
	}
	return 0;
}
