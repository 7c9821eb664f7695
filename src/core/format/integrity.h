/*
 * The header of dm-integrity, and where that puts a device's sectors. The header's last sector, which the
 * kernel keeps and never looks at, has a label that makes the device ours. See docs/internals/formats.md.
 */
#pragma once

#include "base/macros.h"

#define INTEGRITY_HEADER_BYTES 4096
#define INTEGRITY_LARGEST_BLOCK 4096
#define INTEGRITY_HASH "crc32c"

/* The labels hold these numbers. */
enum checksum_mode {
	CHECKSUMS_NONE,
	CHECKSUMS_BITMAP,
	CHECKSUMS_JOURNAL,
};

struct integrity {
	enum checksum_mode mode;
	uint64_t id;
	uint32_t block_sectors; /* that one checksum covers */
	uint32_t journal_sections;
};

/* "none", "bitmap", "journal". */
const char *checksum_mode_name(enum checksum_mode mode);
/* CHECKSUMS_NONE for any other word. */
enum checksum_mode checksum_mode_parse(const char *word);

/* The layout that the kernel would give a blank device. */
struct integrity integrity_design(enum checksum_mode mode, uint64_t id, uint64_t device_sectors,
				  uint32_t block_bytes);
/* What is left for data; 0 if the device is too small. */
uint64_t integrity_data_sectors(const struct integrity *integrity, uint64_t device_sectors);
/* Where a byte of the data lies on the device. */
uint64_t integrity_place(const struct integrity *integrity, uint64_t offset_bytes);
/* The sector of the data that lies at one of the device or, if that holds none, comes next. */
uint64_t integrity_sector_at(const struct integrity *integrity, uint64_t device_sector);
/* How many bytes of the data from this one on lie in one piece. */
uint64_t integrity_run_bytes(uint64_t offset_bytes);

/* A header that has the kernel compute every checksum, and prepare the journal, when it is first opened. */
void integrity_encode(const struct integrity *integrity, uint64_t device_sectors,
		      uint8_t bytes[INTEGRITY_HEADER_BYTES]);
/* False unless the header is sound and has our label. */
bool integrity_decode(const uint8_t bytes[INTEGRITY_HEADER_BYTES], struct integrity *integrity);
/* What to open the bitmap under a sound header with, on a device that now has this many data sectors. */
uint32_t integrity_sectors_per_bit(const uint8_t bytes[INTEGRITY_HEADER_BYTES], uint64_t data_sectors,
				   bool will_be_clean);
/* How many sectors, from the first on, a sound header says to have checksums. */
uint64_t integrity_computed_sectors(const uint8_t bytes[INTEGRITY_HEADER_BYTES]);
/* Whether it is a header that another program, or a later mdkeep, has made. */
bool integrity_is_foreign(const uint8_t bytes[INTEGRITY_HEADER_BYTES]);
