/* Freezing an array's sync, so that no copy begins or ends between a look at the array and a change to it. */
#pragma once

#include "md/guard.h"
#include "model/array.h"

struct freeze {
	char node[DISK_NAME_BYTES]; /* empty unless the array was frozen */
	struct guard guard;         /* a frozen array would start no rebuild */
};

/* Gathers the array anew. It does nothing to an array with a member that hangs. */
int freeze_begin(struct freeze *freeze, struct array *array, struct error *err);
void freeze_end(struct freeze *freeze);
