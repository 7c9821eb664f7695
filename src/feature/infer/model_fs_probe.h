/*
 * What an array holds is a witness to its geometry. A filesystem says where its own structures lie, and most
 * of them can be recognised, so each is a clue: "this is at that address". The walk visits a bounded number
 * of them, and leaves it to its caller to look.
 */
#pragma once

#include "base/text.h"

#define CLUE_MOST_BYTES 4096

enum clue_weight {
	CLUE_CERTAIN, /* it is there, unless the data is damaged */
	CLUE_LIKELY,  /* it says something if it is there, and nothing if it is not */
	CLUE_NONE,    /* only needed to go on */
};

struct clue {
	uint64_t offset_bytes;
	size_t length;
	enum clue_weight weight;
	bool (*test)(const struct clue *clue, const uint8_t *bytes);

	/* For the test. */
	const void *context;
	uint64_t expected;
};

/* What the walk learned of the contents. */
struct testimony {
	char content[64];     /* "ext4", "xfs in LVM"; empty if nothing is recognised */
	uint64_t bytes;       /* that the contents take of the array; 0 if unknown */
	uint64_t chunk_bytes; /* that the filesystem was tuned for; 0 if none */
	int64_t last_change;  /* of the sampled files and directories; 0 if unknown */
};

struct witness {
	/* Fills bytes and returns true if what lies at the clue's array address passes its test. */
	bool (*seek)(struct witness *witness, const struct clue *clue, uint8_t *bytes);
	/*
	 * Is told the generation of the structure at an array address: a number that rises as the structure
	 * is rewritten, and is 0 if its checksum is wrong. With NULL, the walk does not follow the logs.
	 */
	void (*date)(struct witness *witness, uint64_t offset_bytes, uint64_t generation);
	bool is_dismissed; /* seek() sets it to cut the walk short */
	struct testimony testimony;
};

/* Walks ext2, 3 and 4 and XFS, also inside LVM and partition tables. */
void witness_walk(struct witness *witness);
/* What starts with these CLUE_MOST_BYTES, or NULL. */
const char *witness_recognise(const uint8_t *bytes);
