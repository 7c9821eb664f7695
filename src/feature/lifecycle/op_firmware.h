/*
 * Renaming and destroying, for firmware RAID. Each gives 0 if the word names no container or volume, else 1.
 */
#pragma once

#include "engine/context.h"

int firmware_rename(struct context *context, const char *word, const char *name, struct uuid *running,
		    struct error *err);
int firmware_destroy(struct context *context, const char *word, struct error *err);
bool firmware_is_known(struct context *context, const char *word);
