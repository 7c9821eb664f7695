#pragma once

#include "engine/context.h"
#include "plan/contents.h"

/* With nothing to erase, the plan has no steps. */
int op_wipe(struct context *context, const string_list *paths, const struct wipe_request *request,
	    struct error *err);
