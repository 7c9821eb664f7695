/* The reports of misc mode. Each takes a word from the command line and gives an exit status. */
#pragma once

#include "mdadm/session.h"
#include "model/container_set.h"

int report_detail(struct session *session, const char *word);
int report_detail_of(struct session *session, struct array *array, const char *shown_path);
int report_query(struct session *session, const char *word);
int report_bitmap(struct session *session, const char *word);
int report_bad_blocks(struct session *session, const char *word);
/* All the devices of the command line at once, as --brief groups them by array. */
int report_examine(struct session *session);
int report_platform(struct session *session);

void print_super_1(struct session *session, const struct disk *disk, const struct super *super);
void print_super_0_90(struct session *session, const struct super *super);
void print_imsm(const struct container *container);
/* The set names the disks; without one, the path is that of the container's own disk. */
void print_ddf(const struct container *container, const struct container_set *set, const char *path);
/* The size of a redundant array once any reshape is done; 0 for other levels. */
uint64_t super_array_bytes(const struct super *super);
