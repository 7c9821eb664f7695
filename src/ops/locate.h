/* Finding mismatches by reading the members. Nothing here writes. */
#pragma once

#include "model/mismatch.h"
#include "model/smart.h"
#include "ops/context.h"

/* Reading ends here: 64 MiB. With more, a member needs replacing, not healing. */
#define LOCATE_MOST_BLOCKS 16384

struct locate_request {
	bool full; /* read everything, whatever the scrubs found */
	void (*progress)(void *argument, uint64_t done_sectors, uint64_t total_sectors); /* or NULL */
	void *argument;
};

/* What speaks against a member where redundancy cannot. */
struct evidence {
	const struct member *member;
	bool has_smart;
	struct smart smart;
};

struct location {
	struct array array;
	odd_block_list blocks;
	mismatch_list mismatches;
	uint64_t read_sectors;    /* of the check's span */
	uint64_t skipped_sectors; /* unreadable, or on a bad-block list */
	bool truncated;
	finding_list notices;

	owner_list owners;              /* from locate_owners(), in the order of the mismatches */
	LIST(struct evidence) evidence; /* from locate_evidence() */
};

/* The verb is for errors: "cannot heal ...". */
int op_locate(const char *word, const char *verb, const struct locate_request *request,
	      struct location *location, struct error *err);
/* Naming files can take as long as walking the filesystem. */
void locate_owners(struct location *location, bool with_files);
/* If any mismatch has no suspect. */
void locate_evidence(struct location *location);
void location_free(struct location *location);
