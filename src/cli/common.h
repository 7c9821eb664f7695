/* What several verbs share. */
#pragma once

#include "cli/verb.h"
#include "plan/contents.h"

#define OVERWRITE_OPTIONS                                                                                    \
	{ "wipe", .help = "overwrite a filesystem, volume or partition table on a device" },                 \
	{                                                                                                    \
		"destroy", .kind = VALUE_ARRAY, .repeats = true,                                             \
			   .help = "overwrite members of this other array"                                   \
	}

/* From OVERWRITE_OPTIONS. The caller frees its list. */
struct overwrite option_overwrite(const struct call *call);

/* Shows the array as it now is, or appends it to arrays[]. Does nothing in a dry run. */
int call_show_array(struct call *call, const char *word, struct error *err);
/* Waits for its sync with a progress line. Gives EXIT_TROUBLE if the array or a member failed meanwhile. */
int call_wait(struct call *call, const char *word, uint64_t limit_seconds, struct error *err);
/* The end of a verb that starts a sync: waits if it has --wait, and shows the array. */
int call_conclude(struct call *call, const char *word, struct error *err);
