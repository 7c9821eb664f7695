/* Firmware RAID metadata of either format, decoded and checked into host types. */
#pragma once

#include "format/geometry.h"
#include "format/logs.h"
#include "format/super.h"

#define VOLUME_NAME_BYTES 16
#define NO_DISK (-1)

enum container_format {
	CONTAINER_IMSM,
	CONTAINER_DDF,
};

/* What a codec must know of a device. IMSM finds a disk's own row by its serial number. */
struct container_site {
	uint64_t sectors;
	uint32_t block_bytes;
	char serial[96];
};

/* The codecs do no I/O: they read through this, and give their writes as data. */
struct container_reader {
	int (*read)(void *argument, uint64_t offset_bytes, void *buffer, size_t length); /* 0 or -errno */
	void *argument;
};

enum container_disk_state {
	CONTAINER_DISK_ACTIVE,
	CONTAINER_DISK_SPARE,
	CONTAINER_DISK_FAILED,
};

struct container_disk {
	char identity[32]; /* IMSM's serial number, or DDF's reference in hex; any bytes */
	enum container_disk_state state;
	uint64_t sectors;
	struct extent metadata; /* what volumes must leave alone, in sectors */
	extent_list bad_blocks; /* sectors from the start of the disk */
};

enum slot_state {
	SLOT_IN_SYNC,
	SLOT_REBUILDING,
	SLOT_FAILED,
};

struct volume_slot {
	int disk; /* an index in the container's disks, or NO_DISK */
	enum slot_state state;
	uint64_t data_offset;
	uint64_t recovery_offset; /* from data_offset; while rebuilding */
};

/* Sizes and offsets are in sectors of 512 bytes, as md wants them. */
struct volume {
	uint32_t index; /* as in "external:/md127/0" */
	char name[VOLUME_NAME_BYTES + 1];
	struct uuid uuid;
	int64_t created;
	struct shape shape; /* during a reshape, the old shape */
	struct shape new_shape;
	bool reshaping;
	uint64_t reshape_position;
	uint64_t sectors;
	uint64_t used_sectors;  /* of each member */
	uint64_t resync_offset; /* RESYNC_DONE if no sync is owed */
	bool is_dirty;
	bool is_first_sync;
	bool read_only;
	enum consistency consistency;
	struct extent log; /* the PPL or the bitmap, from each slot's data_offset */
	uint32_t bitmap_chunk_bytes;
	uint64_t bitmap_bits; /* where the bits start, from each slot's data_offset */
	LIST(struct volume_slot) slots;
	bool hides_rebuild;    /* a slot that looks in sync is not, and only a person can tell which */
	struct strbuf unknown; /* why it must not be started; empty if all of it is understood */
};

/* The lists are a view of the codec's own copy, which keeps every byte. Only the calls below change them. */
struct container {
	enum container_format format;
	struct uuid uuid; /* null for an IMSM spare, which belongs to none */
	uint64_t generation;
	int64_t created;
	char host[64]; /* on which mdadm or mdkeep made a DDF container; else empty */
	uint32_t block_bytes;
	int own_disk; /* the row of the disk that it was read from, or NO_DISK */
	LIST(struct container_disk) disks;
	LIST(struct volume) volumes;
	struct strbuf unknown; /* why no volume may be started, nor the metadata changed */
	void *codec;
};

/* "imsm", "ddf". */
const char *container_format_name(enum container_format format);
/* "IMSM", "DDF". */
const char *container_format_title(enum container_format format);
bool container_format_parse(const char *word, enum container_format *format);

/* Reads one disk's copy. For DAMAGED and TRUNCATED, why says what is wrong. A DAMAGED copy is empty. */
enum super_verdict container_decode(enum container_format format, const struct container_site *site,
				    const struct container_reader *reader, struct container *copy,
				    struct strbuf *why);
/* Whether two copies belong to one container. */
bool container_same(const struct container *a, const struct container *b);
/*
 * The present state, from the copies of one container. Gives each copy's row in it, or NO_DISK for a disk
 * that is no longer a member. Refuses copies that have diverged, with CODE_SPLIT.
 */
int container_merge(const struct container *const *copies, size_t count, struct container *merged, int *rows,
		    struct error *err);
struct container container_copy(const struct container *container);
void container_free(struct container *container);

/* Refuses a container that holds what we do not understand. So do all the changes below. */
int container_check_editable(const struct container *container, struct error *err);

/*
 * Changes, in memory. One that fails changes nothing. After one that succeeds, pointers into the lists are
 * stale, and rows and indexes may have moved: find a disk by its identity.
 */
void container_init(struct container *container, enum container_format format, uint32_t block_bytes,
		    const char *host, int64_t now, const uint8_t random[32]);
/* As a spare. Gives its row. */
int container_add_disk(struct container *container, const struct container_site *site,
		       const uint8_t random[32], struct error *err);
/* Of a spare or a failed disk. */
int container_remove_disk(struct container *container, int disk, struct error *err);
int container_find_disk(const struct container *container, const char *identity);
/*
 * Takes name, created, shape, consistency, each slot's disk, used_sectors (0: all that is free) and
 * resync_offset from the request, and finds the room. Gives the volume's index.
 */
int container_add_volume(struct container *container, const struct volume *request, const uint8_t random[32],
			 struct error *err);
int container_delete_volume(struct container *container, uint32_t volume, struct error *err);
int container_rename_volume(struct container *container, uint32_t volume, const char *name,
			    struct error *err);
/* The caller writes container_new_log() to each member before the metadata. */
int container_set_consistency(struct container *container, uint32_t volume, enum consistency consistency,
			      struct error *err);
/* The volumes' UUIDs change with the container's. */
int container_renew_uuid(struct container *container, const uint8_t random[32], struct error *err);
const struct volume *container_volume(const struct container *container, uint32_t index);

/* Whether the disk could take a slot of the volume, and where its data would start. */
bool container_spare_fits(const struct container *container, uint32_t volume, uint32_t slot, int disk,
			  uint64_t *data_offset);
/* The same, once its rebuild in another volume has ended. */
bool container_spare_will_fit(const struct container *container, uint32_t volume, uint32_t slot, int disk,
			      uint64_t *data_offset);
int container_begin_rebuild(struct container *container, uint32_t volume, uint32_t slot, int disk,
			    struct error *err);

/* Empties the slot of a volume that hides a rebuild, as the one that is unfinished. */
void container_name_unfinished(struct container *container, uint32_t volume, uint32_t slot);

/*
 * Puts a disk that has failed back into its slot, as in sync, and gives its row. Its own copy must have it in
 * sync in that slot of the same volume. In every other volume it stays out of sync.
 */
int container_revive_slot(struct container *container, uint32_t volume, uint32_t slot,
			  const struct container *own, struct error *err);

/*
 * What the metadata monitor records while writers wait. Each gives whether the metadata changed. From here to
 * container_encode() nothing allocates, and rows and indexes stay as they are.
 */
bool container_mark_dirty(struct container *container, uint32_t volume, bool is_dirty);
/* With RESYNC_DONE, the sync has ended. */
bool container_mark_resync(struct container *container, uint32_t volume, uint64_t offset);
/* With RESYNC_DONE, the slot is in sync. */
bool container_mark_rebuild(struct container *container, uint32_t volume, uint32_t slot, uint64_t offset);
/* In every volume. IMSM changes the identity of a failed disk, so that the disk no longer finds its row. */
bool container_mark_failed(struct container *container, int disk, bool is_absent);
/* False if the format cannot store them; the list replaces the disk's own. */
bool container_set_bad_blocks(struct container *container, int disk, const extent_list *blocks);

/* One write of a disk's metadata. Both figures are whole blocks, and the data is aligned for direct I/O. */
struct container_write {
	uint64_t offset_bytes;
	const uint8_t *data; /* the container's own memory, good until it is next changed or encoded */
	size_t length;
	bool then_flush; /* it must reach the medium before the next write does; set on the last */
};

#define CONTAINER_MOST_WRITES 24

/* Raises the generation: once after any changes, before they are encoded. */
void container_advance(struct container *container, int64_t now);
/*
 * The writes that bring one disk up to date, in order. Gives their number, which is 0 for a
 * failed disk and for an IMSM spare that has its metadata already.
 */
size_t container_encode(struct container *container, int disk,
			struct container_write writes[CONTAINER_MOST_WRITES]);
/* Tells that all those writes have succeeded. DDF's next dirty or clean mark then takes only a few sectors.
 */
void container_note_written(struct container *container, int disk);
/* What to zero, in sectors, so that no program finds the copy again. */
extent_list container_erase_extents(const struct container *copy);

/* The start of a new PPL or bitmap, to be written at a slot's data_offset + log.start. Whole 4 KiB blocks. */
struct container_log {
	uint8_t *data; /* aligned for direct I/O; NULL if the volume has no log */
	size_t length;
};

struct container_log container_new_log(const struct container *container, uint32_t volume);
void container_log_free(struct container_log *log);
/* Whether the first new_log().length bytes of a member's log are a PPL or bitmap of this volume. */
bool container_log_is_valid(const struct container *container, uint32_t volume, const uint8_t *data);
