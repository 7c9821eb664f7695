/* What super.c needs of each family of superblocks. Nothing else includes this. */
#pragma once

#include "format/super.h"

#define SUPER_MAGIC UINT32_C(0xa92b4efc)
/* Sums of a few figures up to this still fit in 64 bits as bytes. */
#define LARGEST_SECTORS (UINT64_C(1) << 52)

#define ASSERT_OFFSET(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #field)
#define damaged(why, ...) (*(why) = strbuf(__VA_ARGS__), SUPER_DAMAGED)

/*
 * The decoders get a superblock with only version, super_offset and raw set. They fill the rest and check
 * what is peculiar to their family.
 */
enum super_verdict super1_decode(struct super *super, struct strbuf *why);
void super1_encode(const struct super *super, uint8_t block[SUPER_BYTES]);
bool super1_uses_padding(const struct super *super);

enum super_verdict super090_decode(struct super *super, struct strbuf *why);
void super090_encode(const struct super *super, uint8_t block[SUPER_BYTES]);

/* Both families store the new number of slots, and how it differs from the old. */
static inline void super_set_reshape(struct super *super, struct shape new_shape, uint32_t delta_disks)
{
	struct error ignored;

	super->new_shape = new_shape;
	super->shape.disks -= delta_disks;
	/* Recent tools note the level that is to follow the reshape; its layout may not suit that level. */
	if (shape_check(&new_shape, &ignored) < 0)
		super->new_shape.level = super->shape.level;
}

/* Adds the halves of a 64-bit sum of words, as both checksums do. */
static inline uint32_t fold_sum(uint64_t sum)
{
	return (uint32_t)(sum + (sum >> 32));
}
