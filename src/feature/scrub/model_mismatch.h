/* Mismatches, once the members have been read: where they are, whose fault, and what they hit. */
#pragma once

#include "model/stripe_row.h"

#define BAD_ROW_MOST_HASHES 32

/* A group whose blocks disagree. */
struct bad_row {
	uint64_t position;
	int blame;        /* an index into the group, BLAME_UNKNOWN or BLAME_SEVERAL */
	uint64_t hash;    /* of all its blocks */
	bool is_disputed; /* its history shows that the blame is no evidence */
	bool is_harmless; /* copies of free space or swap */
	uint32_t hash_count;
	uint32_t hashes[BAD_ROW_MOST_HASHES]; /* of each block, by index; in a larger group, of several
						 together */
};

typedef LIST(struct bad_row) bad_row_list;

/* A run of them within one chunk, with one verdict. */
struct mismatch {
	uint64_t position;
	uint64_t sectors;
	int suspect;            /* a slot, BLAME_UNKNOWN or BLAME_SEVERAL */
	enum spot_use use;      /* what the suspect holds there; SPOT_UNUSED without one */
	uint64_t member_sector; /* from its data offset */
	struct extent range;    /* of the array. Where parity is in doubt, it spans all that this protects */
	bool is_harmless;
};

typedef LIST(struct mismatch) mismatch_list;

enum owner_kind {
	OWNER_ARRAY,
	OWNER_PARTITION,
	OWNER_VOLUME, /* a logical volume, or any other device of the device mapper */
};

/* What lies on a stretch of the array. Strings are empty where unknown, and can hold any bytes. */
struct owner {
	size_t mismatch; /* its index */
	enum owner_kind kind;
	char node[DISK_NAME_BYTES]; /* the topmost device */
	char *path;
	char *partition;      /* the path of the one that it is or lies on, or NULL */
	struct extent extent; /* on that device */
	int64_t made_by;      /* unless 0: a file that is younger counts as unused */
	char filesystem[32];
	bool is_claimed;       /* by a filesystem, which may keep copies of its blocks */
	uint64_t unused_bytes; /* known to be free space or swap */
	bool has_swap;
	bool searched; /* the rest is filled */
	bool has_free_space;
	bool has_metadata;
	string_list files; /* from the mount point if it is mounted, else from the filesystem's root */
};

typedef LIST(struct owner) owner_list;

/* GROUP_SECTORS, but at the end of the array. */
uint64_t bad_row_sectors(const struct array *array, uint64_t position);
/* The blame, unless it is disputed. */
int bad_row_verdict(const struct bad_row *block);
void bad_rows_sort(bad_row_list *blocks);
/* The index in a sorted list, or -1. */
ptrdiff_t bad_rows_find(const bad_row_list *blocks, uint64_t position);
void bad_rows_free(bad_row_list *blocks);
/*
 * Holds a group that differed against a later reading, which may agree, and sets now->is_disputed. True if
 * its data may be wrong in a way that comparing the members no longer shows. disturbed: md may have rebuilt
 * or repaired it meanwhile.
 */
bool bad_row_follow(const struct array *array, const struct bad_row *before, struct bad_row *now,
		    bool disturbed);

/* The blocks must be in order. */
mismatch_list mismatches_of(const struct array *array, const bad_row_list *blocks);
/* The stretches of the array whose data may be wrong: none where P or Q is. */
extent_list mismatch_pieces(const struct array *array, const struct mismatch *mismatch);
/* Why no member can be named, as a sentence. */
const char *blame_text(const struct array *array, int blame);

void owner_add_file(struct owner *owner, const char *path);
/* Adds a line for each thing that it is known to be, such as "/dev/md0: /a/file", unless the list has it. */
void owner_describe(const struct owner *owner, string_list *words);
/* Whether all that lies on one mismatch is free space or swap. The owners are in the order of that index. */
bool owners_are_unused(const owner_list *owners, size_t mismatch);
void owners_free(owner_list *owners);
