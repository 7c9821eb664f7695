/* What the walks of the filesystems share. All that they read may be noise, so they trust no figure. */
#pragma once

#include "base/bytes.h"
#include "infer/model_fs_probe.h"

/* A filesystem's part of the array. */
struct fs_volume {
	struct fs_probe *fs_probe;
	uint64_t start_bytes;
	uint64_t bytes;
};

/* The mark's offset counts from the start of the volume. bytes may be NULL. */
bool volume_seek(const struct fs_volume *volume, struct fs_mark fs_mark, uint8_t *bytes);
void volume_date(const struct fs_volume *volume, uint64_t offset_bytes, uint64_t generation);
void volume_note_change(const struct fs_volume *volume, int64_t time);
/* A file's last block has data up to the file's size, and zeros after it. */
void volume_seek_file_end(const struct fs_volume *volume, uint64_t block_offset_bytes, uint32_t block_bytes,
			  uint64_t file_bytes);
/* On a disk that was blank, data ends where free space begins. */
void volume_seek_free_space(const struct fs_volume *volume, uint64_t offset_bytes);

/* Each walk gets the volume's first block, and gives the filesystem's size. */
bool ext4_starts(const uint8_t *first);
uint64_t ext4_walk(const struct fs_volume *volume, const uint8_t *first);
bool xfs_starts(const uint8_t *first);
uint64_t xfs_walk(const struct fs_volume *volume, const uint8_t *first);

/* Visits at most the given number of the indexes below count, evenly spread. */
#define spread_each(index, count, most)                                                                      \
	for (uint64_t index##_step = 0, index##_steps = MIN((uint64_t)(count), (uint64_t)(most)), index = 0; \
	     index##_step < index##_steps; index = ++index##_step * (count) / index##_steps)
