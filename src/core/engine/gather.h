/* Looking: snapshots of arrays and devices. Nothing here changes a disk or an array. */
#pragma once

#include "engine/context.h"
#include "plan/naming.h"

/* Every array that the kernel has, by name. Member disks are read only for an inactive array. */
int gather_arrays(array_list *arrays, struct error *err);
/* The same, with little but their names and UUIDs. */
int gather_names(array_list *arrays, struct error *err);
/* By name, UUID, "md0" or any path to it. Error code "no-such-array", with -ENOENT. */
int gather_array(const char *word, struct array *array, struct error *err);
/* Gathers the array at a kernel node. */
int gather_node(const char *node, struct array *array, struct error *err);

/*
 * A member by path, kernel name, serial number, whole disk or slot ("2", "slot:2"). If the word names a slot
 * or a disk that the array no longer has attached, the member is NULL. Error code "no-such-member".
 */
int gather_member(const struct array *array, const char *word, const struct member **found,
		  struct error *err);

/* The array's partition, present or remembered, on the disk that the word names; or NULL. */
const struct disk *partition_named(const struct array *array, const char *word);

/* By number. Empty unless the word names a pool of which the kernel has a tier. */
array_list gather_tiers(const char *word);
/* Empty unless the word names such a pool, or the running top of a RAID50 or RAID60. */
array_list gather_group_arrays(const char *word);
/* The devices of the groups, if the word names a running top; else the word itself. */
string_list gather_groups(const char *word);
/* The same; or if the word names a container, the devices of its running volumes that have redundancy. */
string_list gather_groups_or_volumes(const char *word);
/* Appends any groups, and then the word unless it is a pool's. */
void gather_with_groups(const char *word, string_list *words);
/* Each gives a word for the group to act on. A new disk goes where it was before, or is needed most. */
int gather_group_of_member(const char *word, const char *member, struct strbuf *group, struct error *err);
int gather_group_for_disk(const char *word, const char *path, struct strbuf *group, struct error *err);

/* The superblock of an in-sync member; and its bitmap's header, with version 0 if it has none. */
int gather_peer(const struct array *array, struct super *super, struct bitmap_header *bitmap,
		struct error *err);

/* By path, by the kernel's name, or by serial number. The disk is not read. */
int gather_disk(const char *word, struct disk *disk, struct error *err);

/* Appends the path or, if it is of a disk whose partitions hold md superblocks, theirs. Gives whether they
 * do. */
bool gather_member_paths(const char *path, string_list *paths);

enum probe_depth {
	PROBE_SUPERS,  /* md superblocks */
	PROBE_DEEP,    /* also every other signature, and what has the device in use */
	PROBE_SAMPLES, /* also, where there is no signature, whether it is blank */
};

/* Devices or image files, in the order given. One that cannot be read has its read_error set. */
int gather_devices(const string_list *paths, enum probe_depth depth, device_list *devices, struct error *err);
int gather_device(const char *path, enum probe_depth depth, struct device *device, struct error *err);
/* Every block device that mdadm.conf's DEVICE lines allow and that holds an md superblock or a container. */
int gather_scan(struct context *context, device_list *devices, struct error *err);
/* As gather_scan(), for a listing of arrays: of each disk, only what disk_list_all() gives may be known. */
int gather_scan_briefly(struct context *context, device_list *devices, struct error *err);

struct volume;
struct volume_slot;

/* What a member keeps beside its superblock. */
struct member_extras {
	bool has_bitmap;
	struct bitmap_header bitmap;
	uint64_t dirty_chunks;
	extent_list dirty;
	extent_list unsynced; /* by a lockless bitmap */
	extent_list bad_blocks;
	string_list problems; /* with the bitmap, the bad-block log, the PPL or the journal */
};

struct member_extras gather_extras(const struct disk *disk, const struct super *super);
/* Of an IMSM volume that has a bitmap, on the disk in that slot. */
struct member_extras gather_volume_bitmap(const struct disk *disk, const struct volume *volume,
					  const struct volume_slot *slot);
/* Those of the first member in sync whose bitmap can be read; else none. */
struct member_extras gather_array_extras(const struct array *array);
bool gather_is_lockless(const struct disk *disk, const struct super *super);
void member_extras_free(struct member_extras *extras);

/* The names that are taken. It points to the arrays. The config's claim for own (or NULL) does not count. */
struct namespace gather_namespace(struct context *context, const array_list *arrays, const struct uuid *own);
void namespace_free(struct namespace *names);
