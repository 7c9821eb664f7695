/* Reading the same stretch of every member, past md and the page cache. */
#pragma once

#include "model/stripe_row.h"

#define MEMBERS_READ_SECTORS UINT64_C(2048)

struct members {
	const struct array *array;
	uint32_t size;    /* of a group */
	int *fds;         /* by slot */
	uint8_t **blocks; /* by index into the group: what was read last */
	uint8_t **cursor;
	uint8_t *parity;
	uint64_t position;
};

/* Every slot must have its member. Nothing is claimed, so they may be in use. */
int members_open(const struct array *array, int mode, struct members *members, struct error *err);
/* The same, but a slot may be empty. Only members_read_one() can be used then. */
int members_open_present(const struct array *array, int mode, struct members *members, struct error *err);
/* The most that one read from this position can take. */
uint64_t members_reach(const struct members *members, uint64_t position);
/* These give a negative errno. */
int members_read(struct members *members, uint64_t position, uint64_t sectors);
int members_read_one(struct members *members, uint64_t position, uint64_t sectors, uint32_t index);
/* Writes the first block of an index back to where it was read, and reads it again to compare. */
int members_write(struct members *members, uint64_t sectors, uint32_t index);
int members_flush(const struct members *members);
/* For a block within the last read: an index into the group, or one of the BLAME_ verdicts. */
int members_blame(struct members *members, uint64_t position, uint64_t sectors);
uint64_t members_hash(const struct members *members, uint64_t position, uint64_t sectors);
void members_close(struct members *members);
