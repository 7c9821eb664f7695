/* The executor. Operations reach it through context_run(). */
#pragma once

#include "engine/context.h"

struct performer {
	step_performer *perform;
	void *argument;
};

/*
 * A failure before the kernel has taken a new member or started the array is rolled back; after that, the
 * error says how far it got. Error code "re-add-refused": the kernel wants a full rebuild.
 */
int plan_execute(struct context *context, const struct plan *plan, struct performer performer,
		 struct error *err);
/* Whether every step is an action or a plan of its own. */
bool plan_only_delegates(const struct plan *plan);
/* Makes a plan's writes to attributes one by one, whichever of them fail. */
void plan_try_attributes(const struct plan *plan, const char *node);

/* -ESTALE if the array has changed since the plan was made. Leaves it empty if it does not exist yet. */
int array_ref_recheck(const struct array_ref *ref, struct array *array, struct error *err);
/* Fails, saying what keeps the array at the path from being stopped. */
int explain_busy(const char *node, const char *path, struct error *err);
/* Makes a rebuild safe after a reshape. See md_forget_reshape(). */
int forget_reshape(const struct array *array, struct error *err);

/* Whether it makes an array device, attaches members and starts it, and does nothing else. */
bool plan_only_starts(const struct plan *plan);
/*
 * Carries out such plans side by side, since the kernel mostly waits for one member after another. One that
 * fails leaves nothing behind: run it again alone, to learn why.
 */
void plans_start_together(struct context *context, const struct plan *plans, size_t count, bool *started);
