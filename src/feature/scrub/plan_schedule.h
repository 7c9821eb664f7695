/* When to scrub, and when to step aside. */
#pragma once

#include "base/units.h"
#include "scrub/model.h"

#define DAY_MINUTES (24 * 60)
#define USUAL_SCRUB_SECONDS (30 * DAY)

struct scrub_policy {
	uint64_t every_seconds; /* 0 for never */
	struct window window;
	bool window_is_chosen;
	bool is_chosen;     /* the admin gave the period */
	bool left_to_mdadm; /* and if not, why it is never */
};

bool window_is_open(const struct window *window, const struct timestamp *now);
/* "01:00-06:00", "always". */
struct strbuf window_text(const struct window *window);

/* When the next pass is due, whatever the window says; 0 for never. */
int64_t schedule_next(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now);
bool schedule_is_overdue(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now);
/* The policy's, but a pass that the default one has made late may run at any time. */
struct window schedule_window(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now);

/* What the unfinished pass needs to end in time. */
struct scrub_pace {
	uint64_t kib_per_second; /* while it runs */
	bool is_overdue;
};

struct scrub_pace schedule_pace(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now);
/* Begins a pass that is due or resumes one that has rested, and then says so. */
bool schedule_apply(struct scrub *scrub, const struct array *array, const struct scrub_policy *policy,
		    const struct timestamp *now);

enum blocker_kind {
	BLOCKER_NONE,
	BLOCKER_UNFIT, /* it cannot be scrubbed at all as it is */
	BLOCKER_DEGRADED,
	BLOCKER_SYNC, /* its own sync, rebuild or reshape, or a freeze */
	BLOCKER_WINDOW,
	BLOCKER_NEIGHBOUR_REBUILD, /* which the kernel would hold back until our check ends */
	BLOCKER_NEIGHBOUR_CHECK,
};

struct blocker {
	enum blocker_kind kind;
	struct strbuf why; /* "it is degraded"; safe to print */
};

/* What in the array itself stands in the way of a check. */
struct blocker scrub_own_blocker(const struct array *array);
/* That, the pass's window, and the other arrays. These may include the array itself. */
struct blocker scrub_blocker(const struct scrub *scrub, const struct array *array, const array_list *arrays,
			     const struct timestamp *now);

enum scrub_move {
	SCRUB_STAY,
	SCRUB_START_CHECK,
	SCRUB_STOP_CHECK,
};

/* What to tell the kernel. A pass whose time has run out is put to rest. */
enum scrub_move scrub_next_move(struct scrub *scrub, const struct array *array, enum blocker_kind kind,
				const struct timestamp *now);
