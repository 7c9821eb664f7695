/* What add and replace share. */
#pragma once

#include "cli/common.h"
#include "member/op.h"

#define NEW_DISK_OPTIONS                                                                                     \
	OVERWRITE_OPTIONS,                                                                                   \
		{ "write-mostly", .help = "read from the new disk only as a last resort (raid1)" },          \
		{ "failfast", .help = "let the new disk fail quickly instead of retrying" },                 \
		{ "no-partition",                                                                            \
		  .help = "use all of a whole disk, though the other members are partitions" },              \
	{                                                                                                    \
		"wait", 'w', .help = "return only when the new disk is filled"                               \
	}

struct add_options new_disk_options(const struct call *call);
void add_options_free(struct add_options *options);
/* Whether the new disk is to be partitioned. */
bool means_swap(const struct call *call, const struct swap_request *request);
/* Appends the nodes of the arrays that took a partition. */
int begin_swap(struct call *call, const struct swap_request *request, string_list *nodes, struct error *err);
