/* Arrays of other hosts, to which nothing may write unasked. */
#pragma once

#include "engine/context.h"

struct provenance {
	struct uuid uuid;
	bool is_foreign;
};

/* Spares a caller that asks again and again the reading of a member. */
typedef LIST(struct provenance) provenance_list;

/* It has another homehost, is not in mdadm.conf, and nobody has written to it here. known may be NULL. */
bool array_is_foreign(struct context *context, const struct array *array, provenance_list *known);
void arrays_drop_foreign(struct context *context, array_list *arrays, provenance_list *known);
