/* The part of assembly that is about firmware RAID. */
#pragma once

#include "assemble/op.h"
#include "container/op.h"

/*
 * As op_assemble(), among devices that were probed for it. Gives 0 if the request means no container or
 * volume, and else 1.
 */
int containers_assemble(struct context *context, const struct assemble_request *request,
			const device_list *devices, array_list *arrays, struct error *err);

/*
 * Begins the job for the container that a word names, with the volume if it names that. Gives 1, or 0 if it
 * names neither.
 */
int containers_find(struct container_job *job, const char *word, const device_list *devices,
		    const struct volume **volume, struct error *err);
/* As op_update(), and with the same results as containers_assemble(). */
int containers_update(struct context *context, const struct update *update, struct assemble_request *request,
		      const device_list *devices, struct error *err);

struct container_sweep {
	bool unlisted_too;
	/* For each container or volume: its line or NULL, and its plan, which has run unless it failed. */
	void (*settle)(void *argument, const struct conf_array *line, const struct plan *plan, int result,
		       const struct error *err);
	void *argument;
};

/* As op_assemble_all(). */
void containers_assemble_all(struct context *context, const struct assemble_request *request,
			     const device_list *devices, array_list *arrays,
			     const struct container_sweep *sweep);

/* Runs a plan of the job, and applies mdadm.conf's SYSFS lines. */
int container_run(struct container_job *job, const struct plan *plan, struct error *err);

/* What assembling one container and assembling all have in common. */
struct container_job container_job_for(struct context *context, const struct assemble_request *request,
				       array_list *arrays);
bool request_fits_volume(const struct assemble_request *request, const struct volume *volume);
bool request_fits_format(const struct assemble_request *request, const struct container *container);
/*
 * True for one device of each container. Spares alone make one only if they were given, and nothing else was.
 */
bool request_leads(const struct assemble_request *request, const device_list *devices,
		   const struct device *device);
/* Passes a result through, and tells what to do if it is about disks that have diverged. */
int explain_split(int result, const device_list *devices, const struct device *leader, struct error *err);
