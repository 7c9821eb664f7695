/* Which disk had which slot. The kernel forgets that when a member fails, just when the admin needs to know.
 */
#pragma once

#include "model/array.h"

/* Stores the array's members, if they have changed. It is a help only, so a failure is not reported. */
void roster_remember(const struct array *array);
/* Fills in what is known of lost members and empty slots. Reads nothing if the array has none. */
void roster_recall(struct array *array);
/* What the array was first called on this machine, or empty. A 0.90 superblock has no place for a name. */
struct phrase roster_name(const struct uuid *array);
