/* Intel's IMSM metadata in host types. Sizes and offsets are in sectors of 512 bytes, also on 4Kn disks. */
#pragma once

#include "format/container.h"

#define IMSM_SIGNATURE "Intel Raid ISM Cfg Sig. "
#define IMSM_SERIAL_BYTES 16
#define IMSM_MOST_DISKS 255
#define IMSM_MOST_BAD_RUNS 254
#define IMSM_BAD_LOG_HEADER_BYTES 8
#define IMSM_BAD_RUN_BYTES 8

#define IMSM_HEADER_BYTES 216
#define IMSM_DISK_BYTES 48
#define IMSM_VOLUME_BYTES 112
#define IMSM_MAP_BYTES 48
#define IMSM_RECORD_BYTES 128

/* At the end of each disk: the metadata, and the copy area of a reshape. */
#define IMSM_METADATA_SECTORS 2210
/* What a new volume leaves free behind itself, where its PPL or bitmap goes. */
#define IMSM_GAP_SECTORS 8192

#define IMSM_ATTRIBUTE_RAID0 UINT32_C(0x1)
#define IMSM_ATTRIBUTE_RAID1 UINT32_C(0x2)
#define IMSM_ATTRIBUTE_RAID10 UINT32_C(0x4)
#define IMSM_ATTRIBUTE_RAID5 UINT32_C(0x10)
#define IMSM_ATTRIBUTE_LARGE_STRIP UINT32_C(0x40)
#define IMSM_ATTRIBUTE_WIDE_RAID10 UINT32_C(0x80)
#define IMSM_ATTRIBUTE_LARGE_DISK UINT32_C(0x04000000)
#define IMSM_ATTRIBUTE_BAD_BLOCKS UINT32_C(0x08000000)
#define IMSM_ATTRIBUTE_LARGE_VOLUME UINT32_C(0x20000000)
#define IMSM_ATTRIBUTE_CHECKSUM UINT32_C(0x80000000)
/* These, and one that firmware sets to no effect. */
#define IMSM_ATTRIBUTES_KNOWN UINT32_C(0xec0000d7)

enum imsm_disk_status {
	IMSM_DISK_SPARE = 1,
	IMSM_DISK_CONFIGURED = 2,
	IMSM_DISK_FAILED = 4,
	IMSM_DISK_JOURNAL = 0x2000000,
};

struct imsm_disk {
	char serial[IMSM_SERIAL_BYTES + 1];
	uint64_t sectors;
	uint32_t scsi_id;
	uint32_t status;
	uint8_t raw[IMSM_DISK_BYTES];

	/* These are not stored. */
	uint64_t device_sectors; /* of the disk itself, if it was seen; else as recorded */
	bool is_listed;          /* in the members' table; a spare has a block of its own */
	bool is_new;             /* it has yet to be given its metadata */
};

enum imsm_map_state {
	IMSM_MAP_NORMAL,
	IMSM_MAP_UNINITIALIZED,
	IMSM_MAP_DEGRADED,
	IMSM_MAP_FAILED,
};

#define IMSM_NO_SLOT 0xff
#define IMSM_SLOT_OUT_OF_SYNC 1

struct imsm_slot {
	uint8_t disk; /* an index in the disks */
	uint8_t flags;
};

struct imsm_map {
	uint64_t start;
	uint64_t member_sectors; /* a little more than md uses */
	uint64_t stripes;
	uint64_t strip_sectors;
	uint32_t state;
	uint32_t level; /* 1 is also a RAID10 of four disks */
	uint32_t members;
	uint32_t domains;
	uint32_t failed_slot;
	struct imsm_slot slots[IMSM_MOST_DISKS];
	uint8_t raw[IMSM_MAP_BYTES];
};

enum imsm_migration {
	IMSM_MIGRATION_FIRST_SYNC,
	IMSM_MIGRATION_REBUILD,
	IMSM_MIGRATION_CHECK, /* with IMSM_VOLUME_REPAIRS, the resync after a crash */
	IMSM_MIGRATION_RESHAPE,
	IMSM_MIGRATION_STATE_CHANGE,
	IMSM_MIGRATION_REPAIR,
};

enum imsm_policy {
	IMSM_POLICY_OFF,
	IMSM_POLICY_SINGLE_PPL,
	IMSM_POLICY_SINGLE_JOURNAL,
	IMSM_POLICY_PPL,
	IMSM_POLICY_JOURNAL,
	IMSM_POLICY_NONE,
	IMSM_POLICY_BITMAP,
};

#define IMSM_VOLUME_REPAIRS UINT32_C(0x80)

struct imsm_volume {
	char name[VOLUME_NAME_BYTES + 1];
	uint64_t sectors; /* during a reshape, the final size */
	uint32_t status;
	uint32_t id;
	uint32_t policy;
	uint64_t checkpoint; /* in units of imsm_checkpoint_unit() */
	uint32_t is_migrating;
	uint32_t migration;
	uint32_t dirty;
	struct imsm_map map;    /* while migrating, the goal */
	struct imsm_map origin; /* only while migrating */
	uint8_t raw[IMSM_VOLUME_BYTES];

	bool owes_resync; /* not stored: another migration is in the way, so the volume must stay dirty */
};

/* How far a reshape has come. */
struct imsm_record {
	uint32_t is_in_copy_area; /* the unit may be half written, and the copy area holds it whole */
	uint64_t unit;
	uint32_t family;
	uint32_t is_ascending;
	uint64_t unit_sectors; /* of the volume */
	uint64_t unit_depth;   /* of each member, in the new shape */
	uint64_t copy_area;
	uint64_t unit_offset; /* from the map's start */
	uint64_t units;
	uint64_t final_sectors;
	uint8_t raw[IMSM_RECORD_BYTES];
};

struct imsm_bad_run {
	uint64_t start;
	uint16_t sectors;
	uint8_t disk;
};

struct imsm {
	uint32_t block_bytes;
	char version[8 + 1];
	uint32_t checksum; /* as read */
	uint32_t length;   /* as read */
	uint32_t family;
	uint32_t original_family;
	uint32_t generation;
	uint32_t attributes;
	uint32_t volumes_made;
	uint64_t created;
	uint8_t raw[IMSM_HEADER_BYTES];

	LIST(struct imsm_disk) disks; /* as the container's */
	LIST(struct imsm_volume) volumes;
	LIST(uint8_t) tail; /* what lies between the volumes and the bad-block log */
	uint32_t bad_run_count;
	struct imsm_bad_run bad_runs[IMSM_MOST_BAD_RUNS];

	bool has_record; /* a disk in one of the two slots that keep it was read */
	struct imsm_record record;

	uint64_t read_from_sectors; /* the size of the disk that it was read from */
	uint8_t *buffer;            /* for container_encode() */
};

/* Of an IMSM container. */
static inline const struct imsm *imsm_of(const struct container *container)
{
	return container->codec;
}

static inline bool imsm_is_migrating(const struct imsm_volume *volume, enum imsm_migration migration)
{
	return volume->is_migrating && volume->migration == migration;
}

static inline bool imsm_disk_has_failed(const struct imsm_disk *disk)
{
	return disk->status & IMSM_DISK_FAILED;
}

/* A disk's serial number as the metadata records it. */
struct strbuf imsm_identity(const char *serial);
/* Its level is LEVEL_UNKNOWN if md has no such shape. */
struct shape imsm_map_shape(const struct imsm_map *map);
/* The sectors that one step of a migrating volume's checkpoint stands for. */
uint64_t imsm_checkpoint_unit(const struct imsm *imsm, const struct imsm_volume *volume);
