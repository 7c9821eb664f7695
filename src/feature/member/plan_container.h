/*
 * Changing the disks of a firmware RAID container. A disk joins or leaves the container, whichever of its
 * volumes is named, and its failure is one in every volume. The metadata monitor does the rest.
 */
#pragma once

#include "member/plan.h"
#include "model/container_set.h"

/* The plans' actions: fail the leaver in each volume, and wait until all have let go of it. */
#define ACTION_FAIL_DISK "fail-disk"
#define ACTION_RELEASE_DISK "release-disk"

struct container_view {
	const struct array *container;
	const struct array *volume;  /* the one that was named, among the container's; or NULL */
	struct container_set *set;   /* NULL if the metadata cannot be read */
	const struct member *leaver; /* of the container; or NULL */
	bool accepts_loss;
};

struct new_disk {
	const struct device *device; /* deeply probed */
	struct container_site site;
	uint8_t random[32];
	int64_t now;
};

/* Refuses as the loss check does, for each volume, running or not; or warns. */
int container_check_failing(const struct container_view *view, struct plan *plan, struct error *err);
int plan_container_fail(const struct container_view *view, struct plan *plan, struct error *err);
int plan_container_remove(const struct container_view *view, struct plan *plan, struct error *err);
/* Adds the steps that take the leaver out of the volumes and the container, with no check. */
void plan_container_detach(const struct container_view *view, struct plan *plan);
/* The running volume without redundancy that has the leaver, or NULL. Nothing takes a disk from one. */
const struct array *volume_pinning(const struct container_view *view);

/* Both change the set's metadata in memory. For a replacement the leaver is NULL if it has left already. */
int plan_container_add(const struct container_view *view, const struct add_options *options,
		       const struct new_disk *newcomer, struct plan *plan, struct error *err);
int plan_container_replace(const struct container_view *view, const struct add_options *options,
			   const struct new_disk *newcomer, struct plan *plan, struct error *err);
