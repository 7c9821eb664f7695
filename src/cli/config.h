#pragma once

#include "cli/verb.h"

/* For an array that was just made: says whether it will come up at boot, and offers to save it. */
int offer_config_save(struct call *call, const struct array *array, struct error *err);
