/* Holds the stages of a grow against the risk model. */
#include "grow/plan.h"

#include "plan/loss_check.h"

static bool rewrites_redundancy(const struct grow_point *point, const struct stage *stage)
{
	return stage->kind == STAGE_RESHAPE ||
	       (stage->kind == STAGE_LEVEL && stage->reshape.to.level != LEVEL_RAID0) ||
	       (stage->kind == STAGE_SLOTS && stage->reshape.to.disks > point->shape.disks);
}

int loss_check_stage(const struct array *array, const struct grow_point *point, const struct stage *stage,
		     bool accepts_loss, struct error *err)
{
	struct plan plan = { .operation = "grow" };
	const int result =
		rewrites_redundancy(point, stage)
			? loss_check_mismatches(&(struct loss_check){ array, accepts_loss, &plan, err })
			: 0;

	plan_free(&plan);
	return result;
}

int loss_check_route(const struct array *array, const struct grow_point *start, const struct route *route,
		     bool accepts_loss, struct plan *plan, struct error *err)
{
	const struct loss_check check = { array, accepts_loss, plan, err };
	AUTO(array_free) struct array later = array_copy(array);
	struct grow_point point = *start;
	const struct member *leaver = NULL;
	bool rewrites = false, reaches_raid0 = false;

	list_each (stage, &route->stages) {
		/* After a reshape, a slot no longer holds what it holds now. */
		list_each (member, &later.members) {
			if (rewrites || !member_carries_data(member) ||
			    !stage_drops_slot(&point, stage, (uint32_t)member->slot))
				continue;
			member->state = MEMBER_FAULTY;
			leaver = member;
		}
		rewrites |= rewrites_redundancy(&point, stage);
		reaches_raid0 |= stage->kind == STAGE_LEVEL && stage->reshape.to.level == LEVEL_RAID0;
		grow_point_advance(&point, stage);
	}

	/* The route lets a resync end before it drops a member. */
	struct array synced = *array;

	synced.needs_resync = false;
	if (leaver)
		TRY(loss_check_leaving(&(struct loss_check){ &synced, accepts_loss, plan, err }, &later,
				       disk_label(&leaver->disk).text));
	else if (rewrites)
		TRY(loss_check_mismatches(&check));
	if (reaches_raid0)
		TRY(loss_check_raid0(&check, &later));

	const struct assessment risk = risk_assess(array);

	if (route->reshapes && (risk.lost_sectors || array->damage.doubtful_sectors))
		loss_state(&check, "Some of its data is lost or in doubt already, and after the reshape "
				   "nothing will tell where that lies");
	return 0;
}
