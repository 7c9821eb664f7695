#include "predict/plan.h"

static bool can_take_reads(const struct member *member)
{
	return member_carries_data(member) && !member->write_mostly && !member->slowness.is_slow &&
	       !member->hung && !member->smart.failing;
}

bool steering_suits(const struct array *array, const struct member *member, bool has_write_behind)
{
	/* With write-behind, a write-mostly member would also fall behind with its writes. */
	return array->shape.level == LEVEL_RAID1 && array->metadata == METADATA_NATIVE &&
	       !array->sharing.kind && !has_write_behind && member_carries_data(member) &&
	       !member_is_write_mostly_by_choice(member) &&
	       list_any(other, &array->members, other != member && can_take_reads(other));
}

void plan_steer(const struct array *array, const struct member *member, bool steers, struct plan *plan)
{
	plan_about(plan, array);
	plan_begin(plan, "tune", steers ? "Steer the reads of %s away from %s" : "Let %s read from %s again",
		   printable(array->name).text, disk_label(&member->disk).text);
	if (member->write_mostly != steers)
		plan_member_state(plan, &member->disk, steers ? "writemostly" : "-writemostly");
}
