/* Every disk of the machine: where it sits, how it is, and what it is used for. */
#pragma once

#include "engine/context.h"
#include "model/smart.h"
#include "status/sys_bay.h"

/* A whole disk, or one of its partitions. */
struct area {
	struct device device;      /* not probed if it is a member of a running array */
	const struct array *array; /* or NULL */
	const struct member *member;
};

struct drive {
	struct disk disk;
	struct bay bay;
	int smart_result; /* as smart_read() gives it */
	struct smart smart;
	LIST(struct area) areas; /* the whole disk first */
};

struct inventory {
	array_list arrays;
	LIST(struct drive) drives;
};

/* Mapped devices count only if they are members or multipath disks. */
int op_inventory(struct inventory *inventory, struct error *err);
void inventory_free(struct inventory *inventory);
/* Gives the disk that the word names, and its bay in words. */
int op_light_bay(const char *word, bool on, struct disk *disk, struct strbuf *place, struct error *err);
