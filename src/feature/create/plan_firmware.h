/* New firmware RAID containers and volumes. */
#pragma once

#include "container/plan_change.h"
#include "create/plan.h"
#include "format/imsm_platform.h"

/* Each is that many random bytes. */
#define RANDOM_BYTES 32

struct new_container {
	enum container_format format;
	const device_list *devices;         /* one for each member that has a path, in order, deeply probed */
	const struct container_site *sites; /* one for each device */
	const uint8_t *random;              /* RANDOM_BYTES for the container, and for each device */
	const char *host;
	int64_t now;
};

/* Makes the set in memory, with every device as a spare, and plans the erasing of what they hold. */
int plan_new_container(const struct create_request *request, const struct new_container *facts,
		       struct container_set *set, struct plan *plan, struct error *err);

struct new_volume {
	const char *name;
	const device_list *devices;     /* as above; NULL leaves the choice of disks to the planner */
	const struct imsm_table *table; /* or NULL */
	const uint8_t *random;
	int64_t now;
};

/* Adds the volume to the set, in memory, and gives its index. */
int design_volume(const struct create_request *request, const struct new_volume *facts,
		  struct container_set *set, struct error *err);
/* Writes the metadata, with what a new volume (or NULL) needs beside it. The plan's subject has its name. */
void plan_write_new(const struct create_request *request, struct container_set *set,
		    const struct volume *volume, bool is_held, int64_t now, struct plan *plan);
/* Has the plan's subject, the container, hold its disks. */
void plan_hold_new(const struct container_set *set, const array_list *arrays, bool is_held,
		   struct plan *plan);
/* Takes the container's plan over as the first part of the volume's, whose subject has its name. */
void plan_create_volume(const struct create_request *request, const struct container_set *set,
			const struct volume *volume, struct plan *container_plan, struct plan *plan);
