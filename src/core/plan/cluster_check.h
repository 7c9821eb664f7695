/* What may be done to an array that other nodes write to at the same time. */
#pragma once

#include "plan/plan.h"

/* Refuses, with the code "clustered". The action is as in "cannot heal". */
int refuse_if_clustered(const struct array *array, const char *action, struct error *err);
/* Whether the kernel can run it in a cluster. */
int check_can_cluster(const struct super *super, uint32_t nodes, struct error *err);
/* Refuses an unsafe step that its planner has not refused itself. */
int cluster_check_plan(const struct plan *plan, struct error *err);
