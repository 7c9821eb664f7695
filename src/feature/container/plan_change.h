/* Changes to a container's metadata, planned for all its disks. */
#pragma once

#include "container/plan_start.h"

enum container_change_kind {
	CHANGE_RENAME,
	CHANGE_DELETE,
	CHANGE_CONSISTENCY,
	CHANGE_UUID,   /* of the container */
	CHANGE_RESYNC, /* of every volume with redundancy */
};

struct container_change {
	enum container_change_kind kind;
	uint32_t volume;
	const char *name;
	enum consistency consistency;
	enum consistency only_from; /* the log that is to go; CONSISTENCY_RESYNC for any */
	uint8_t random[32];
};

/* Around a change that may move rows: each member's identity before it, and then its new row. */
string_list container_set_identities(const struct container_set *set);
void container_set_follow_rows(struct container_set *set, const string_list *identities);
/* In memory. The set's members follow their rows. */
int container_set_change(struct container_set *set, const struct container_change *change, struct error *err);
int container_set_add_volume(struct container_set *set, const struct volume *request,
			     const uint8_t random[32], struct error *err);
/* What became of a volume of the container as it was before the change; NULL if it was deleted. */
const struct volume *volume_after(const struct container *before, const struct container *after,
				  const struct container_change *change, const struct volume *volume);

/* The kernel's array for a volume of the container at that node, running or not; or NULL. */
const struct array *volume_array(const array_list *arrays, const char *node, uint32_t index);

/* Raises the generation, and writes each disk. With is_held, the kernel has the disks. */
void plan_write_set(struct container_set *set, bool is_held, int64_t now, struct plan *plan);
/* A new PPL or bitmap on each disk of the volume. */
void plan_volume_logs(const struct container_set *set, const struct volume *volume, struct plan *plan);

struct change_facts {
	struct container_set *set; /* it is changed */
	const array_list *arrays;
	const struct array_ref *held; /* the kernel's container, or NULL */
	int64_t now;
};

/* Refuses, with the code "in-use", to change what the kernel knows of a volume that runs. */
int plan_container_change(const struct container_change *change, const struct change_facts *facts,
			  struct plan *plan, struct error *err);
