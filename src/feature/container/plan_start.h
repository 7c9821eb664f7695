/* Building a container in the kernel, and starting its volumes. */
#pragma once

#include "model/container_set.h"
#include "plan/plan.h"

struct catch_up;

struct volume_options {
	bool degraded; /* start without disks that it had when it last ran */
	bool force;    /* start dirty and degraded, or where the firmware would not */
	enum start_mode mode;
};

struct volume_facts {
	const struct container_set *set;
	const struct volume *volume;
	const struct array *remains; /* an inactive array that stands for the volume; or NULL */
	const bool *has_bad_log;     /* by slot: its PPL or bitmap is not this volume's; NULL if none is */
	bool kernel_starts_dirty_degraded;
	bool kernel_lacks_bitmap;        /* a log then counts as bad unless it has every bit set */
	const struct catch_up *catch_up; /* if it is being reshaped */
	bool has_monitor;                /* another volume runs by then, whose metadata monitor is writing */
};

/* What md and the map file call them, without a node or a link. */
struct array_ref container_ref(const struct container *container);
struct array_ref volume_ref(const char *container_node, const struct volume *volume);

/* How many more of the disks that are present could fail; negative if data is missing. */
int volume_redundancy(const struct container_set *set, const struct volume *volume);
/* NULL if the slot has failed, or its disk is absent. */
const struct device *volume_slot_device(const struct container_set *set, const struct volume_slot *slot);
/* Whether the newest metadata has it as a member or a spare. */
bool container_member_counts(const struct container_set *set, const struct container_member *member);
/* What the metadata of the container or the volume has that mdkeep does not understand; empty if nothing. */
const char *volume_unsupported_reason(const struct container *container, const struct volume *volume);
/* Whether it was made on this host, which only DDF records. The host may be NULL. */
bool container_is_local(const struct container *container, const char *host);
/* Whether the metadata counts on a disk that is not in the set. */
bool container_lacks_disk(const struct container_set *set);

/*
 * Adds the steps that make the plan's subject hold the set's disks. It is made unless it is among the arrays;
 * if it is, it also lets go of what is out of date.
 */
void plan_fill_container(const struct container_set *set, const array_list *arrays, struct plan *plan);
/* The same, as a plan of its own. */
void plan_assemble_container(const struct container_set *set, const array_list *arrays, struct plan *plan);

/*
 * The plan's subject has its name. Refusal codes: "too-few-members", "needs-degraded", "dirty-degraded",
 * "unsupported".
 */
int plan_start_volume(const struct volume_options *options, const struct volume_facts *facts,
		      struct plan *plan, struct error *err);
/* The steps alone, for a volume that is new. */
void plan_run_volume(const struct container_set *set, const struct volume *volume, enum start_mode mode,
		     struct plan *plan);
/* Two parts of those: the attributes before the disks, and those of a bitmap. */
void plan_volume_shape(const struct volume *volume, struct plan *plan);
void plan_volume_bitmap(const struct container_set *set, const struct volume *volume, struct plan *plan);
void plan_volume_runs(const struct array *array, struct plan *plan);
/* A new PPL or bitmap, if the volume has either. */
void plan_volume_log(struct plan *plan, const struct device *device, const struct container *container,
		     const struct volume *volume, uint64_t data_offset);
/* The metadata monitor neither makes a volume that is held writable, nor gives it a spare. */
struct step *plan_volume_hold(const struct array *array, bool is_held, struct plan *plan);
/* Its actions are "clean", "record" and "release", which ask that of the metadata monitor. */
void plan_volume_writable(const struct array *array, bool writable, struct plan *plan);
