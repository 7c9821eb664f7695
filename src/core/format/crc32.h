#pragma once

#include "base/macros.h"

/* CRC-32C and CRC-32 as the kernel's: inverted neither before nor after. */
uint32_t crc32c(uint32_t crc, const void *bytes, size_t length);
uint32_t crc32_le(uint32_t crc, const void *bytes, size_t length);
