/*
 * Superblocks kept off their disks: the saved copy of each array's, and those of a rescue trial.
 * docs/internals/state.md gives the format.
 */
#pragma once

#include "rescue/plan.h"

struct saved_super {
	struct disk disk;
	struct super super;
	enum origin origin;   /* of a trial's */
	uint64_t fingerprint; /* of the disk when the trial began */
};

struct saved_supers {
	int64_t time;
	uint64_t stamp;      /* tells whether a copy is up to date, or what a trial was asked for with */
	struct strbuf title; /* of a trial's plan */
	LIST(struct saved_super) members;
};

void saved_supers_encode(const struct saved_supers *saved, struct text *bytes);
/* Refuses a superblock that is not valid. */
int saved_supers_decode(const char *bytes, size_t length, struct saved_supers *saved, struct error *err);
void saved_supers_free(struct saved_supers *saved);

/* A copy is named by its array's UUID and time of creation. */
struct strbuf metadata_copy_name(const struct super *super);
int metadata_copy_list(string_list *names, struct error *err);
int metadata_copy_read(const char *name, struct saved_supers *copy, struct error *err);
int metadata_copy_store(const struct saved_supers *copy, struct error *err);

/* It lasts until the next boot, as the overlays do. -ENOENT if there is none. */
int trial_record_read(struct saved_supers *trial, struct error *err);
int trial_record_store(const struct saved_supers *trial, struct error *err);
int trial_record_remove(struct error *err);
