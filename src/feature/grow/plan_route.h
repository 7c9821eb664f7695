/*
 * The way from an array to the shape that was asked for. Only the next stage is ever decided, and from the
 * array as it is, so that the same question has the same answer after a crash.
 */
#pragma once

#include "reshape/plan_limits.h"

/* The kernel's numbers for RAID5's layouts; from LAYOUT_Q_APART, RAID6 has five with Q apart. */
#define LAYOUT_PARITY_LAST 5
#define LAYOUT_Q_APART 16

struct goal {
	struct shape shape;
	uint64_t used_sectors; /* 0 keeps it */
	uint64_t data_offset;  /* or OFFSET_AUTO */
	enum consistency consistency;
	struct bitmap_request bitmap;
	bool degraded;     /* slots may stay empty */
	bool assume_clean; /* new space is not resynced */
};

/* All that the way depends on. Sizes are in sectors of each member. */
struct grow_point {
	struct shape shape;
	enum super_version version;
	enum consistency consistency;
	uint64_t used_sectors;
	uint64_t data_offset; /* the lowest */
	uint64_t head_room;   /* free before the data, on every member */
	uint64_t tail_room;   /* and after it */
	uint64_t growth;      /* how much more every member could give */
	bool supers_lag;      /* a superblock that belongs at the end of its device is not there yet */
	bool uneven;          /* as RAID0, the members would not be of one size */
	bool unsynced;        /* a resync or rebuild is due */
	bool has_backup_place;
	bool has_lockless_bitmap;
	bool takes_no_bitmap; /* while it runs, on this kernel */
	uint32_t spares;
	uint32_t waiting; /* devices that are to become spares */
	bool filled[MAX_MEMBERS];
};

enum stage_kind {
	STAGE_DONE,
	STAGE_SYNC,    /* let the kernel resync or rebuild */
	STAGE_LOG_OFF, /* the bitmap, PPL or journal */
	STAGE_LOG_ON,
	STAGE_ADD,     /* the waiting devices become spares */
	STAGE_APPEND,  /* one of them lengthens a linear array */
	STAGE_RETIRE,  /* they have no place in RAID0, and lose their superblocks */
	STAGE_LEVEL,   /* moves no data */
	STAGE_SLOTS,   /* of a mirror */
	STAGE_RELABEL, /* chunk and layout of two disks, where they make no difference */
	STAGE_RESIZE,
	STAGE_RESHAPE,
};

struct stage {
	enum stage_kind kind;
	struct reshape reshape;       /* the shapes and the size after it; the shift only for a reshape */
	enum consistency consistency; /* that goes or comes */
	bool is_last;                 /* a sync that nothing has to wait for */
};

/* Refusal codes: "no-route", "no-room", "too-few-disks", "degraded", "unsupported". */
int route_next(const struct grow_point *point, const struct goal *goal, struct stage *stage,
	       struct error *err);
/* What the array will be like after the stage. */
void grow_point_advance(struct grow_point *point, const struct stage *stage);
bool stage_needs_restart(const struct stage *stage);
/* Whether the member in a slot has to leave the array for the stage. */
bool stage_drops_slot(const struct grow_point *point, const struct stage *stage, uint32_t slot);
/* The same but for what the level ignores. */
bool shapes_agree(const struct shape *a, const struct shape *b);
/* The chunk that the kernel gives a mirror when it becomes striped; 0 if none fits. */
uint32_t mirror_chunk(uint64_t used_sectors);
