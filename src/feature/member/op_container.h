/* For op.c: the same operations, where the array is a container or a volume. The caller holds the lock. */
#pragma once

#include "engine/context.h"
#include "member/plan.h"

int container_fail(struct context *context, const struct array *named, const char *member, struct error *err);
int container_remove(struct context *context, const struct array *named, const char *member,
		     struct error *err);
/* Whether a disk like this one could take a slot of the volume. It reads the metadata. */
bool container_takes_spare(const struct array *volume, const struct disk *disk);
/* With old NULL it is an add. */
int container_bring_in(struct context *context, const struct array *named, const char *old, const char *path,
		       const struct add_options *options, struct error *err);
