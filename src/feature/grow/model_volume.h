/* How much of its device a filesystem or volume says that it uses. */
#pragma once

#include "base/macros.h"

/* All that is needed lies in this many bytes at the start of the device. */
#define VOLUME_HEAD_BYTES ((size_t)68 * 1024)

/* The type is blkid's word. In bytes; 0 where the type is unknown or the header makes no sense. */
uint64_t volume_size(const char *type, const uint8_t head[VOLUME_HEAD_BYTES]);
/* Where the payload of a LUKS volume starts, in bytes; 0 if that cannot be told. */
uint64_t volume_luks_payload(const uint8_t head[VOLUME_HEAD_BYTES]);
