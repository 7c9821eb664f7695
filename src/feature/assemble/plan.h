#pragma once

#include "model/member_set.h"
#include "plan/naming.h"
#include "reshape/plan_restart.h"

struct assemble_options {
	bool degraded;      /* start without members that it had when it last ran */
	bool hold_degraded; /* without degraded: attach what there is, and leave it inactive */
	bool force; /* take stale members back if it cannot start otherwise; start dirty and degraded */
	bool forgets_block_size; /* takes the recorded one out of the superblocks */
	enum start_mode mode;
	uint32_t raid0_layout;          /* to record where an old RAID0 of unequal members has none; or 0 */
	struct restart_options restart; /* for resume_plan() */
};

struct assemble_facts {
	const device_list *devices; /* any; those of other arrays are passed over */
	struct uuid uuid;
	const struct namespace *names;
	struct name_request wanted_name;
	bool name_is_firm;
	bool kernel_starts_dirty_degraded;
	bool kernel_has_raid0_layout;
	bool kernel_records_block_size;
	bool has_lockless_bitmap;
	bool kernel_has_lockless_bitmap;
};

/*
 * Refusal codes: "too-few-members", "needs-degraded", "dirty-degraded", "split", "duplicate",
 * "fresher-absent", "raid0-layout", "in-use", "name-taken", "unsupported", "kernel-too-old". A running array
 * gives no steps.
 */
int plan_assemble(const struct assemble_options *options, const struct assemble_facts *facts,
		  struct plan *plan, struct error *err);
int refuse_recorded_block_size(const struct uuid *array, struct error *err);
/* Passes a result through, and adds to a failure's hint. The array's word may be empty. */
int point_to_rescue(int result, const char *array, struct error *err);
int plan_stop(const struct array *array, struct plan *plan, struct error *err);

/* Whether it is attached when the array starts. */
static inline bool candidate_joins(const struct candidate *candidate)
{
	return candidate->freshness <= FRESHNESS_JOURNAL;
}
