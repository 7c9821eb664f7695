/* The bad-block log, the partial parity log and the write journal. */
#pragma once

#include "format/super.h"

#define LOG_BLOCK_BYTES 4096
#define LOG_BLOCK_SECTORS 8

struct extent {
	uint64_t start;
	uint64_t length;
};

typedef LIST(struct extent) extent_list;

/* By their starts. */
void extents_sort(extent_list *extents);
uint64_t extents_sectors(const extent_list *extents);
void extents_free(extent_list *extents);

/* Appends the log's entries, in sectors from the start of the member. */
int bad_log_decode(const struct super *super, const uint8_t block[LOG_BLOCK_BYTES], extent_list *bad,
		   struct error *err);
/* Refuses more than the log can hold. */
int bad_log_encode(const struct super *super, const extent_list *bad, uint8_t block[LOG_BLOCK_BYTES],
		   struct error *err);

/* The first block of an empty PPL. The rest of the area must be zeroed. */
void ppl_build_empty(const struct super *super, uint8_t block[LOG_BLOCK_BYTES]);
/* Checks the header against its checksum and the array, and counts its entries. */
int ppl_decode(const struct super *super, const uint8_t block[LOG_BLOCK_BYTES], uint32_t *entries,
	       struct error *err);
/* The same two for a volume, whose metadata gives the signature. */
void ppl_build_signed(uint32_t signature, uint8_t block[LOG_BLOCK_BYTES]);
/* What the header says, whether or not it is sound. */
uint32_t ppl_read_signature(const uint8_t block[LOG_BLOCK_BYTES]);
int ppl_decode_signed(uint32_t signature, const uint8_t block[LOG_BLOCK_BYTES], uint32_t *entries,
		      struct error *err);

/* The headers of a member form a chain, of which the kernel replays the last that is not older. */
struct ppl_link {
	uint64_t generation;
	uint64_t sectors; /* to the next header */
};

/* These take a header that ppl_decode() has accepted. */
struct ppl_link ppl_follow(const uint8_t block[LOG_BLOCK_BYTES]);
/* Makes a replay write nothing, and keeps the chain. */
void ppl_void_entries(uint8_t block[LOG_BLOCK_BYTES]);

/* The first block of an empty journal, which goes at the member's data_offset. */
void journal_build_empty(const struct super *super, uint64_t sequence, uint8_t block[LOG_BLOCK_BYTES]);
/* Checks the block at journal_tail against its checksum and the array, and gives its sequence number. */
int journal_decode(const struct super *super, const uint8_t block[LOG_BLOCK_BYTES], uint64_t *sequence,
		   struct error *err);

/* Parity that a replay would write. */
struct logged_parity {
	uint64_t sector;       /* from the members' data offset */
	uint32_t checksums[2]; /* of P and Q, as journal_block_checksum() gives them */
};

typedef LIST(struct logged_parity) logged_parity_list;

uint32_t journal_block_checksum(const struct super *super, const uint8_t block[LOG_BLOCK_BYTES]);
/* Appends those of a block that journal_decode() has accepted. Gives the sectors to the next such block. */
uint64_t journal_read_parities(const uint8_t block[LOG_BLOCK_BYTES], logged_parity_list *parities);
