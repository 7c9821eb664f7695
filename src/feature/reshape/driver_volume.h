/* Leads the kernel through the reshape of an IMSM volume, and keeps the record of how far it has come. */
#pragma once

#include "model/container_set.h"

#include <signal.h>

/*
 * The caller holds the volume's job lock, and read the set after taking it. Returns when all has moved, or
 * soon after it was interrupted; gives 1 if the volume was stopped. It also takes up where a dead driver left
 * off.
 */
int volume_driver_run(const char *node, const struct container_set *set, const struct volume *volume,
		      const volatile sig_atomic_t *interrupted, struct error *err);
