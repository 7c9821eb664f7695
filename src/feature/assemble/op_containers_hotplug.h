/* The part of incremental assembly that is about firmware RAID. */
#pragma once

#include "assemble/op_hotplug.h"

/* As op_incremental(), for a disk with a container's metadata. */
int container_disk_added(struct context *context, const struct newcomer_facts *facts,
			 struct disk_added *disk_added, struct error *err);

enum start_policy {
	WAITS_FOR_DISKS,
	LAST_RESORT,         /* starts without absent disks, unless a disk outside contradicts it */
	LAST_RESORT_UNASKED, /* nor what udev would not start, or what a person has started read-only */
	INSISTS,
};

/* Starts the volumes of a container that the kernel holds. The first refusal is in the result. */
int container_start_volumes(struct context *context, const char *node, enum start_policy policy,
			    struct disk_added *disk_added, struct error *err);
/* As op_disk_removed(), by the disk's kernel name. */
int container_disk_removed(struct context *context, const char *node, const char *name, struct error *err);
/* What the map file should say of a container or a volume. False if its disks do not tell. */
bool container_map_ref(struct context *context, array_list *arrays, const struct array *array,
		       struct array_ref *ref);
