/*
 * The disks of an assembled container, and its metadata on them. No call waits for ever on a disk to spare.
 */
#pragma once

#include "mdmon/model.h"

/* False unless the kernel has an IMSM or DDF container at that node. */
bool container_read_format(const char *node, enum container_format *format);

struct held_disk {
	struct disk disk; /* only its name, until it is open */
	ino_t entry;      /* of its folder in the container, which differs each time that it is added */
	int fd;
	int row;
	struct worker *hung; /* a request that was given up */
};

struct held_container {
	char node[DISK_NAME_BYTES];
	struct container metadata;
	LIST(struct held_disk) disks;
	row_list present;
};

/*
 * Lists the disks that the kernel's container has, and keeps those that are named as in use: nothing stops a
 * program from emptying the container under its volumes. Gives 1 if they have changed, or a negative errno.
 */
int held_container_scan(struct held_container *held, const string_list *in_use);
/* Reads the metadata anew. After a failure it is as it was. */
int held_container_load(struct held_container *held, const struct seen_volume *const *volumes, size_t count,
			struct error *err);
/*
 * Writes the metadata to each disk in turn, and flushes it. A disk that does not take it is marked as failed,
 * unless a volume needs that disk and another has taken it.
 */
void held_container_store(struct held_container *held, bool flushes_first);
/* Records a rebuild in memory. For a disk that the kernel does not have yet, it writes an empty log. */
int held_container_begin_rebuild(struct held_container *held, uint32_t volume, const struct rebuild *rebuild,
				 bool is_new);
int held_container_row(const struct held_container *held, const char *name);
const struct held_disk *held_container_disk(const struct held_container *held, int row);
void held_container_free(struct held_container *held);
