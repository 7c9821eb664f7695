/* What only the compatibility mode has to look up, by mdadm's rules. */
#pragma once

#include "create/plan.h"
#include "format/bitmap.h"

/* Any node of the array or of one of its partitions; or a bare name. */
int lookup_array(const char *word, struct array *array, struct error *err);
/* Quickly, as md_read_outline() does. False unless the path is the node of a running native array. */
bool lookup_outline(const char *path, struct array *array, struct super *super);
bool lookup_is_block_device(const char *word);
/* A device or an image file that could be read. */
int lookup_device(const char *word, struct device *device, struct error *err);
/* On a mirror with its superblock at the end, a partition table stays in use, unless that end is taken. */
bool create_keeps_partitions(const struct create_request *request, const struct plan *plan);
/* The disk's shortest link in a folder such as "by-id"; else, or with NULL, its node. */
struct strbuf lookup_link(const struct disk *disk, const char *folder);
bool lookup_disk(dev_t number, struct disk *disk);
/* Fills in the members' numbers. */
int lookup_numbers(struct array *array, struct error *err);
/* A bitmap that an earlier mdadm kept in a file of its own. */
bool lookup_bitmap_file(const struct disk *disk, struct bitmap_header *header, uint64_t *dirty_chunks);
/* A file in /run/mdadm, which is made if need be. The caller frees the path. */
int lookup_run_file(const char *name, char **path, struct error *err);

#define MBR_TABLE_OFFSET 446
#define MBR_MAGIC 0xaa55

struct mbr_table {
	struct {
		uint8_t start[4];
		uint8_t type;
		uint8_t end[3];
		uint32_t first_sector;
		uint32_t sectors;
	} __attribute__((packed)) entries[4];
	uint16_t magic;
} __attribute__((packed));

bool lookup_mbr(const struct disk *disk, struct mbr_table *table);
