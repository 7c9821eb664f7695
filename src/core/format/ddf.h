/*
 * SNIA DDF metadata. Its structures stay as the big-endian bytes that they are on disk, so that what a
 * controller put there survives, and are read and changed field by field.
 */
#pragma once

#include "format/container.h"

#define DDF_SECTOR 512U
#define DDF_GUID_BYTES 24
#define DDF_ROW_BYTES 64U
#define DDF_NONE UINT32_MAX
/* Times count from 1980. */
#define DDF_EPOCH 315532800
/* What mdadm keeps free at the end of each disk. */
#define DDF_RESERVED_SECTORS 65536U
/* How the GUIDs that md's tools invent begin. */
#define DDF_MD_VENDOR "Linux-MD"

#define DDF_MAGIC_HEADER UINT32_C(0xde11de11)
#define DDF_MAGIC_CONTROLLER UINT32_C(0xad111111)
#define DDF_MAGIC_DISKS UINT32_C(0x22222222)
#define DDF_MAGIC_VOLUMES UINT32_C(0xdddddddd)
#define DDF_MAGIC_RECORD UINT32_C(0xeeeeeeee)
#define DDF_MAGIC_SPARE UINT32_C(0x55555555)
#define DDF_MAGIC_OWN UINT32_C(0x33333333)
#define DDF_MAGIC_BAD_BLOCKS UINT32_C(0xabadb10c)

/* A number's offset and width in bytes. */
#define DDF_FIELD(offset, width) ((offset) << 4 | (width))

enum ddf_field {
	DDF_MAGIC = DDF_FIELD(0, 4),
	DDF_CRC = DDF_FIELD(4, 4),

	HEADER_CREATED = DDF_FIELD(24, 4), /* a part of its GUID */
	HEADER_SEQUENCE = DDF_FIELD(40, 4),
	HEADER_TIME = DDF_FIELD(44, 4),
	HEADER_OPEN = DDF_FIELD(48, 1),
	HEADER_FOREIGN = DDF_FIELD(49, 2), /* with the flag for disk grouping */
	HEADER_PRIMARY = DDF_FIELD(96, 8),
	HEADER_SECONDARY = DDF_FIELD(104, 8),
	HEADER_TYPE = DDF_FIELD(112, 1),
	HEADER_WORKSPACE_SECTORS = DDF_FIELD(116, 4),
	HEADER_WORKSPACE = DDF_FIELD(120, 8),
	HEADER_MOST_DISKS = DDF_FIELD(128, 2),
	HEADER_MOST_VOLUMES = DDF_FIELD(130, 2),
	HEADER_MOST_RECORDS = DDF_FIELD(132, 2),
	HEADER_RECORD_SECTORS = DDF_FIELD(134, 2),
	HEADER_MOST_MEMBERS = DDF_FIELD(136, 2),

	/* Of a pair in the header's table of sections. */
	SECTION_OFFSET = DDF_FIELD(0, 4),
	SECTION_SECTORS = DDF_FIELD(4, 4),

	CONTROLLER_PCI_IDS = DDF_FIELD(32, 8),

	TABLE_USED = DDF_FIELD(8, 2),
	TABLE_MOST = DDF_FIELD(10, 2),

	DISK_ROW_REFERENCE = DDF_FIELD(24, 4),
	DISK_ROW_TYPE = DDF_FIELD(28, 2),
	DISK_ROW_STATE = DDF_FIELD(30, 2),
	DISK_ROW_SECTORS = DDF_FIELD(32, 8),

	VOLUME_ROW_CREATED = DDF_FIELD(16, 4), /* these two are parts of its GUID */
	VOLUME_ROW_RANDOM = DDF_FIELD(20, 4),
	VOLUME_ROW_NUMBER = DDF_FIELD(24, 2),
	VOLUME_ROW_TYPE = DDF_FIELD(28, 4),
	VOLUME_ROW_STATE = DDF_FIELD(32, 1),
	VOLUME_ROW_INIT = DDF_FIELD(33, 1),

	RECORD_TIME = DDF_FIELD(32, 4),
	RECORD_SEQUENCE = DDF_FIELD(36, 4),
	RECORD_MEMBERS = DDF_FIELD(64, 2),
	RECORD_STRIP = DDF_FIELD(66, 1),
	RECORD_LEVEL = DDF_FIELD(67, 1),
	RECORD_QUALIFIER = DDF_FIELD(68, 1),
	RECORD_GROUPS = DDF_FIELD(69, 1),
	RECORD_GROUP = DDF_FIELD(70, 1),
	RECORD_SECOND_LEVEL = DDF_FIELD(71, 1),
	RECORD_USED_SECTORS = DDF_FIELD(72, 8),
	RECORD_SECTORS = DDF_FIELD(80, 8),
	RECORD_CACHE_POLICY = DDF_FIELD(128, 8),
	RECORD_BACKGROUND_RATE = DDF_FIELD(136, 1),
	/* Ours, in the vendor's area: see struct ddf_slot. */
	RECORD_PENDING_TAG = DDF_FIELD(480, 8),
	RECORD_PENDING_MEMBER = DDF_FIELD(488, 4),
	RECORD_PENDING_REFERENCE = DDF_FIELD(492, 4),
	RECORD_PENDING_START = DDF_FIELD(496, 8),

	SPARE_TYPE = DDF_FIELD(19, 1),
	SPARE_COUNT = DDF_FIELD(20, 2),

	OWN_REFERENCE = DDF_FIELD(32, 4),
	OWN_INVENTED = DDF_FIELD(36, 2),

	BAD_BLOCKS_COUNT = DDF_FIELD(8, 2),
};

/* Where text and GUIDs start. A row starts with its GUID. */
#define DDF_GUID_AT 8
#define HEADER_REVISION_AT 32
#define HEADER_LIMITS_AT 128
#define HEADER_SECTIONS_AT 192
#define CONTROLLER_PRODUCT_AT 40
#define CONTROLLER_HOST_AT 64
#define VOLUME_ROW_NAME_AT 48
#define RECORD_VENDOR_AT 480
#define SPARE_ROW_BYTES 32U

enum ddf_section {
	DDF_CONTROLLER,
	DDF_DISKS,
	DDF_VOLUMES, /* those up to here are alike on all disks */
	DDF_RECORDS,
	DDF_OWN, /* those after this are optional, and never written */
	DDF_BAD_BLOCKS,
	DDF_DIAGNOSTICS,
	DDF_VENDOR_LOG,
};

#define DDF_SHARED_SECTIONS (DDF_VOLUMES + 1)

enum ddf_header_type {
	DDF_ANCHOR,
	DDF_PRIMARY,
	DDF_SECONDARY,
};

enum ddf_disk_type {
	DDF_INVENTED_GUID = 1,
	DDF_IN_VOLUME = 2,
	DDF_GLOBAL_SPARE = 4,
	DDF_ASSIGNED_SPARE = 8,
	DDF_FOREIGN = 0x10,
	DDF_PASS_THROUGH = 0x20,
};

enum ddf_disk_state {
	DDF_ONLINE = 1,
	DDF_FAILED = 2,
	DDF_REBUILDING = 4,
	DDF_IN_TRANSITION = 8,
	DDF_SMART_ERRORS = 0x10,
	DDF_READ_ERRORS = 0x20,
	DDF_MISSING = 0x40,
};

enum ddf_volume_state {
	DDF_OPTIMAL,
	DDF_DEGRADED,
	DDF_DELETED,
	DDF_VOLUME_MISSING,
	DDF_VOLUME_FAILED,
	DDF_STILL_REDUNDANT,
	DDF_HEALTH_MASK = 7,
	DDF_RESHAPING = 8,
	DDF_DIRTY = 0x10,
};

enum ddf_init_state {
	DDF_INIT_DONE = 2,
	DDF_INIT_MASK = 3,
	DDF_READ_ONLY = 0x80,
	DDF_ACCESS_MASK = 0xc0,
};

/* One place in a disk's section of records. */
struct ddf_entry {
	uint32_t position;
	uint8_t *bytes;
};

/* What belongs to one disk alone. */
struct ddf_disk {
	uint32_t reference;
	uint64_t sectors;
	uint8_t anchor[DDF_SECTOR];
	uint8_t header[DDF_SECTOR];
	uint8_t *own;
	LIST(struct ddf_entry) entries;       /* as they were read */
	bool writes_secondary_first;          /* as only the primary copy is sound */
	bool lacks_header[DDF_SECONDARY + 1]; /* by type: the sector may hold anything */
	uint64_t held_revision;               /* what it is known to hold, or 0 */
	uint64_t encoded_revision;
};

/* A record describes a volume, or one group of a RAID10. */
struct ddf_record {
	uint8_t *bytes;
};

struct ddf {
	uint8_t header[DDF_SECTOR]; /* the newest; the sizes of sections are alike on all disks */
	uint8_t *shared[DDF_SHARED_SECTIONS];
	LIST(struct ddf_record) records;
	LIST(struct ddf_disk) disks; /* those that were read or added */
	LIST(uint32_t) rows;         /* the table's row for each of the container's disks */
	bool *owes_resync;           /* for each row of the volumes: not stored, but keeps it dirty */
	bool is_unchecked;           /* a section has a wrong CRC in both copies */
	/* It rises with each change, except those within the first sector of the volumes. */
	uint64_t revision;
	uint64_t sealed_revision; /* up to which the CRCs are right */
	uint8_t *scratch;         /* for the writes */
};

/*
 * DDF says "rebuilding" of a whole disk. So a disk that serves another volume enters a record only once it
 * is in sync. Until then the slot is empty to other programs, and a note of ours reserves the room.
 */
struct ddf_slot {
	uint32_t reference; /* 0 if it is empty */
	uint64_t start;
	bool is_pending;
};

uint64_t ddf_get(const uint8_t *bytes, enum ddf_field field);
void ddf_put(uint8_t *bytes, enum ddf_field field, uint64_t value);
/* Whether any of the bits is set. */
bool ddf_has(const uint8_t *bytes, enum ddf_field field, uint64_t bits);
void ddf_change_bits(uint8_t *bytes, enum ddf_field field, uint64_t cleared, uint64_t set);
/* Of whole sectors. */
uint32_t ddf_crc(const uint8_t *bytes, size_t length);
void ddf_seal(uint8_t *bytes, size_t length);
/* Sequence numbers wrap around. */
int ddf_compare_sequences(uint64_t a, uint64_t b);

/* In sectors from its header. */
struct extent ddf_section(const uint8_t *header, enum ddf_section section);
size_t ddf_section_bytes(const struct ddf *ddf, enum ddf_section section);
size_t ddf_record_bytes(const struct ddf *ddf);
/* A header and the sections that we write. */
uint64_t ddf_copy_sectors(const uint8_t *header);
bool ddf_has_secondary(const uint8_t *header);
/* The first sector of either copy. */
uint64_t ddf_metadata_start(const struct ddf_disk *disk);
/* Whether md's tools made the container, and not a controller. */
bool ddf_is_of_md(const struct ddf *ddf);

uint32_t ddf_table_rows(const struct ddf *ddf, enum ddf_section table);
uint8_t *ddf_row(const struct ddf *ddf, enum ddf_section table, uint32_t row);
bool ddf_row_is_used(const struct ddf *ddf, enum ddf_section table, uint32_t row);
/* The row of one of the container's disks. */
uint8_t *ddf_disk_row(const struct ddf *ddf, int disk);
uint32_t ddf_reference(const struct ddf *ddf, int disk);
/* Its index among the container's disks, or NO_DISK. */
int ddf_find_reference(const struct ddf *ddf, uint32_t reference);
bool ddf_row_has_failed(const uint8_t *row);
/* NULL unless the disk was read or added. */
struct ddf_disk *ddf_known_disk(const struct ddf *ddf, uint32_t reference);

bool ddf_record_is_of(const uint8_t *record, const uint8_t *volume_row);
bool ddf_records_match(const uint8_t *a, const uint8_t *b);
/* With DDF_NONE, of any group. NULL if none was read. */
uint8_t *ddf_find_record(const struct ddf *ddf, uint32_t volume, uint32_t group);
uint32_t ddf_record_members(const uint8_t *record);
struct ddf_slot ddf_slot(const struct ddf *ddf, const uint8_t *record, uint32_t member);
/* A pending slot needs ddf_may_note_pending(). */
void ddf_set_slot(struct ddf *ddf, uint8_t *record, uint32_t member, struct ddf_slot slot);
bool ddf_may_note_pending(const struct ddf *ddf, const uint8_t *record, uint32_t member);
/* The member that the disk is in the record, pending or not; or DDF_NONE. */
uint32_t ddf_member_of(const struct ddf *ddf, const uint8_t *record, uint32_t reference);
/* How many records name the disk. */
uint32_t ddf_count_uses(const struct ddf *ddf, uint32_t reference);
/* Whether every group of every volume has its record. */
bool ddf_has_all_records(const struct ddf *ddf);

/* Once the header is set: blank shared sections, and the room that later calls need. */
void ddf_allocate(struct ddf *ddf);
void ddf_list_rows(struct ddf *ddf);
struct ddf_disk ddf_disk_copy(const struct ddf *ddf, const struct ddf_disk *disk);
void ddf_disk_free(struct ddf_disk *disk);
void *ddf_copy(const void *codec);
void ddf_free(void *codec);
