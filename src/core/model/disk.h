/* A block device or an image file: what it is, and what it holds. */
#pragma once

#include "format/bitmap.h"
#include "format/integrity.h"

#include <sys/types.h>

#define DISK_NAME_BYTES 32
#define DISK_PATH_BYTES 256
#define DISK_MOST_BASES 16

/*
 * A disk with checksums keeps its own name and number, but its sectors are those that dm-integrity offers on
 * it, and md holds the mapping that does so.
 */
struct checksums {
	struct integrity integrity; /* with CHECKSUMS_NONE the rest is empty; only a probe fills the layout */
	uint64_t bare_sectors;
	char mapping[DISK_NAME_BYTES]; /* "dm-3"; empty if it was closed */
	dev_t mapping_number;          /* known of a running array's members */
	bool is_new;                   /* a plan is yet to write the header */
};

/* Strings are empty where unknown. The serial and model come from the disk: they can hold any bytes. */
struct disk {
	dev_t number;               /* 0 for an image file, and for a disk that is gone */
	dev_t whole;                /* the disk that a partition lies on; else number */
	char name[DISK_NAME_BYTES]; /* the kernel's: "sda1" */
	char path[DISK_PATH_BYTES]; /* "/dev/sda1" */
	char stable_path[DISK_PATH_BYTES];
	char serial[96];
	char model[64];
	uint64_t sectors;
	uint64_t start_sector; /* of a partition */
	uint32_t block_bytes;  /* the logical block */
	bool rotational;
	bool read_only;
	bool gone; /* unplugged, also from under a mapping, which keeps its number; the rest is as last known
		    */

	/*
	 * The physical disks or md arrays beneath its mappings: it is lost when any of them is. The paths of
	 * a multipath device count as one disk. With a count of 0, the base is whole.
	 */
	dev_t bases[DISK_MOST_BASES];
	uint32_t base_count;

	struct checksums checksums;
};

static inline enum checksum_mode disk_checksums(const struct disk *disk)
{
	return disk->checksums.integrity.mode;
}

/* The disk as it is beneath any checksums. */
struct disk disk_bare(const struct disk *disk);
/* The disk as it is through these. */
struct disk disk_through(const struct disk *disk, const struct integrity *integrity);
/* The name by which md and the kernel's log know a member. */
const char *disk_md_name(const struct disk *disk);

/* "/dev/sda1 (serial X)", safe to print. */
struct strbuf disk_label(const struct disk *disk);
/*
 * The serial number if it tells the device from others of its size and start, else "". A mapping has that of
 * the disk beneath, which it shares with that disk and with other mappings on it.
 */
const char *disk_own_serial(const struct disk *disk);
/* A mapping over several disks has all their serial numbers, joined by "+", and answers to each. */
bool disk_has_serial(const struct disk *disk, const char *serial);
/* Whether one physical disk or array lies beneath both. */
bool disks_share_base(const struct disk *a, const struct disk *b);
/* Its bases, whether or not it is a mapping; none for an image file. */
uint32_t disk_base_count(const struct disk *disk);
dev_t disk_base(const struct disk *disk, uint32_t index);
bool disk_has_base(const struct disk *disk, dev_t base);
bool disk_same(const struct disk *a, const struct disk *b);
/* Whether they share sectors: the same device, or a disk and one of its partitions. */
bool disks_overlap(const struct disk *a, const struct disk *b);

struct found_super {
	enum super_verdict verdict; /* never SUPER_ABSENT */
	struct strbuf why;
	struct super super;
};

enum content_kind {
	CONTENT_DATA, /* a filesystem, swap, LVM, LUKS... */
	CONTENT_PARTITION_TABLE,
	CONTENT_MD_MEMBER,
	CONTENT_FIRMWARE_RAID, /* IMSM, DDF and their like */
};

/* blkid's type for dm-integrity. One of ours counts as an md member. */
#define CONTENT_INTEGRITY "DM_integrity"

/* A signature by which software knows a device. */
struct content {
	enum content_kind kind;
	char type[32];                   /* blkid's word: "ext4", "gpt", "LVM2_member" */
	char label[64];                  /* for an md member, the array's name */
	struct uuid array;               /* for an md member whose superblock is valid or truncated */
	char partition[DISK_NAME_BYTES]; /* where it lies in one of the device's partitions */
	uint64_t offset_bytes; /* of the bytes that identify it, from the start of the bare device */
	uint32_t length_bytes;
};

/* "an ext4 filesystem labelled home", "a member of md array data (UUID ...)"; safe to print. */
struct strbuf content_text(const struct content *content);

struct found_container;

/* A disk and what was read from it. */
struct device {
	struct disk disk;
	int read_error;                  /* an errno, if its metadata could not be read */
	LIST(struct found_super) supers; /* the likeliest first: valid before damaged, then new before old */
	struct found_container *container; /* its IMSM or DDF metadata (model/container_set.h), or NULL */
	uint64_t fingerprint; /* of the four superblock places and the container, to notice a change */

	/* Filled by a deep probe only. */
	LIST(struct content) contents;
	bool has_unknown_data; /* it has no signature, but samples show that it is not blank */
	bool zeroes_itself;    /* quickly, by its own account */
	struct strbuf holder;  /* what has it in use, such as "mounted on /home"; empty if nothing */
	bool in_array;         /* the holder is an md array */
};

typedef LIST(struct device) device_list;

/* The likeliest superblock that is not damaged, of the given array or (with NULL) of any; or NULL. */
const struct found_super *device_super(const struct device *device, const struct uuid *array);
/* Each distinct thing on it in words, joined by commas. */
char *device_contents_text(const struct device *device);
struct device device_copy(const struct device *device);
void device_forget_container(struct device *device);
void device_free(struct device *device);
void devices_free(device_list *devices);
/* NULL unless it has a valid one of the array. */
struct super *device_own_super(const struct device *device, const struct uuid *uuid);
