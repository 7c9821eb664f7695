/* The steps of one stage of a grow. */
#pragma once

#include "grow/plan_headroom.h"
#include "plan/plan.h"

struct stage_facts {
	const struct member_facts *members;
	const struct grow_point *point;
	const struct goal *goal;
	struct uuid random;
};

/*
 * Not for the stages that add or retire devices, nor for turning a journal on: those are operations of their
 * own. A stage may leave the array frozen, so that no rebuild starts before the next. A reshape starts
 * with the limit up to which it is safe.
 */
int plan_stage(const struct stage *stage, const struct stage_facts *facts, struct plan *plan,
	       struct error *err);
/* Takes back what a reshape that did not start left staged in the kernel. Each step may fail alone. */
void plan_unstage(const struct stage *stage, const struct array *array, struct plan *plan);
/* Whether the member has to leave the array for the stage. */
bool stage_drops_member(const struct grow_point *point, const struct stage *stage,
			const struct member *member);

/* Parts, in grow/plan_stage_logs.c. */
int plan_log_on(enum consistency consistency, const struct stage_facts *facts, struct plan *plan,
		struct error *err);
void plan_log_off(const struct array *array, struct plan *plan);
/* The kernel wants four chunks' worth in the stripe cache. */
uint64_t stripes_for_reshape(uint64_t chunk_sectors);
