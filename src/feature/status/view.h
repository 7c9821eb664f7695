/* Status's report, in which a RAID50 or RAID60 is one array with its groups inside. */
#pragma once

#include "status/op.h"
#include "view/json.h"
#include "view/style.h"

enum depth {
	DEPTH_STATUS,
	DEPTH_DETAIL,
};

/* Those that need attention come last, next to the prompt. */
void show_arrays(struct text *out, const struct style *style, const struct report *report, enum depth depth);
/* The arrays, the notices about the machine, and a tally. */
void show_report(struct text *out, const struct style *style, const struct report *report);
/* Appends to the object's arrays[]. */
void json_add_arrays(json_object *object, const struct report *report, enum depth depth);
/* The faults that several arrays have in common, as disk_faults[]. */
void json_add_drives(json_object *object, const struct report *report);
