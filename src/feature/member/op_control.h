/* Switching the state of an array that the kernel has. It is named as gather_array() takes it. */
#pragma once

#include "engine/context.h"

/* Refuses, with code "already", an array that is so already. */
int op_set_writable(struct context *context, const char *word, bool writable, struct error *err);
/* "idle", "frozen", "check" or "repair". */
int op_set_sync_action(struct context *context, const char *word, const char *action, struct error *err);
