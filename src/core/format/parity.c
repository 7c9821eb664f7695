#include "format/parity.h"

/* GF(256) with the polynomial 0x11d, in which 2 generates every element but 0. */
#define FIELD_ORDER 255U

static uint8_t powers[2 * FIELD_ORDER];
static uint8_t logarithms[256];

/* Eight elements at once. */
static uint64_t doubled(uint64_t word)
{
	const uint64_t carries = word & UINT64_C(0x8080808080808080);

	return ((word ^ carries) << 1) ^ ((carries >> 7) * 0x1d);
}

__attribute__((constructor)) static void make_tables(void)
{
	uint8_t value = 1;

	for (unsigned i = 0; i < FIELD_ORDER; i++, value = (uint8_t)doubled(value)) {
		powers[i] = powers[i + FIELD_ORDER] = value;
		logarithms[value] = (uint8_t)i;
	}
}

static uint8_t times_power(uint8_t value, unsigned power)
{
	return value ? powers[logarithms[value] + power % FIELD_ORDER] : 0;
}

/* sum = sum + block, or with twice, 2 * sum + block. A NULL block is zeros. */
static inline void accumulate(uint8_t *sum, const uint8_t *block, size_t length, bool twice)
{
	size_t at = 0;

	for (uint64_t word, added = 0; at + sizeof(word) <= length; at += sizeof(word)) {
		memcpy(&word, sum + at, sizeof(word));
		if (block)
			memcpy(&added, block + at, sizeof(added));
		word = (twice ? doubled(word) : word) ^ added;
		memcpy(sum + at, &word, sizeof(word));
	}
	for (; at < length; at++)
		sum[at] = (uint8_t)((twice ? doubled(sum[at]) : sum[at]) ^ (block ? block[at] : 0));
}

void parity_generate(const struct stripe *stripe, uint8_t *const *blocks, size_t length, uint8_t *p,
		     uint8_t *q)
{
	const bool with_q = q && stripe_has_q(stripe);
	const uint32_t first = stripe->ddf ? 0 : stripe->q_slot + 1;

	memset(p, 0, length);
	if (with_q)
		memset(q, 0, length);
	/* Horner's rule, from the highest power down. */
	for (uint32_t i = stripe->disks; i-- > 0;) {
		const uint32_t slot = (first + i) % stripe->disks;
		const uint8_t *block = stripe_holds_data(stripe, slot) ? blocks[slot] : NULL;

		if (block)
			accumulate(p, block, length, false);
		if (with_q && (block || stripe->ddf))
			accumulate(q, block, length, true);
	}
}

/* With the lost data zeroed, p and q are what the parity lacks: the lost blocks, weighed as in P and Q. */
static void recover_data(const struct stripe *stripe, uint8_t *const *blocks, size_t length, uint32_t lost,
			 uint32_t other)
{
	AUTO_FREE uint8_t *p = xalloc(1, length);
	AUTO_FREE uint8_t *q = xalloc(1, length);
	const bool two = other != lost && stripe_holds_data(stripe, other);

	memset(blocks[lost], 0, length);
	memset(blocks[other], 0, length);
	parity_generate(stripe, blocks, length, p, two || other == stripe->p_slot ? q : NULL);
	accumulate(p, blocks[stripe->p_slot], length, false);
	if (!two && other != stripe->p_slot) {
		memcpy(blocks[lost], p, length);
		return;
	}

	const unsigned other_power = stripe_q_power(stripe, other);
	const uint8_t weight = times_power(1, stripe_q_power(stripe, lost)) ^ times_power(two, other_power);

	accumulate(q, blocks[stripe->q_slot], length, false);
	for (size_t i = 0; i < length; i++) {
		const uint8_t weighed = two ? q[i] ^ times_power(p[i], other_power) : q[i];

		blocks[lost][i] = times_power(weighed, FIELD_ORDER - logarithms[weight]);
		blocks[other][i] = p[i] ^ blocks[lost][i];
	}
}

void parity_recover(const struct stripe *stripe, uint8_t *const *blocks, size_t length, uint32_t lost,
		    uint32_t also_lost)
{
	const bool lost_p = lost == stripe->p_slot || also_lost == stripe->p_slot;
	const bool lost_q = lost == stripe->q_slot || also_lost == stripe->q_slot;

	if (stripe_holds_data(stripe, lost))
		recover_data(stripe, blocks, length, lost, also_lost);
	else if (stripe_holds_data(stripe, also_lost))
		recover_data(stripe, blocks, length, also_lost, lost);
	if (lost_p || lost_q) {
		AUTO_FREE uint8_t *unwanted = xalloc(1, length);

		parity_generate(stripe, blocks, length, lost_p ? blocks[stripe->p_slot] : unwanted,
				lost_q ? blocks[stripe->q_slot] : NULL);
	}
}

static int slot_with_power(const struct stripe *stripe, unsigned power)
{
	for (uint32_t slot = 0; slot < stripe->disks; slot++)
		if (stripe_holds_data(stripe, slot) && stripe_q_power(stripe, slot) == power)
			return (int)slot;
	return BLAME_SEVERAL;
}

int parity_blame(const struct stripe *stripe, uint8_t *const *blocks, size_t length, const uint8_t *p,
		 const uint8_t *q)
{
	const uint8_t *stored_p = blocks[stripe->p_slot];
	const bool p_agrees = memcmp(p, stored_p, length) == 0;

	if (!stripe_has_q(stripe))
		return p_agrees ? BLAME_NONE : BLAME_UNKNOWN;

	const uint8_t *stored_q = blocks[stripe->q_slot];
	size_t first = 0;

	if (memcmp(q, stored_q, length) == 0)
		return p_agrees ? BLAME_NONE : (int)stripe->p_slot;
	if (p_agrees)
		return (int)stripe->q_slot;
	while (p[first] == stored_p[first])
		first++;

	/* An error in the data with power n shows in Q as it does in P, times 2 to the n. */
	const unsigned power = (FIELD_ORDER + logarithms[q[first] ^ stored_q[first]] -
				logarithms[p[first] ^ stored_p[first]]) %
			       FIELD_ORDER;

	for (size_t i = 0; i < length; i++)
		if ((q[i] ^ stored_q[i]) != times_power(p[i] ^ stored_p[i], power))
			return BLAME_SEVERAL;
	return slot_with_power(stripe, power);
}

int copies_blame(uint8_t *const *copies, uint32_t count, size_t length)
{
	if (count < 3)
		return count < 2 || memcmp(copies[0], copies[1], length) == 0 ? BLAME_NONE : BLAME_UNKNOWN;

	/* With one bad copy, the first is good if the second agrees, and else the third is. */
	const uint8_t *good = copies[memcmp(copies[0], copies[1], length) == 0 ? 0 : 2];
	int blamed = BLAME_NONE;

	for (uint32_t i = 0; i < count; i++) {
		if (copies[i] == good || memcmp(copies[i], good, length) == 0)
			continue;
		if (blamed != BLAME_NONE)
			return BLAME_SEVERAL;
		blamed = (int)i;
	}
	return blamed;
}
