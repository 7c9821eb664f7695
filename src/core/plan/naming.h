/* Which kernel node and which link an array gets. */
#pragma once

#include "plan/plan.h"

typedef LIST(uint32_t) minor_list;

/* What is taken already. */
struct namespace
{
	const array_list *arrays;
	minor_list reserved; /* by mdadm.conf */
	const char *host;    /* the homehost, or NULL for none */
};

/* What a word such as "data", "/dev/md/data", "md0", "/dev/md/0" or "/dev/md_data" asks for. */
struct name_request {
	char name[ARRAY_NAME_BYTES]; /* "data", "0" */
	char node[DISK_NAME_BYTES];  /* "md0", or empty for any */
	bool wants_link;
	bool prefers_minor; /* for want of a node, and only if that is free */
	uint32_t minor;
};

int name_request_parse(const char *word, struct name_request *wanted_name, struct error *err);
/* The name that a superblock asks for: its own name if it is local, else one that shows where it is from. */
struct name_request name_request_of(const struct super *super, bool is_local);
/* The same for a firmware RAID volume, whose metadata names no host. */
struct name_request name_request_of_volume(const char *name, bool is_local);
/* An array that is stored as "5" or "md5" is /dev/md5 if it can be, whatever its link is. */
void name_request_prefer(struct name_request *wanted_name, const char *stored_name);
/* New names are letters, digits and "._-", so that every tool can read them back. */
int name_check_new(const char *name, struct error *err);
/* "host:name" where that fits. */
struct strbuf name_for_super(const char *host, const char *name);

/*
 * Fills the plan's node and link; its UUID must be set. If another array has the name, that is refused
 * with is_required. Without, the array gets a free node and a numbered link, with a warning.
 */
int name_choose(const struct namespace *names, const struct name_request *wanted_name, bool is_required,
		struct plan *plan, struct error *err);
