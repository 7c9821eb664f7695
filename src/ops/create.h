#pragma once

#include "ops/context.h"
#include "plan/create.h"

/* Gives the running array, unless this is a dry run. */
int op_create(struct context *context, const struct create_request *request, struct array *created,
	      struct error *err);
