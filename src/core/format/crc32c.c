#include "format/crc32c.h"

#define BIT(crc) ((crc) >> 1 ^ ((crc) % 2 ? UINT32_C(0x82f63b78) : 0))
#define NIBBLE(value) BIT(BIT(BIT(BIT(UINT32_C(value)))))

uint32_t crc32c(uint32_t crc, const void *bytes, size_t length)
{
	static const uint32_t table[] = {
		NIBBLE(0), NIBBLE(1), NIBBLE(2),  NIBBLE(3),  NIBBLE(4),  NIBBLE(5),  NIBBLE(6),  NIBBLE(7),
		NIBBLE(8), NIBBLE(9), NIBBLE(10), NIBBLE(11), NIBBLE(12), NIBBLE(13), NIBBLE(14), NIBBLE(15),
	};

	for (size_t i = 0; i < length; i++) {
		crc ^= ((const uint8_t *)bytes)[i];
		crc = crc >> 4 ^ table[crc % 16];
		crc = crc >> 4 ^ table[crc % 16];
	}
	return crc;
}
