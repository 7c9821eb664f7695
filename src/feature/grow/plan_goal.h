/* From what the admin states to the whole end that is meant. */
#pragma once

#include "grow/plan_route.h"
#include "member/plan.h"

#define GROW_SIZE_MAX UINT64_MAX

/* What is zero or NULL stays as it is, or follows from the rest. */
/* How what a request leaves open is settled, and by which option a refusal says to go on. */
enum grow_defaults {
	GROW_DEFAULTS_NATIVE,
	GROW_DEFAULTS_MDADM,
};

struct grow_request {
	enum grow_defaults defaults;
	enum level level; /* or LEVEL_UNKNOWN */
	uint32_t disks;
	const char *layout; /* also "preserve" and "normalise" */
	uint64_t chunk_bytes;
	uint64_t used_sectors; /* of each member, or GROW_SIZE_MAX */
	uint64_t data_offset;  /* or OFFSET_AUTO */
	string_list add;
	struct overwrite overwrite;

	enum toggle logs[CONSISTENCY_JOURNAL + 1]; /* by kind */
	struct bitmap_request bitmap;
	const char *journal; /* the device, to turn one on */

	const char *backup_file;
	bool resize_fs;
	const char *key_file; /* for a LUKS volume on it */
	bool assume_clean;
	bool degraded;          /* slots may be empty, before or after */
	bool despite_faults;    /* members may have bad blocks, or be failing */
	bool accepts_loss;      /* the override of the guard */
	bool despite_initramfs; /* a root array may not start until its reshape has ended */
	bool despite_mdadm;     /* mdadm may resume its reshape unsafely */
	bool truncate;          /* what cannot be measured may be cut */
	bool cuts_unrecognised; /* only contents that are recognised block a shrink */
	bool needs_size_tried;  /* a shrink needs the array size to be set first */
	bool refuses_to_queue;  /* behind a sync, or to join a grow */
};

int goal_from(const struct grow_request *request, const struct grow_point *point, struct goal *goal,
	      struct error *err);
