#include "md/vector.h"

#include "os/library.h"

#include <isa-l/raid.h>
#include <limits.h>

#define VECTOR_BYTES 32

#define ISAL_FUNCTIONS(F) F(xor_gen) F(pq_gen)
LIBRARY(isal, isal, ISAL_FUNCTIONS);

bool vector_parity_available(void)
{
	static _Atomic bool missing;

	if (!missing && library_load(&isal_library, IGNORED) < 0)
		missing = true;
	return !missing;
}

static bool generate(const struct stripe *stripe, uint8_t *const *blocks, size_t length, uint8_t *p,
		     uint8_t *q)
{
	const bool with_q = q && stripe_has_q(stripe);
	const bool with_zeros = with_q && stripe->ddf;
	const uint32_t sources = with_zeros ? stripe->disks : stripe->data_disks;
	AUTO_FREE void **vectors = xalloc(sources + 2, sizeof(*vectors));
	AUTO_FREE void *zeros = with_zeros ? xalloc_aligned(length) : NULL;
	uintptr_t bits = length;

	for (uint32_t slot = 0; slot < stripe->disks; slot++) {
		if (stripe_holds_data(stripe, slot))
			vectors[with_q ? stripe_q_power(stripe, slot) : stripe_data_index(stripe, slot)] =
				blocks[slot];
		else if (with_zeros)
			vectors[slot] = zeros;
	}
	vectors[sources] = p;
	vectors[sources + 1] = with_q ? q : NULL;
	for (uint32_t i = 0; i < sources + 2; i++)
		bits |= (uintptr_t)vectors[i];
	if (bits % VECTOR_BYTES || length == 0 || length > INT_MAX || sources < 2)
		return false;
	return (with_q ? isal.pq_gen : isal.xor_gen)((int)sources + 1 + with_q, (int)length, vectors) == 0;
}

void vector_parity(const struct stripe *stripe, uint8_t *const *blocks, size_t length, uint8_t *p, uint8_t *q)
{
	if (!vector_parity_available() || !generate(stripe, blocks, length, p, q))
		parity_generate(stripe, blocks, length, p, q);
}
