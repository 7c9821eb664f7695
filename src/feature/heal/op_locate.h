/* Finding mismatches by reading the members. Nothing here writes to them. */
#pragma once

#include "heal/sys_hits.h"
#include "model/smart.h"
#include "scrub/model_mismatch.h"
#include "scrub/op.h"

/* No more are listed: 64 MiB. With more, a member needs rebuilding, not healing. */
#define LOCATE_MOST_BLOCKS 16384

/* Each includes the blocks that differed last time. */
enum locate_scope {
	LOCATE_USUAL,  /* where a scrub found something; with nothing on record, everywhere */
	LOCATE_ALL,    /* everywhere */
	LOCATE_NEWS,   /* what a scrub found and nobody has located */
	LOCATE_HEALED, /* no more; and a block that agrees now is taken to be right */
};

struct locate_request {
	enum locate_scope scope;
	const bad_row_list *also; /* more blocks to read, or NULL */
	bool may_skip;            /* see op_locate() */
	void (*progress)(void *argument, uint64_t done_sectors, uint64_t total_sectors); /* or NULL */
	void *argument;
};

/* What speaks against a member where redundancy cannot. */
struct member_signs {
	const struct member *member;
	bool has_smart;
	struct smart smart;
};

struct location {
	struct array array;
	struct scrub_status status; /* before the reading */
	bad_row_list known;         /* those that differed last time */
	bool knows_blocks;          /* they are all there */
	bool is_locked;
	int lock;

	mismatch_range_list
		leads; /* the scrub's findings that were read; located, if any block of one is known */
	bad_row_list blocks;
	bad_row_list latest; /* for each known block, as it was read last; as it was, if it was not */
	unreadable_list unreadable;
	uint64_t read_sectors;              /* of the check's span */
	uint64_t skipped_sectors;           /* unreadable, or on a bad-block list */
	bool truncated;                     /* there are more than the blocks */
	uint64_t unlisted_sectors;          /* of those, with the suspect that all the first have */
	bool stopped;                       /* the first have no one suspect, so the rest was not read */
	uint64_t unlisted_harmless_sectors; /* left out to make room */
	finding_list notices;

	mismatch_list mismatches;        /* from locate_describe() */
	struct damage damage;            /* what it adds up to, without what is doubtful */
	struct hits doubtful;            /* data that may be wrong, though no mismatch shows it */
	owner_list owners;               /* from locate_owners(), in the order of the mismatches */
	LIST(struct member_signs) signs; /* from locate_signs() */
};

/* Takes the first part of the location, and fills the second. */
int locate_search(const struct locate_request *request, struct location *location, struct error *err);
void locate_describe(struct location *location);
/* Naming files can take as long as walking the filesystem. */
void locate_owners(struct location *location, bool with_files);
/* If any mismatch that matters has no suspect. */
void locate_signs(struct location *location);
/* Lets other inspections of the array go ahead. */
void location_unlock(struct location *location);
void location_free(struct location *location);
