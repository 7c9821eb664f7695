/* What follows the start of a replacement: its end, or giving it up. */
#pragma once

#include "plan/plan.h"

/*
 * Adds the steps that withdraw each request for a replacement that has been met or has failed. The kernel
 * would give the next spare to a member whose request stands.
 */
void plan_drop_requests(const struct array *array, struct plan *plan);

/* Gives up the replacement that has the named member at either end, or with NULL all. Freeze the sync first.
 */
int plan_cancel(const struct array *array, const struct member *named, struct plan *plan, struct error *err);
bool is_to_be_cancelled(const struct array *array, const struct member *member, const struct member *named);
/* The member that leaves if the old one's replacement is given up, or NULL. A spare stays. */
const struct member *cancelled_successor(const struct array *array, const struct member *old);

/* A member whose planned replacement has got bad blocks where it has none itself, or NULL. */
const struct member *spoilt_replacement(const struct array *array);
/* Fails the new disk of that replacement. Freeze the sync first. */
void plan_abort(const struct array *array, struct plan *plan);
/* Withdraws those requests, and detaches each replaced member that has nothing that its successor lacks. */
void plan_tidy(const struct array *array, struct plan *plan);
