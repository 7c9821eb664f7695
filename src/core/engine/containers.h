/* Looking at a container that the kernel holds, together with its volumes. */
#pragma once

#include "model/container_set.h"
#include "model/volumes.h"

/*
 * For evidence_recall(): completes a container or a volume, as model/volumes.h says. Only root reads the
 * disks, only with may_wait, and only if /run has no current record or the record shows trouble.
 */
void containers_recall(struct array *array, bool may_wait);
/* After the search for hung members: finds out whether writers wait for the metadata monitor. */
void writers_recall(struct array *volume, bool may_wait);

struct container_reading {
	device_list devices;
	struct container_set set;
};

/* The metadata on the container's disks as it is now, but for those that have failed, hang or are gone. */
int container_read(const struct array *container, struct container_reading *reading, struct error *err);
void container_reading_free(struct container_reading *reading);
