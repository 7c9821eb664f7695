/* The plans of lifecycle/op.h. Their stages are planned when they are reached. */
#pragma once

#include "grow/model_contents.h"
#include "plan/contents.h"

/* An array with its groups, or a pool with its tiers, running or not. */
struct family {
	struct uuid uuid; /* null if nothing is known of it */
	struct strbuf name;
	array_list running;  /* the top first */
	device_list devices; /* all that have a superblock of it */
	struct strbuf user;  /* what has it in use, such as "/dev/md127 is mounted on /srv"; or empty */
	bool is_listed;
};

void family_free(struct family *family);
/* Whether the superblock is of the array with that UUID, or of a group or tier of it. */
bool super_is_of_family(const struct super *super, const struct uuid *uuid);
/* What a part is called, if the whole has that name. */
struct strbuf family_part_name(const struct family *family, const char *name, const struct uuid *part);

/* These two serve firmware RAID too. Both texts must be safe to print. */
int refuse_in_use(const char *subject, const char *user, struct error *err);
/* For a rename of an array that /etc/fstab names by its path. */
void warn_of_fstab(struct plan *plan);

struct renaming {
	const char *name;
	const char *host; /* to adopt it; NULL keeps the one that it has */
	bool is_due;      /* a superblock, a link or mdadm.conf has another name or host */
	bool is_in_fstab; /* by its old path */
};

int plan_rename(const struct family *family, const struct renaming *renaming, struct plan *plan,
		struct error *err);
int plan_destroy(const struct family *family, const char *word, struct plan *plan, struct error *err);
/* Names the plan that erases and unlists, for the undo log. */
void plan_destroy_record(const struct family *family, struct plan *plan);

struct source {
	const struct device *device; /* deeply probed */
	const struct array_contents *contents;
	bool can_shrink;
	uint64_t sectors; /* of the array */
};

/* What a mirror on devices of at least this size can hold. */
uint64_t mirror_sectors(uint64_t device_sectors);
/* The others are the devices that it is then copied to. */
int plan_create_from(const char *name, const struct source *source, const device_list *others,
		     const struct overwrite *rules, struct plan *plan, struct error *err);
