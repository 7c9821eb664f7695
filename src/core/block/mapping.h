/* What device-mapper's tables say. Only root can read them. A device is given by the kernel's name. */
#pragma once

#include "format/logs.h"

#include <sys/types.h>

/* Loads libdevmapper, silent. It never waits for udevd, whose rules may be waiting for our lock. */
int mapper_load(struct error *err);
/* That library serves one thread at a time. The functions here take this lock themselves. */
void mapper_lock(void);
void mapper_unlock(void);

/* The status of its first target; empty if that cannot be had. */
struct strbuf mapping_status(const char *node);
/* Its first target's parameters, which must hold no key. */
struct strbuf mapping_parameters(const char *node);
/* Gives it a table of one target, which the kernel builds only after the old one has come to rest. */
int mapping_reload(const char *node, const char *type, uint64_t sectors, const char *parameters,
		   struct error *err);
struct path_count {
	unsigned active, failed;
};

/* Of a multipath device. */
struct path_count mapping_count_paths(const char *node);
/* The kernel removes it now, or as soon as nothing has it open. */
void mapping_remove_when_closed(const char *node);

/* One line of a table. A linear or encrypted target is taken as one stripe with one chunk. */
struct target_line {
	struct extent extent;
	uint64_t stripes;
	uint64_t chunk;
	char **devices; /* "MAJOR:MINOR" and offset, for each stripe */
	bool is_encrypted;
};

uint64_t target_offset(const struct target_line *line, uint64_t stripe);

/* The line is NULL for a target that is not understood. */
typedef void target_visitor(const struct target_line *line, void *argument);

/* False if it is no mapping, or its table cannot be read. */
bool mapping_visit(const char *holder, target_visitor *visit, void *argument);
/* The sector of a device at which a mapping's use of it ends; UINT64_MAX if its table does not tell. */
uint64_t mapping_reach(const char *holder, const char *node);

struct mapped_place {
	dev_t device; /* 0 if the table does not tell */
	uint64_t sector;
};

struct mapped_place mapping_place(const char *name, uint64_t sector);

/* Whether anything that is written to it is encrypted on the way down. */
bool device_has_encryption(const char *name);
/* Whether all of a file there would be. The path need not exist. */
bool path_is_encrypted(const char *path);
