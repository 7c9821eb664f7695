#pragma once

#include "engine/context.h"
#include "model/undo.h"

/* Oldest first. A record that cannot be read is reported through the UI and passed over. */
int op_undo_list(struct context *context, undo_list *records, struct error *err);
/* With ID 0, the latest that is neither undone nor itself an undo. */
int op_undo(struct context *context, uint32_t id, struct error *err);
