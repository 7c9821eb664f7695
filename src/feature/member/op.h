/* Arrays are named as gather_array() takes them, and members as gather_member() does. */
#pragma once

#include "engine/context.h"
#include "member/plan.h"

int op_add(struct context *context, const char *array, const char *path, const struct add_options *options,
	   struct error *err);
int op_fail(struct context *context, const char *array, const char *member, struct error *err);
int op_remove(struct context *context, const char *array, const char *member, struct error *err);
/* The new device may be a spare of the array; with NULL, the kernel takes any spare. */
int op_replace(struct context *context, const char *array, const char *old, const char *path,
	       const struct add_options *options, struct error *err);
