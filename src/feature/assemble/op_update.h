#pragma once

#include "assemble/op.h"
#include "assemble/plan_update.h"

/*
 * Edits the superblocks of the array that the request means. The request is then one for that array as it has
 * become: it has the UUID, the version and, in its own list, the devices. A null new UUID is a random one.
 */
int op_update(struct context *context, const struct update *update, struct assemble_request *request,
	      struct error *err);
