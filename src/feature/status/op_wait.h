#pragma once

#include "engine/context.h"

/*
 * Waits until the kernel has no sync, rebuild, check or reshape left to do on the array, and gives the array
 * as it then is. Returns 1 if there was something to wait for, else 0. Work that is pending, on a read-only
 * or frozen array, is not waited for. A time limit of 0 is none; past one, the error is "busy".
 */
int op_wait(struct context *context, const char *word, uint64_t limit_seconds, struct array *array,
	    struct error *err);
