/* Arrays with no superblocks. */
#pragma once

#include "create/plan_build.h"
#include "engine/context.h"

int op_build(struct context *context, const struct create_request *request, struct error *err);
int op_add_to_built(struct context *context, const char *word, const char *path, unsigned attach_flags,
		    struct error *err);
