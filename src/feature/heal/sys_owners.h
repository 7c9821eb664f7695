/* From sectors of an array to the partitions, volumes and files on them. Nothing here writes. */
#pragma once

#include "scrub/model_mismatch.h"

/* Appends the topmost devices on a range of an array, through linear, striped and encrypted volumes. */
void owners_find(const char *node, struct extent extent, size_t mismatch, owner_list *owners);

enum owner_depth {
	OWNERS_DEVICES,       /* no more than owners_find() gives */
	OWNERS_USE,           /* the filesystems, and what is free space or swap */
	OWNERS_MOUNTED_FILES, /* that and the files, but only where it is mounted */
	OWNERS_FILES,         /* and the files everywhere */
};

/* It can search ext2, 3, 4 and XFS. What keeps it from that goes to problems. */
void owners_search(owner_list *owners, enum owner_depth depth, string_list *problems);

/* The owners on one device, by the start of their extents. */
typedef LIST(struct owner *) owner_set;

/* Of a mounted filesystem, by GETFSMAP and FIEMAP. */
int files_of_mounted(const char *mount_point, const owner_set *owners, bool with_names, struct error *err);
/* Of one that is not, by debugfs or xfs_db. */
int files_of_ext(const struct disk *disk, const owner_set *owners, bool with_names, struct error *err);
int files_of_xfs(const struct disk *disk, const owner_set *owners, bool with_names, struct error *err);
