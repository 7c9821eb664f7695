/*
 * What an array holds is evidence of its geometry. A filesystem says where its own structures lie, and most
 * of them can be recognised, so each is a mark: "this is at that address". The walk visits a bounded number
 * of them, and leaves it to its caller to look.
 */
#pragma once

#include "base/text.h"

#define FS_MARK_MOST_BYTES 4096

enum fs_mark_weight {
	FS_MARK_CERTAIN, /* it is there, unless the data is damaged */
	FS_MARK_LIKELY,  /* it says something if it is there, and nothing if it is not */
	FS_MARK_NONE,    /* only needed to go on */
};

struct fs_mark {
	uint64_t offset_bytes;
	size_t length;
	enum fs_mark_weight weight;
	bool (*test)(const struct fs_mark *fs_mark, const uint8_t *bytes);

	/* What the test is given. */
	const void *context;
	uint64_t expected;
};

/* What the walk learned of the contents. */
struct fs_marks {
	char content[64];     /* "ext4", "xfs in LVM"; empty if nothing is recognised */
	uint64_t bytes;       /* that the contents take of the array; 0 if unknown */
	uint64_t chunk_bytes; /* that the filesystem was tuned for; 0 if none */
	int64_t last_change;  /* of the sampled files and directories; 0 if unknown */
};

struct fs_probe {
	/* Fills bytes and returns true if what lies at the mark's array address passes its test. */
	bool (*seek)(struct fs_probe *fs_probe, const struct fs_mark *fs_mark, uint8_t *bytes);
	/*
	 * Is told the generation of the structure at an array address: a number that rises as the structure
	 * is rewritten, and is 0 if its checksum is wrong. With NULL, the walk does not follow the logs.
	 */
	void (*date)(struct fs_probe *fs_probe, uint64_t offset_bytes, uint64_t generation);
	bool is_dismissed; /* seek() sets it to cut the walk short */
	struct fs_marks fs_marks;
};

/* Walks ext2, 3 and 4 and XFS, also inside LVM and partition tables. */
void fs_probe_walk(struct fs_probe *fs_probe);
/* What starts with these FS_MARK_MOST_BYTES, or NULL. */
const char *fs_probe_recognise(const uint8_t *bytes);
