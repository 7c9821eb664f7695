/* One container and its volumes, from the copies on its disks to the kernel's devices. */
#pragma once

#include "block/platform.h"
#include "config/mdadm_conf.h"
#include "container/plan_change.h"
#include "engine/context.h"
#include "engine/mdmon.h"

/* The caller sets the first four. */
struct container_job {
	struct context *context;
	array_list *arrays; /* all that the kernel has; what is planned is added */
	struct volume_options options;
	bool changes; /* the metadata, so its monitor leaves that alone until the job ends */

	struct container_set set;
	struct array_ref ref; /* it has a node once the container is held or planned */
	bool is_held;         /* by the kernel, before this job */
	device_list devices;  /* shallow copies, into which the set points */
	device_list probed;   /* what the kernel's container holds beyond the given devices */
	struct platform platform;
	bool has_platform;
	struct mdmon_pause pause;
};

enum spare_choice {
	SPARES_NONE,
	SPARES_THAT_SUIT, /* by POLICY's domains and by their controller */
	SPARES_ALL,
};

/*
 * For the container of the leader, which is one of the devices; they must outlive the job. The choice is
 * among IMSM's spares that no container holds. Refusal code "split".
 */
int container_job_begin(struct container_job *job, const device_list *devices, const struct device *leader,
			enum spare_choice spares, struct error *err);
/* For a container that the kernel holds, with any of the devices that belong in it. */
int container_job_open(struct container_job *job, const char *node, const device_list *devices,
		       enum spare_choice spares, struct error *err);
void container_job_free(struct container_job *job);

bool device_is_loose_spare(const struct device *device);
/* The kernel's container that holds the disk, or NULL. */
const struct array *container_holding(const array_list *arrays, const struct disk *disk);
/* The kernel's array for the volume, running or not; or NULL. */
const struct array *container_job_array(const struct container_job *job, const struct volume *volume);
bool container_job_runs(const struct container_job *job, const struct volume *volume);
/* Their ARRAY lines, or NULL. */
const struct conf_array *container_job_line(const struct container_job *job);
const struct conf_array *container_job_volume_line(const struct container_job *job,
						   const struct volume *volume);
/* Whether mdadm.conf lists the container or a volume of it. */
bool container_job_is_listed(const struct container_job *job);
/*
 * Refuses, with the code "excluded", "no-platform" or "ambiguous", what may not start unless a person names
 * it. POLICY's auto=, unless it is NULL, overrides the AUTO line.
 */
int container_job_check_unasked(struct container_job *job, const char *auto_mode, struct error *err);
/* Refuses IMSM disks that this machine's firmware would not use; else gives its limits, or NULL for none. */
int container_job_table(struct container_job *job, const struct imsm_table **table, struct error *err);
/* The same, and a volume (or NULL) that is beyond those limits. */
int container_job_check_platform(struct container_job *job, const struct volume *volume, struct error *err);

/* Gives the job's container a node and a link, unless it has them. The target may be NULL. */
int container_job_name(struct container_job *job, const char *target, struct plan *plan, struct error *err);
int container_job_name_volume(struct container_job *job, const struct volume *volume, const char *target,
			      struct plan *plan, struct error *err);
/* Keeps the name of the plan's subject from later plans. */
void container_job_reserve(struct container_job *job, const struct plan *plan);
/* The plan has no steps if the container holds all its disks already. */
int container_job_plan(struct container_job *job, const char *target, struct plan *plan, struct error *err);
/* After container_job_plan(). The plan has no steps if the volume runs already. */
int container_job_plan_volume(struct container_job *job, const struct volume *volume, const char *target,
			      struct plan *plan, struct error *err);

/* The job's set is then as the plan will leave it. */
int container_job_plan_change(struct container_job *job, const struct container_change *change,
			      struct plan *plan, struct error *err);
/* The same for plan_force_volumes(). */
int container_job_plan_force(struct container_job *job, struct plan *plan, struct error *err);
/* In the container at that node. mdadm.conf stays as it is. */
int op_change_volume(struct context *context, const char *node, const struct container_change *change,
		     struct error *err);

/* Holds or releases a volume, so that its metadata monitor leaves it read-only or makes it writable. */
int op_volume_set_writable(struct context *context, const struct array *volume, bool writable,
			   struct error *err);
/* Until a volume's metadata says that it is clean, as before a shutdown. Any other array needs nothing. */
int op_wait_clean(const struct array *array, struct error *err);
/* Whether the kernel has the disk of that name in the volume right now, in whatever state. */
bool volume_holds_disk(const char *node, const char *name);
