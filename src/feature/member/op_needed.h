#pragma once

#include "engine/context.h"

/*
 * Refuses, with code "needed-elsewhere", a device without which some other array that could start now could
 * not. Superblocks of the array own are passed over.
 */
int op_check_not_needed(struct context *context, const char *path, const struct uuid *own, struct error *err);
