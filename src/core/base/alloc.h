/* Allocation that aborts when memory runs out. Every write is safe against a kill, so that is safe too. */
#pragma once

#include "base/macros.h"

#include <stdlib.h>

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* Zeroed. */
NEVER_NULL void *xalloc(size_t count, size_t size);
/* Zeroed, and aligned for direct I/O. */
NEVER_NULL void *xalloc_aligned(size_t size);
NEVER_NULL void *xresize(void *memory, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *memory, size_t size);
NEVER_NULL char *xstrdup(const char *string);
NEVER_NULL char *xstrndup(const char *string, size_t length);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF(1, 2);

#define NEW(type) ((type *)xalloc(1, sizeof(type)))

static inline void free_pointer(void *variable)
{
	free(*(void **)variable);
}

#define AUTO_FREE AUTO(free_pointer)
