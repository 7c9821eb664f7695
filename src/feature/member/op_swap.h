/* Giving a whole disk to arrays of partitions, such as those of a boot disk, all at once. */
#pragma once

#include "member/op.h"

struct swap_request {
	const char *array; /* any one of those on the disk */
	const char *old;   /* the disk; a member on it, as gather_member() takes it; or NULL for an add */
	const char *path;  /* the new disk */
	bool whole_disk;   /* all members on the old disk go, though old names only one */
	const struct add_options *options;
};

/* Whether the new disk is a whole one, and what the array needs of it is a partition. */
bool swap_is_meant(const struct swap_request *request);
/*
 * Partitions the new disk, unless it has the right partitions already. Lists the nodes of the arrays that
 * took one, also if it fails for another.
 */
int op_swap(struct context *context, const struct swap_request *request, string_list *nodes,
	    struct error *err);
