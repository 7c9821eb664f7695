/* SHA-1, from which mdadm derives identifiers. It is no defence against a forger. */
#pragma once

#include "base/uuid.h"

#define SHA1_BYTES 20

void sha1(const void *bytes, size_t length, uint8_t digest[SHA1_BYTES]);
/* The digest's first 16 bytes as four little-endian words, which is how mdadm prints them on x86. */
struct uuid sha1_uuid(const void *bytes, size_t length);
