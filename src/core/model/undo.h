/* An undo record: what one operation overwrote, and enough to tell whether it is safe to put back. */
#pragma once

#include "model/array.h"

#define UNDO_BLOCK_BYTES 4096

struct saved_block {
	uint64_t offset_bytes;
	uint32_t length; /* UNDO_BLOCK_BYTES, but at the end of a device */
	uint8_t *old_bytes;
	uint64_t new_hash; /* of what we wrote */
};

/* The kernel's count of sectors written to a device. It compares only within one epoch. */
struct write_count {
	char epoch[80]; /* this boot and this attachment of the disk; empty if there is no count */
	uint64_t sectors;
};

struct saved_device {
	struct disk disk;
	LIST(struct saved_block) blocks; /* in the order of writing */
	uint64_t sample_hash;            /* of places all over the device, but for those blocks */
	struct write_count writes;       /* before ours */
	uint64_t own_sectors;            /* that we wrote */
	bool shared;                     /* it was a member of a running array */
	bool attached;                   /* handed to md, which may sync or write at any time */
};

struct saved_file {
	char *path;
	char *old_text; /* NULL if there was no file */
	uint64_t new_hash;
};

struct undo_record {
	uint32_t id;
	int64_t time;
	char operation[32];
	struct strbuf title;
	struct uuid array; /* or null */
	uint32_t reverts;  /* the record that this operation took back, or 0 */
	bool undone;
	bool is_volatile; /* it holds data of an encrypted device, and must stay in memory */
	LIST(struct saved_device) devices;
	LIST(struct saved_file) files;
};

typedef LIST(struct undo_record) undo_list;

void saved_blocks_free(struct saved_device *device);
void undo_record_free(struct undo_record *record);
void undo_records_free(undo_list *records);
