/* Replacing a partitioned disk, such as a boot disk, in all its arrays at once. */
#pragma once

#include "ops/members.h"

struct swap_request {
	const char *array; /* any one of those on the disk */
	const char *old;   /* the disk; or a member of that array on it, as gather_member() takes it */
	const char *path;  /* the new disk */
	const struct add_options *options;
};

/* Whether both are whole disks, and the old one holds the array's member in a partition. */
bool swap_is_meant(const struct swap_request *request);
/* Lists the nodes of the arrays that took a partition, also if it fails for another. */
int op_swap(struct context *context, const struct swap_request *request, string_list *nodes,
	    struct error *err);
