/*
 * Getting a stopped array's superblocks ready for the kernel, where a reshape or a change of level was cut
 * short. The edits are made to the devices in memory, so that assembly is planned as if they were on disk.
 */
#pragma once

#include "plan/plan.h"
#include "reshape/model_backup.h"
#include "reshape/plan_limits.h"

struct restart_options {
	const char *backup_file; /* to try before the usual places; or NULL */
	bool without_backup;     /* go on though it is missing, and accept wrong data where it was needed */
	bool hold;               /* leave the reshape standing */
	bool revert;             /* revert it */
};

struct restart_member {
	struct disk disk;
	uint32_t slot;
	struct super super; /* as it was found */
};

/* What remains to be done around the plan of an assembly. It is one block of memory. */
struct restart {
	struct reshape reshape;
	bool is_reshaping;
	bool is_paced;
	bool is_held;
	bool may_start_dirty; /* only parity is missing, so no data can read back wrong */
	uint64_t work;        /* at the start */
	struct extent lost;   /* of the array: to be written back from the backup first */
	struct extent
		unmoved; /* of the array: to be moved next, so that no old stripe is left partly moved */
	struct reshape lost_reshape; /* that both were part of, before any revert */
	bool has_bad_blocks;
	struct backup_header backup;
	struct strbuf backup_path; /* empty if none was found */
	bool backup_is_member;     /* and so no place for the windows to come */
	size_t member_count;
	struct restart_member members[];
};

struct restart_facts {
	device_list *devices; /* the array's members are edited */
	struct uuid uuid;
	const struct backup_header *backup; /* or NULL */
	const char *backup_trouble;         /* why there is none */
	bool read_only;
	bool is_unmovable; /* what would be unmoved cannot be read from these members */
};

/* Refusal codes: "needs-backup", "needs-writing", "cannot-revert". The caller frees the result. */
int restart_prepare(const struct restart_options *options, const struct restart_facts *facts,
		    struct restart **result, finding_list *notices, struct error *err);
/*
 * For overlays, whose reshape never goes on and need not survive a crash: only what is unmoved, and its
 * edits. NULL if there is nothing. The caller frees it.
 */
struct restart *restart_for_trial(device_list *overlays, const struct uuid *uuid);
/* Adds the edits to a plan from plan_assemble(), which then starts the array with the reshape held. */
void restart_amend(const struct restart *restart, const device_list *devices, struct plan *plan);
/* 0.90 records no direction, but only a change in the number of disks, which implies one. */
bool can_revert(enum super_version version, const struct shape *from, const struct shape *to);
/* The first amount of work, from the given one on, at which the move can be reverted. */
uint64_t revert_point(const struct reshape *reshape, uint64_t work);
