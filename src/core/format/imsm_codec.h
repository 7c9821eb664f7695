/* What the files of the IMSM codec need of each other. Nothing else includes this. */
#pragma once

#include "base/units.h"
#include "format/container_codec.h"
#include "format/imsm.h"

/* The block ends before the copy area starts. */
#define IMSM_MOST_BYTES (64 * KIB)
#define IMSM_BUFFER_BYTES (IMSM_MOST_BYTES + 4 * KIB)
/* Sums and small multiples of figures up to this fit in 64 bits as bytes. */
#define IMSM_LARGEST_FIGURE (UINT64_C(1) << 48)
#define IMSM_LONGEST_BAD_RUN 256
#define IMSM_NEW_RESERVE_SECTORS (IMSM_METADATA_SECTORS + IMSM_GAP_SECTORS)
/* New volumes are whole multiples of this on each member, and their maps claim one more. */
#define IMSM_SIZE_UNIT 2048
#define IMSM_RECORD_SLOTS 2

static inline struct imsm_volume *imsm_volume_at(const struct container *container, uint32_t volume)
{
	return &((struct imsm *)container->codec)->volumes.items[volume];
}

/* imsm_block.c: the stored bytes. */
uint32_t imsm_stated_length(const uint8_t *anchor);
/* Checks the checksum, and bounds every count, index and size. */
bool imsm_parse(const uint8_t *block, struct imsm *imsm, struct strbuf *why);
/* The length of the members' block if every volume migrated and the bad-block log were full. */
size_t imsm_longest_length(const struct imsm *imsm);
/* These give the block's length. */
size_t imsm_serialize(const struct imsm *imsm, uint8_t *block);
size_t imsm_serialize_spare(const struct imsm *imsm, const struct imsm_disk *disk, uint8_t *block);
bool imsm_record_parse(const uint8_t bytes[IMSM_RECORD_BYTES], uint32_t block_bytes,
		       struct imsm_record *record);
void imsm_record_serialize(const struct imsm_record *record, uint32_t block_bytes,
			   uint8_t bytes[IMSM_RECORD_BYTES]);
struct imsm *imsm_new(uint32_t block_bytes);
void *imsm_copy(const void *codec);
void imsm_free(void *codec);

/* imsm_view.c: what the fields mean. */
uint64_t imsm_used_sectors(const struct imsm_volume *volume);
/* The first sector of each member after the volume's data and log. */
uint64_t imsm_volume_end(const struct imsm_volume *volume);
uint64_t imsm_volumes_end(const struct imsm *imsm);
/* What the metadata and the migration record can come to take at the end of a disk. */
uint64_t imsm_most_sectors(const struct imsm *imsm);
bool imsm_volume_uses(const struct imsm_volume *volume, int disk);
bool imsm_is_used(const struct imsm *imsm, int disk);
bool imsm_slot_is_in_sync(const struct imsm *imsm, const struct imsm_map *map, uint32_t slot);
enum slot_state imsm_slot_state(const struct imsm *imsm, const struct imsm_volume *volume, uint32_t slot);
bool imsm_is_resyncing(const struct imsm_volume *volume);
const struct imsm_volume *imsm_reshaping_volume(const struct imsm *imsm);
/* Brings the container's lists up to date. After imsm_refresh_with_room(), it allocates nothing. */
void imsm_refresh(struct container *container);
void imsm_refresh_with_room(struct container *container);

/* imsm_state.c: failures, syncs and rebuilds. */
/* Sets a map's state and failed slot from its slots. */
void imsm_settle_map(const struct imsm *imsm, struct imsm_map *map);
void imsm_begin_migration(struct imsm_volume *volume, enum imsm_migration migration);
void imsm_end_migration(struct imsm_volume *volume);
void imsm_fail_disk(struct imsm *imsm, int disk, bool is_absent);
/* Makes a spare a member. */
void imsm_enlist(struct imsm *imsm, int disk);
void imsm_drop_bad_runs(struct imsm *imsm, int disk);
void imsm_drop_row(struct imsm *imsm, int disk);
/* Drops the rows of failed disks that no map uses. */
void imsm_drop_unused_failures(struct imsm *imsm);
/* Whether the disk has room for every volume. */
bool imsm_disk_has_room(const struct imsm *imsm, int disk);
bool imsm_spare_fits(const struct container *container, uint32_t volume, uint32_t slot, int disk,
		     uint64_t *data_offset);
int imsm_begin_rebuild(struct container *container, uint32_t volume, uint32_t slot, int disk,
		       uint64_t data_offset, struct error *err);
bool imsm_mark_dirty(struct container *container, uint32_t volume, bool is_dirty);
bool imsm_mark_resync(struct container *container, uint32_t volume, uint64_t offset);
bool imsm_mark_rebuild(struct container *container, uint32_t volume, uint32_t slot, uint64_t offset);
bool imsm_mark_failed(struct container *container, int disk, bool is_absent);
bool imsm_set_bad_blocks(struct container *container, int disk, const extent_list *blocks);

/* imsm_revive.c */
int imsm_revive_slot(struct container *container, uint32_t volume, uint32_t slot, const struct container *own,
		     struct error *err);

/* imsm_merge.c */
bool imsm_same(const struct container *a, const struct container *b);
int imsm_merge(const struct container *const *copies, size_t count, struct container *merged, int *rows,
	       struct error *err);

/* imsm_edit.c: disks and volumes. */
int imsm_check_shape(const struct shape *shape, struct error *err);
void imsm_shape_map(struct imsm_map *map, const struct shape *shape, uint64_t used_sectors);
/* Adds the row of a disk that is not there, for a slot with none. */
uint8_t imsm_add_missing_row(struct imsm *imsm);
/* Makes spares of the members that no map uses. */
void imsm_release_unused(struct imsm *imsm);
/* The most that each member could give a volume that starts there. self may be NULL. */
uint64_t imsm_room_at(const struct imsm *imsm, const struct imsm_map *map, const struct imsm_volume *self);
/* Ends a change of disks or volumes: checks the block's size, and refreshes the lists. */
int imsm_finish_change(struct container *container, struct error *err);
/* The same after a change of any volume's shape or size, on which the attributes depend. */
int imsm_finish_volume_change(struct container *container, struct error *err);
int imsm_add_disk(struct container *container, const struct container_site *site, const uint8_t random[32],
		  struct error *err);
int imsm_remove_disk(struct container *container, int disk, struct error *err);
int imsm_add_volume(struct container *container, const struct volume *request, const uint8_t random[32],
		    struct error *err);
int imsm_delete_volume(struct container *container, uint32_t volume, struct error *err);
int imsm_rename_volume(struct container *container, uint32_t volume, const char *name, struct error *err);
int imsm_set_consistency(struct container *container, uint32_t volume, enum consistency consistency,
			 struct error *err);
int imsm_renew_uuid(struct container *container, const uint8_t random[32], struct error *err);
