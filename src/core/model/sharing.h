/* Arrays on disks that several hosts see. */
#pragma once

#include "format/bitmap.h"
#include "format/ownership.h"

enum sharing_kind {
	SHARING_NONE,
	SHARING_CLUSTERED, /* the nodes of a cluster run it together */
	SHARING_OWNED,     /* by this host */
	SHARING_UNGUARDED, /* it runs here, but no heartbeat tells the others so */
	SHARING_DISPLACED, /* another host has taken it while it ran here */
};

#define SHARED_NOTE                                                                                          \
	"Only one host at a time can start it, and none does so at boot. That guards against mistakes, and " \
	"is no substitute for fencing."
/* A restart that writes nothing more. */
#define RESET_COMMAND "echo b >/proc/sysrq-trigger"

struct sharing {
	enum sharing_kind kind;
	char owner[HOST_NAME_BYTES]; /* any bytes */
	uint32_t nodes[MOST_NODES];  /* Corosync's ids of those that run it */
	uint32_t node_count;
	uint32_t own_node;
};

struct array;

/* Whether it is marked for one host at a time. */
bool array_has_owner(const struct array *array);
/* Of the nodes that run a clustered array, the one with the lowest id scrubs, tunes and moves spares. */
bool array_is_tended_elsewhere(const struct array *array);
/* Whether other hosts may run it, or an array beneath it. */
bool array_is_shared(const struct array *array);
