/* The record of a grow: the shape that it is making for, and how it may get there. */
#pragma once

#include "engine/job.h"
#include "grow/plan.h"
#include "state/paths.h"

struct grow_job {
	struct uuid array;
	struct goal goal;
	struct goal origin; /* for a revert */
	/* Of the stage that was begun last. An array that is neither has been changed by someone else. */
	struct shape before;
	struct shape after;
	enum cut_rule cut_rule;
	bool accepts_loss;
	bool resize_fs;
	struct strbuf key_file;
	struct strbuf backup_path; /* empty for none */
	string_list set_aside;     /* members that had to leave, and are to come back as spares */

	/* A job that changes the checksums keeps the shape. */
	bool converts;
	enum checksum_mode checksums;
	struct disk leaving; /* the member that is to be the next spare; its path is empty if there is none */
	bool is_renewing;    /* its superblock may have been erased */
};

int grow_job_store(const struct grow_job *job, struct stored *where, struct error *err);
/* -ENOENT if the array has none. */
int grow_job_read(const struct uuid *array, struct grow_job *job, struct error *err);
int grow_job_remove(const struct uuid *array, struct error *err);
void grow_job_free(struct grow_job *job);
