/* A 0.90 superblock has no name, so the second half of its UUID holds the start of its host's SHA-1. */
#include "format/super.h"

#define SHA1_BLOCK_BYTES 64
#define MARK_BYTES 8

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

/* In the order in which a UUID is printed: the digest's bytes are stored as they come, and read as words. */
static void host_mark(const char *host, uint8_t mark[MARK_BYTES])
{
	const size_t length = strlen(host);
	const uint64_t bits = htobe64(8 * (uint64_t)length);
	const size_t padded = (size_t)round_up(length + 1 + sizeof(bits), SHA1_BLOCK_BYTES);
	AUTO_FREE uint8_t *message = xalloc(1, padded);
	uint32_t state[] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0 };

	memcpy(message, host, length + 1);
	message[length] = 0x80;
	memcpy(message + padded - sizeof(bits), &bits, sizeof(bits));
	for (size_t at = 0; at < padded; at += SHA1_BLOCK_BYTES)
		sha1_add_block(state, message + at);
	memcpy(mark, state, MARK_BYTES);
}

void super_uuid_set_host(struct uuid *uuid, const char *host)
{
	host_mark(host, uuid->bytes + MARK_BYTES);
}

bool super_uuid_has_host(const struct uuid *uuid, const char *host)
{
	struct uuid marked = *uuid;

	super_uuid_set_host(&marked, host);
	return uuid_equal(&marked, uuid);
}
