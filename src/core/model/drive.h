/* Physical disks: which members share one, and how one is known again after it has left. */
#pragma once

#include "model/array.h"

/* Whether two records are of one disk or partition: by serial number, and by kernel name if one has none. */
bool disk_matches(const struct disk *a, const struct disk *b);
/* Whether it is, or was, a partition. */
bool disk_is_partition(const struct disk *disk);
/* "/dev/sda" for "/dev/sda1", and "/dev/nvme0n1" for "/dev/nvme0n1p1"; the path itself for a whole disk. */
struct strbuf drive_path(const struct disk *disk);
/* Whether a word names the whole disk that a partition is, or was, on. */
bool names_disk_of(const char *word, const struct disk *partition);
bool disks_share_drive(const struct disk *a, const struct disk *b);
/* For add and replace, which take a partitioned disk as a whole and then serve all its arrays. Quoted. */
struct strbuf drive_word(const struct disk *disk);
/* The command that replaces the physical disk that a member is on. */
struct strbuf drive_replace_command(const struct array *array, const struct member *member);

typedef LIST(const struct disk *) loss_list;

/* The disks, as far as they are known, that have failed or left and whose slots are still empty. */
loss_list array_losses(const struct array *array);
void losses_free(loss_list *losses);
/* Slots that nothing fills or is about to fill. */
uint32_t slots_wanting_a_disk(const struct array *array);
