/* Copies of superblocks, each in a sparse file as large as its device, as mdadm's --dump makes them. */
#pragma once

#include "engine/context.h"

/* The first of the files has the device's name; the others are hard links, named as in /dev/disk/by-id. */
int op_dump(const char *path, const char *directory, string_list *files, struct error *err);
/* The source is a directory with a copy under any of those names; or, if may_be_file, the copy itself. */
int op_restore(struct context *context, const char *path, const char *source, bool may_be_file, char **file,
	       struct error *err);
