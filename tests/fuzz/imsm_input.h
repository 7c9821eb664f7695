/* What comes before the metadata in the IMSM fuzzer's input. Its samples also serve a unit test. */
#pragma once

#include "format/imsm.h"

#define INPUT_4KN 1
#define INPUT_KEEPS_CHECKSUM 2

struct imsm_input {
	uint8_t flags;
	uint8_t size_shift; /* the disk has 64 MiB, doubled so often */
	char serial[IMSM_SERIAL_BYTES + 1];
	uint8_t changes[8][3];
	uint8_t record[IMSM_RECORD_BYTES];
};
