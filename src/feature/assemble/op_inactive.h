/* An inactive array that is collecting its members, and its start. */
#pragma once

#include "engine/context.h"
#include "model/member_set.h"

/* An inactive array as the kernel shows it, and what its members hold. */
struct collection {
	struct array array;
	device_list devices;
	struct inactivity foreseen; /* with a cause, no disk was read, and the members have only names */
};

/* Unlike gather_node(), this keeps what it reads of the disks. */
int collection_read(const char *node, struct collection *collection, struct error *err);
/* Starts the array with the members that it holds, degraded if need be. */
int collection_start(struct context *context, const struct collection *collection,
		     const struct member_set *member_set, struct error *err);
void collection_free(struct collection *collection);
