#pragma once

#include "engine/context.h"
#include "model/undo.h"

/* Oldest first, without their blocks. A record that cannot be read is reported and passed over. */
int op_undo_list(struct context *context, undo_list *records, struct error *err);
/* With ID 0, the latest that is neither undone nor itself an undo. */
int op_undo(struct context *context, uint32_t id, struct error *err);

/* mdadm's --dump. The first file has the device's name; the others are hard links, named as in by-id. */
int op_dump(const char *path, const char *directory, string_list *files, struct error *err);
/* The source is a directory with a copy under any of those names; or, if may_be_file, the copy itself. */
int op_restore(struct context *context, const char *path, const char *source, bool may_be_file, char **file,
	       struct error *err);
