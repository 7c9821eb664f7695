#include "format/sha1.h"

#include <endian.h>
#include <string.h>

#define SHA1_BLOCK_BYTES 64

static uint32_t rotate_left(uint32_t word, unsigned bits)
{
	return word << bits | word >> (32 - bits);
}

static void sha1_add_block(uint32_t state[5], const uint8_t *block)
{
	uint32_t w[80], a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];

	memcpy(w, block, SHA1_BLOCK_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(w); i++) {
		w[i] = i < 16 ? be32toh(w[i]) : rotate_left(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);

		const uint32_t mixes[] = { ((b & c) | (~b & d)) + 0x5a827999, (b ^ c ^ d) + 0x6ed9eba1,
					   ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc,
					   (b ^ c ^ d) + 0xca62c1d6 };
		const uint32_t next = rotate_left(a, 5) + mixes[i / 20] + e + w[i];

		e = d;
		d = c;
		c = rotate_left(b, 30);
		b = a;
		a = next;
	}
	state[0] += a;
	state[1] += b;
	state[2] += c;
	state[3] += d;
	state[4] += e;
}

void sha1(const void *bytes, size_t length, uint8_t digest[SHA1_BYTES])
{
	const uint64_t bits = htobe64(8 * (uint64_t)length);
	const size_t rest = length % SHA1_BLOCK_BYTES, whole = length - rest;
	const size_t padded = (size_t)round_up(rest + 1 + sizeof(bits), SHA1_BLOCK_BYTES);
	uint8_t tail[2 * SHA1_BLOCK_BYTES] = { 0 };
	uint32_t state[] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0 };

	for (size_t at = 0; at < whole; at += SHA1_BLOCK_BYTES)
		sha1_add_block(state, (const uint8_t *)bytes + at);
	memcpy(tail, (const uint8_t *)bytes + whole, rest);
	tail[rest] = 0x80;
	memcpy(tail + padded - sizeof(bits), &bits, sizeof(bits));
	for (size_t at = 0; at < padded; at += SHA1_BLOCK_BYTES)
		sha1_add_block(state, tail + at);
	array_each (word, state)
		*word = htobe32(*word);
	memcpy(digest, state, SHA1_BYTES);
}

struct uuid sha1_uuid(const void *bytes, size_t length)
{
	uint8_t digest[SHA1_BYTES];
	struct uuid uuid;

	sha1(bytes, length, digest);
	memcpy(uuid.bytes, digest, sizeof(uuid.bytes));
	return uuid_swap_words(&uuid);
}
