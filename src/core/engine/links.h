/* An array's name on this machine: its line in the map file, and its link in /dev/md. */
#pragma once

#include "plan/plan.h"
#include "state/map.h"

/* Sets the array's link and name, and the UUID of an inactive one if it has none. */
void links_name(const map_list *map, struct array *array);
/* Before the array starts, as udev's rules look the name up. */
int links_record(const struct array_ref *refs, size_t count, struct error *err);
/* Makes the links of an array that has started. */
void links_make(const struct array_ref *ref);
/* Removes the links of an array that has stopped. */
void links_drop(const char *node);
/* Waits for udevd, then makes again any link that it took away with an earlier array of the name. */
void links_settle(void);
