#pragma once

#include "engine/context.h"
#include "heal/sys_hits.h"

/* The array with its members' lists, whether it runs or is stopped; and what they make unreadable. */
int op_bad_blocks(struct context *context, const char *word, struct array *array, struct hits *lost,
		  struct error *err);
/* The kernel offers no way to drop an entry, so the array must be stopped. The result is 1 if some are kept.
 */
int op_clear_bad_blocks(struct context *context, const char *word, bool accept_loss, struct error *err);
