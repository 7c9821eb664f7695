/* Parity with the processor's vector instructions, through ISA-L. */
#pragma once

#include "format/parity.h"

/*
 * As parity_generate(), which it falls back on if the library is not installed, or if the blocks and their
 * length are not multiples of 32 bytes.
 */
void vector_parity(const struct stripe *stripe, uint8_t *const *blocks, size_t length, uint8_t *p,
		   uint8_t *q);
bool vector_parity_available(void);
