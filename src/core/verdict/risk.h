/*
 * The one risk model: what an array has lost, what is damaged, and how many more physical disks can go. The
 * verdict words it, and the loss check tests plans against it. Where it cannot know, it promises less.
 */
#pragma once

#include "model/array.h"

/* The values go from best to worst. */
enum data_state {
	DATA_INTACT,
	DATA_DAMAGED,     /* the members disagree, and the right data is still on them */
	DATA_DOUBTFUL,    /* some may be wrong, and nothing is left to check it against */
	DATA_UNAVAILABLE, /* the array is not running, or its I/O hangs */
	DATA_LOST,        /* some cannot be read */
};

struct assessment {
	enum data_state data;
	bool has_failed; /* too many members are out, here or in an array beneath */
	int redundancy;  /* physical disks, whichever they are; 0 unless the data is intact */
	uint64_t lost_sectors;
	uint64_t damaged_sectors;  /* these two as the kernel counts mismatches */
	uint64_t doubtful_sectors; /* 0 where the extent of the doubt is not known */
};

const char *data_state_name(enum data_state state);
struct assessment risk_assess(const struct array *array);

/* Whether a rebuild could count on it: it is in sync, answers, reads, and does not expect to fail. */
bool member_is_reliable(const struct member *member);
/* The mismatches that still matter: none once the member that was wrong in all of them is out. */
uint64_t risk_open_mismatches(const struct array *array);
/* Whether it depends on a member that fails to read somewhere, though no list says where. */
bool risk_has_unplaced_loss(const struct array *array);
/* Whether it may lack writes, and the other members can stand in for all of it. */
bool risk_needs_failing(const struct array *array, const struct member *member);
/* Whether some of its data has to be computed from parity. */
bool risk_lacks_data_slot(const struct array *array);
/* Whether parity may be stale, as after an unclean stop with no PPL. */
bool risk_parity_is_stale(const struct array *array);
