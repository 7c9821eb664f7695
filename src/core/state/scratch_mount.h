/* A filesystem that is mounted under /run/mdkeep for a moment. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct scratch_mount {
	struct strbuf point; /* empty unless it is mounted */
};

/* The flags are those of mount(2). */
int scratch_mount_begin(struct scratch_mount *scratch, const char *path, const char *type,
			unsigned long flags, struct error *err);
void scratch_mount_end(struct scratch_mount *scratch);
