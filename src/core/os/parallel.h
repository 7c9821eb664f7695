/* Work that mostly waits, done side by side. */
#pragma once

#include "base/macros.h"

/* Calls work once for each item, in no order and from several threads, and returns when all have ended. */
void parallel_each(void *items, size_t count, size_t item_size, void (*work)(void *item));
