/* An md superblock of any version, decoded and checked once into host types. */
#pragma once

#include "base/uuid.h"
#include "format/shape.h"

enum super_version {
	SUPER_0_90,
	SUPER_1_0,
	SUPER_1_1,
	SUPER_1_2,
};

#define SUPER_VERSIONS 4
/* Every version is read and written as one block of this size. */
#define SUPER_BYTES 4096
#define SUPER_NAME_BYTES 32
#define SUPER_0_90_MAX_MEMBERS 27
#define SUPER_0_90_RESERVED_SECTORS 128

/* Roles other than a slot number. */
#define ROLE_SPARE 0xffff
#define ROLE_FAULTY 0xfffe
#define ROLE_JOURNAL 0xfffd

/* As in 1.x. A 0.90 superblock shows as BITMAP and RESHAPE what it holds of them. */
enum super_feature {
	FEATURE_BITMAP = 1,
	FEATURE_RECOVERY = 2, /* rebuilt only up to recovery_offset */
	FEATURE_RESHAPE = 4,
	FEATURE_BAD_BLOCKS = 8,
	FEATURE_REPLACEMENT = 16,
	FEATURE_BACKWARDS = 32,
	FEATURE_NEW_OFFSET = 64,
	FEATURE_RECOVERY_BITMAP = 128,
	FEATURE_CLUSTERED = 256,
	FEATURE_JOURNAL = 512,
	FEATURE_PPL = 1024,
	FEATURE_MULTIPLE_PPLS = 2048,
	FEATURE_RAID0_LAYOUT = 4096,
	FEATURES_KNOWN = 8191,
};

/* The resync_offset of an array that was stopped cleanly. */
#define RESYNC_DONE UINT64_MAX

/* Sizes and offsets are in sectors; offsets count from the start of the device unless they say otherwise. */
struct super {
	enum super_version version;
	bool foreign_endian; /* 0.90 from a machine of the other byte order; written back the same way */
	uint32_t features;

	/* The array, as this member last saw it. */
	struct uuid uuid;
	char name[SUPER_NAME_BYTES + 1]; /* "host:name"; any bytes; empty in 0.90 */
	uint32_t preferred_minor;        /* 0.90 only */
	int64_t created;                 /* seconds since the epoch */
	int64_t updated;
	uint64_t events;
	uint64_t resync_offset;
	uint64_t used_sectors;        /* of each member; 0 in RAID0 and linear may mean all */
	uint32_t logical_block_bytes; /* recorded by Linux 6.19 and later, and refused by older ones */
	struct shape shape;           /* during a reshape, the old shape */

	/* With FEATURE_RESHAPE. Without it, new_shape is shape and new_data_offset is data_offset. */
	struct shape new_shape;
	uint64_t reshape_position; /* in the array */
	uint64_t new_data_offset;

	/* This member. */
	struct uuid device_uuid; /* null in 0.90 */
	uint32_t number;         /* its index in roles; not its slot */
	uint64_t super_offset;
	uint64_t data_offset;
	uint64_t data_sectors;    /* what it could give */
	uint64_t recovery_offset; /* from data_offset; with FEATURE_RECOVERY */
	uint64_t journal_tail;
	uint32_t corrected_reads;
	bool write_mostly;
	bool failfast;

	int32_t bitmap_offset; /* these three count from the superblock; 0 is none */
	int32_t bad_log_offset;
	int32_t ppl_offset;
	uint16_t bad_log_sectors;
	uint8_t bad_log_shift;
	uint16_t ppl_sectors;

	/* The role of each member by its number. In 0.90 a slot number means active and in sync. */
	uint32_t role_count;
	uint16_t roles[MAX_MEMBERS];

	bool is_shared;           /* the block before it names an owner: see format/ownership.h */
	bool has_lockless_bitmap; /* only the bitmap tells: see gather_is_lockless() */

	uint32_t checksum;          /* as stored */
	uint32_t expected_checksum; /* as computed */
	uint8_t raw[SUPER_BYTES];   /* as read, so that what we do not decode is written back unchanged */
};

const char *super_version_name(enum super_version version);
/* "0", "0.9", "0.90", "1", "1.0", "1.1", "1.2", "default". */
bool super_version_parse(const char *string, enum super_version *version);

/* Where a version keeps its superblock. False if the device is too small for one. */
bool super_place(enum super_version version, uint64_t device_sectors, uint64_t *sector);

enum super_verdict {
	SUPER_ABSENT,    /* no magic, or it belongs to a device that starts elsewhere */
	SUPER_DAMAGED,   /* the fields that could be decoded are filled, but prove nothing */
	SUPER_TRUNCATED, /* valid, but describes more than the device holds */
	SUPER_SOUND,
};

/*
 * Decodes the block read at super_place(). For DAMAGED and TRUNCATED, why says what is wrong. In a SOUND or
 * TRUNCATED superblock both shapes pass shape_check() and no sum of offsets and sizes overflows; in a SOUND
 * one the data, the bitmap and the logs lie inside the device.
 */
enum super_verdict super_decode(const uint8_t block[SUPER_BYTES], enum super_version version,
				uint64_t device_sectors, struct super *super, struct strbuf *why);
/* With a fresh checksum. An unchanged superblock comes out byte for byte as it was read. */
void super_encode(const struct super *super, uint8_t block[SUPER_BYTES]);
/* Refuses one that holds what we do not understand: unknown features, or used padding. */
int super_check_understood(const struct super *super, struct error *err);
/* Also refuses one of a cluster, which another node may be running. */
int super_check_editable(const struct super *super, struct error *err);

/* Sets a role, growing the table with spares if it must. False if the version has no such number. */
bool super_set_role(struct super *super, uint32_t number, uint16_t role);
/* Whether the table gives the slot to any member. */
bool super_slot_filled(const struct super *super, uint32_t slot);
/* The UUID's bytes as the kernel holds them, in the bitmap header and in sysfs. */
struct uuid super_kernel_uuid(const struct super *super);
/* Marks a 0.90 UUID as made on a host, and tests for that mark. */
void super_uuid_set_host(struct uuid *uuid, const char *host);
bool super_uuid_has_host(const struct uuid *uuid, const char *host);

/* The name without its "host:". */
const char *array_short_name(const char *name);

static inline bool role_is_slot(uint16_t role)
{
	return role < 0xff00;
}

/* Synology's kernels set this in the slot number of a member that had errors but was kept. */
#define ROLE_VENDOR_MARK 0x8000

static inline bool role_has_vendor_mark(uint16_t role)
{
	return role >= ROLE_VENDOR_MARK && role < ROLE_VENDOR_MARK + MAX_MEMBERS;
}
/* Whether a block begins as a superblock of any version does. */
bool super_has_magic(const uint8_t *block);

/* Whether it is meant for several hosts, and so is started only when asked for by name. */
static inline bool super_is_for_hosts(const struct super *super)
{
	return super->is_shared || (super->features & FEATURE_CLUSTERED);
}

/* The number of slots: during a reshape, the larger of old and new. */
static inline uint32_t super_slots(const struct super *super)
{
	return MAX(super->shape.disks, super->new_shape.disks);
}

/* The sector at an offset from the superblock, such as the bitmap's, which may be negative. */
static inline uint64_t super_sector_at(const struct super *super, int32_t offset)
{
	return super->super_offset + (uint64_t)(int64_t)offset;
}

/* This member's own role. */
static inline uint16_t super_role(const struct super *super)
{
	return super->number < super->role_count ? super->roles[super->number] : ROLE_SPARE;
}

/* The role that this superblock gives to the device with that number. */
static inline uint16_t super_role_of(const struct super *super, uint32_t number)
{
	return number < super->role_count ? super->roles[number] : ROLE_SPARE;
}
