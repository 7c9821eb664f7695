#pragma once

#include "cli/verb.h"

/* For an array that was just made: says whether it will come up at boot. */
int show_boot_outlook(struct call *call, const struct array *array, struct error *err);
/* Says so if its copy of mdadm.conf is out of date. */
void show_stale_initramfs(struct call *call);
