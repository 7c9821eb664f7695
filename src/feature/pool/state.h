/* The record of a pool's grow. The slices on the disks say what is left to do. */
#pragma once

#include "block/disk.h"
#include "engine/job.h"

struct pool_job {
	disk_list disks; /* that are joining */
	bool resize_fs;
	struct strbuf key_file;
	bool despite_faults;
	bool despite_mdadm;
	bool despite_initramfs;
};

int pool_job_store(const struct uuid *pool, const struct pool_job *job, struct error *err);
/* -ENOENT if there is none. */
int pool_job_read(const struct uuid *pool, struct pool_job *job, struct error *err);
int pool_job_remove(const struct uuid *pool, struct error *err);
void pool_job_free(struct pool_job *job);
