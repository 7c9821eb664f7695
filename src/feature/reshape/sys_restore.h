/* The part of a reshape that is done on the members of a stopped array, before the kernel resumes it. */
#pragma once

#include "reshape/plan_restart.h"

bool unmoved_is_readable(const struct restart *restart);
/*
 * Writes what was lost, from the backup, and then what is unmoved, from its old place: both in the new shape
 * and with their parity. It claims the members, and reads back what it has written. It can be repeated.
 */
int restore_stripes(const struct restart *restart, struct error *err);
/* Takes a reshape on overlays to the end of its stripe, superblocks included. */
int restore_on_overlays(device_list *overlays, const struct uuid *uuid, struct error *err);
