/* What a container or a volume of firmware RAID (IMSM, DDF) has beyond a native array. */
#pragma once

#include "model/disk.h"

enum external_role {
	EXTERNAL_NONE,
	EXTERNAL_CONTAINER, /* holds the disks; inactive to the kernel for all its life */
	EXTERNAL_VOLUME,
};

/* The process that writes a container's metadata while its volumes run. */
enum mdmon_presence {
	PRESENCE_UNKNOWN,
	PRESENCE_ABSENT,
	PRESENCE_RUNNING,
};

/* A volume that a container's metadata lists, and that the kernel does not run. */
struct stopped_volume {
	uint32_t index;
	char name[32]; /* any bytes */
	struct uuid uuid;
	uint32_t missing_slots; /* that stand in the way of a plain start */
	bool has_enough;        /* the container has the disks to start it */
	bool is_dirty;          /* its parity or its copies may be stale */
};

struct external {
	/* From sysfs. */
	enum external_role role;
	char format[16];                 /* "imsm", "ddf", or another tool's word */
	char container[DISK_NAME_BYTES]; /* "md127"; a container's own node */
	uint32_t index;                  /* of a volume in its container */
	bool is_held;                    /* the metadata monitor gives it no spare, and leaves it read-only */
	bool is_pending;                 /* the kernel awaits the metadata monitor, if only for a moment */

	/* From the map file and the links. */
	struct uuid container_uuid;
	char container_path[DISK_PATH_BYTES]; /* its link if it has one, else its device */

	/* From evidence_recall(). */
	enum mdmon_presence mdmon;
	pid_t mdmon_pid;   /* 0 if it is not known */
	bool writers_wait; /* it is pending, and has no metadata monitor or one that does not answer */
	bool has_metadata; /* the container's metadata has been read since its disks or volumes changed */
	LIST(struct stopped_volume) stopped; /* of a container */
};
