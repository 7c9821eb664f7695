/*
 * Renaming, adopting and destroying arrays, RAID50 and RAID60 and pools too; and making a mirror of a disk.
 */
#pragma once

#include "create/plan.h"
#include "engine/context.h"

/* One that runs is stopped for a moment. Gives its UUID if it runs afterwards. */
int op_rename(struct context *context, const char *word, const char *name, struct uuid *running,
	      struct error *err);
/* Makes it this host's, records it and starts it. With a NULL name it keeps its own. */
int op_adopt(struct context *context, const char *word, const char *name, struct uuid *running,
	     struct error *err);
int op_destroy(struct context *context, const char *word, struct error *err);
/* Whether any disk or line of mdadm.conf knows of it. */
bool array_is_known(struct context *context, const char *word);

/* Makes a mirror of the device, with its data in place. The request has the other members. */
int op_create_from(struct context *context, const struct create_request *request, const char *path,
		   struct error *err);
