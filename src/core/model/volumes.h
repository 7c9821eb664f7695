/*
 * A container and its volumes as one picture. To the kernel each disk of a container is a spare, and a volume
 * has neither spares nor, once their failure is on record, failed members.
 */
#pragma once

#include "model/array.h"

struct container_set;

/* What only the metadata says of one of a container's disks. */
struct disk_fact {
	char name[DISK_NAME_BYTES];
	enum member_state state; /* in sync, spare or faulty */
	bool has_left;           /* it has failed out of a running volume, so nobody need read it again */
};

/* A disk that could take a slot of a volume that it is not in. */
struct spare_fit {
	char name[DISK_NAME_BYTES];
	uint32_t volume;
};

struct container_facts {
	struct uuid uuid;
	LIST(struct disk_fact) disks;
	LIST(struct spare_fit) fits;
	LIST(struct stopped_volume) volumes; /* also those that run */
};

/* Adds to the facts, whose disks so far are those that were not read. */
void container_facts_learn(struct container_facts *facts, const struct container_set *set);
void container_facts_free(struct container_facts *facts);

/* The member with that kernel name, which a disk keeps in md when it is unplugged; or NULL. */
const struct member *array_member_named(const struct array *array, const char *name);
/* The same, unless the volume only knows it from its container. */
const struct member *volume_member_named(const struct array *volume, const char *name);

/* For what can be done only to a volume. Code "container". */
int refuse_container(const struct array *container, struct error *err);

/* Gives the members of a container their states, and lists its stopped volumes. Its running ones are there.
 */
void container_take_facts(struct array *container, const struct container_facts *facts);
/* After that: gives a volume of it the spares that fit, and all the failed disks. */
void volume_take_facts(struct array *volume, const struct array *container,
		       const struct container_facts *facts);
/* After slot_history_recall(): drops the failed disks that are not known to have been the volume's. */
void volume_drop_unrelated_failures(struct array *volume);
/* Copies to the members of a container what its volumes know of their health. */
void container_take_evidence(struct array *container);
