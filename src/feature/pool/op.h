/* Pools. One is named as gather_tiers() takes it. */
#pragma once

#include "assemble/op.h"
#include "grow/op.h"
#include "member/op.h"
#include "pool/plan.h"

bool word_is_pool(const char *word);
/* Whether LVM has a volume active on it. */
bool tier_is_held(const struct array *tier);

/* Of the request it takes the name, the members, the chunk, the checksums and the rules. */
int op_pool_create(struct context *context, const struct create_request *request, uint32_t redundancy,
		   struct error *err);

/* Whether the request gives a whole disk to a pool, or to one of its tiers. */
bool pool_takes_disk(const struct swap_request *request);
/* As op_swap(). */
int op_pool_swap(struct context *context, const struct swap_request *request, string_list *nodes,
		 struct error *err);
/* Each acts on every slice of a disk. */
int op_pool_fail(struct context *context, const char *word, const char *disk, struct error *err);
int op_pool_remove(struct context *context, const char *word, const char *disk, struct error *err);

/* These take a pool, a RAID50 or RAID60, or any other array. */
int op_assemble_any(struct context *context, const struct assemble_request *request, struct error *err);
int op_stop_any(struct context *context, const char *word, struct error *err);
/* For every pool whose tiers run. Each failure is reported through the UI. */
void op_pools_activate(struct context *context, bool activates);
/* The UUID of its first tier that does not run, or has failed; or empty, also if the word names no pool. */
struct strbuf pool_tier_in_need(struct context *context, const char *word);

/* It takes all the room that the disks have. Of the request it heeds add, resize_fs and the overrides. */
int op_pool_grow(struct context *context, const char *word, const struct grow_request *request,
		 enum grow_outcome *outcome, struct error *err);
/* The pool's job, in this process: it runs a grow, and has tiers take turns. It stops safely at SIGTERM. */
int op_pool_run(struct context *context, const char *word, struct error *err);
int op_pool_cancel(struct context *context, const char *word, struct error *err);
/* Starts the job if there is work, and gives whether there is. */
bool pool_resume(const char *word);
/* Until the job has ended. A deadline of 0 is none. */
int op_pool_wait(struct context *context, const char *word, uint64_t deadline_ms, struct error *err);

/* Adds an entry for each pool whose tiers it has. */
void pool_add_to_report(struct report *report);
