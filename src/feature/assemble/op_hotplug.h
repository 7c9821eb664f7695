/* The part of incremental assembly that is about arrays which already run. */
#pragma once

#include "assemble/op_incremental.h"
#include "assemble/op_newcomer.h"

/* A former member or spare. Gives 1 if it was put back, and 0 if there was nothing to do. */
int hotplug_return(struct context *context, const struct newcomer_facts *facts, const char *node,
		   struct error *err);
/* A device with no superblock, which POLICY may make a spare. */
int hotplug_blank(struct context *context, const struct newcomer_facts *facts, struct array_ref *ref,
		  struct error *err);
/* Lets a read-auto array get on with its rebuild, resync or reshape, once the real root is up. */
int hotplug_wake(struct context *context, const char *node, struct error *err);

struct array_ref subject_of(const struct array *array);
