#include "format/crc32.h"

#include <endian.h>
#include <string.h>

#define BIT(polynomial, crc) ((crc) >> 1 ^ ((crc) % 2 ? UINT32_C(polynomial) : 0))
#define NIBBLE(p, value) BIT(p, BIT(p, BIT(p, BIT(p, UINT32_C(value)))))
#define TABLE(p)                                                                                             \
	{                                                                                                    \
		NIBBLE(p, 0), NIBBLE(p, 1), NIBBLE(p, 2), NIBBLE(p, 3), NIBBLE(p, 4), NIBBLE(p, 5),          \
			NIBBLE(p, 6), NIBBLE(p, 7), NIBBLE(p, 8), NIBBLE(p, 9), NIBBLE(p, 10),               \
			NIBBLE(p, 11), NIBBLE(p, 12), NIBBLE(p, 13), NIBBLE(p, 14), NIBBLE(p, 15)            \
	}

static uint32_t shift_byte(const uint32_t table[16], uint32_t crc)
{
	crc = crc >> 4 ^ table[crc % 16];
	return crc >> 4 ^ table[crc % 16];
}

/* It takes a word at a time, as writers wait while a container's metadata is sealed. */
static uint32_t crc_by_table(const uint32_t table[16], uint32_t crc, const uint8_t *bytes, size_t length)
{
	for (uint32_t word; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		crc = shift_byte(table, shift_byte(table, crc ^ le32toh(word)));
		crc = shift_byte(table, shift_byte(table, crc));
	}
	while (length--)
		crc = shift_byte(table, crc ^ *bytes++);
	return crc;
}

uint32_t crc32c(uint32_t crc, const void *bytes, size_t length)
{
	static const uint32_t table[] = TABLE(0x82f63b78);

	return crc_by_table(table, crc, bytes, length);
}

uint32_t crc32_le(uint32_t crc, const void *bytes, size_t length)
{
	static const uint32_t table[] = TABLE(0xedb88320);

	return crc_by_table(table, crc, bytes, length);
}
