/*
 * Where IMSM metadata lies on a disk. The last block is the migration record. The one before it, the anchor,
 * starts the metadata, and the rest of the metadata lies before the anchor.
 */
#include "format/imsm_codec.h"

#define END_BLOCKS 2

static uint64_t anchor_offset(uint64_t sectors, uint32_t block_bytes)
{
	return round_down(BYTES(sectors), block_bytes) - END_BLOCKS * (uint64_t)block_bytes;
}

static size_t bytes_before_anchor(size_t length, uint32_t block_bytes)
{
	return (size_t)round_up(length, block_bytes) - block_bytes;
}

/* Windows may flag no slot of a degraded map, and name only the one that failed. */
static void flag_failed_slot(const struct imsm *imsm, struct imsm_map *map)
{
	if (map->state != IMSM_MAP_DEGRADED || map->failed_slot >= map->members)
		return;
	for (uint32_t i = 0; i < map->members; i++)
		if (!imsm_slot_is_in_sync(imsm, map, i))
			return;
	map->slots[map->failed_slot].flags |= IMSM_SLOT_OUT_OF_SYNC;
}

static int find_own_row(const struct imsm *imsm, const char *serial)
{
	const struct strbuf identity = imsm_identity(serial);
	const struct imsm_disk *own =
		list_find(disk, &imsm->disks,
			  streq(disk->serial, identity.text) && !imsm_disk_has_failed(disk))
			?: list_find(disk, &imsm->disks, streq(disk->serial, identity.text));

	return own && identity.text[0] ? (int)(own - imsm->disks.items) : NO_DISK;
}

static enum super_verdict check_size(const struct container *copy, uint64_t metadata_start,
				     struct strbuf *why)
{
	list_each (volume, &imsm_of(copy)->volumes)
		if ((copy->own_disk == NO_DISK || imsm_volume_uses(volume, copy->own_disk)) &&
		    imsm_volume_end(volume) > metadata_start) {
			*why = strbuf("the volume '%s' needs %s of the disk, which has only %s",
				      printable(volume->name).text,
				      size_text(BYTES(imsm_volume_end(volume))).text,
				      size_text(BYTES(metadata_start)).text);
			return SUPER_TRUNCATED;
		}
	return SUPER_SOUND;
}

static void interpret(const struct container_site *site, const uint8_t *record, struct container *copy)
{
	struct imsm *imsm = copy->codec;
	struct imsm_disk *first = &imsm->disks.items[0];

	list_each (volume, &imsm->volumes)
		flag_failed_slot(imsm, imsm_is_migrating(volume, IMSM_MIGRATION_REBUILD) ? &volume->origin
											 : &volume->map);
	if (imsm->disks.count == 1 && imsm->volumes.count == 0 && (first->status & IMSM_DISK_SPARE))
		first->is_listed = false;
	copy->own_disk = find_own_row(imsm, site->serial);
	imsm->read_from_sectors = round_down(site->sectors, SECTORS(site->block_bytes));
	if (copy->own_disk != NO_DISK)
		imsm->disks.items[copy->own_disk].device_sectors = imsm->read_from_sectors;

	const struct imsm_volume *reshaping = imsm_reshaping_volume(imsm);

	for (uint32_t i = 0; reshaping && i < MIN(reshaping->map.members, IMSM_RECORD_SLOTS); i++)
		if (reshaping->map.slots[i].disk == copy->own_disk)
			imsm->has_record = imsm_record_parse(record, site->block_bytes, &imsm->record);
	if (!imsm->has_record)
		imsm->record = (struct imsm_record){ 0 };
	imsm_refresh(copy);
}

static enum super_verdict decode(const struct container_site *site, const struct container_reader *reader,
				 struct container *copy, struct strbuf *why)
{
	const uint32_t block_bytes = site->block_bytes;

	if ((block_bytes != 512 && block_bytes != 4096) || site->sectors < SECTORS(IMSM_BUFFER_BYTES) ||
	    site->sectors > SECTORS(UINT64_MAX))
		return SUPER_ABSENT;

	const uint64_t anchor = anchor_offset(site->sectors, block_bytes);
	AUTO_FREE uint8_t *end = xalloc_aligned(END_BLOCKS * (size_t)block_bytes);

	if (reader->read(reader->argument, anchor, end, END_BLOCKS * (size_t)block_bytes) < 0 ||
	    memcmp(end, IMSM_SIGNATURE, strlen(IMSM_SIGNATURE)) != 0)
		return SUPER_ABSENT;

	const uint32_t length = imsm_stated_length(end);

	if (length < IMSM_HEADER_BYTES || length > IMSM_MOST_BYTES) {
		*why = strbuf("the metadata's length, %" PRIu32 " bytes, is impossible", length);
		return SUPER_DAMAGED;
	}

	const size_t rest = bytes_before_anchor(length, block_bytes);
	AUTO_FREE uint8_t *block = xalloc_aligned(block_bytes + rest);
	const int r = rest ? reader->read(reader->argument, anchor - rest, block + block_bytes, rest) : 0;

	if (r < 0) {
		*why = strbuf("part of the metadata cannot be read: %s", errno_text(r));
		return SUPER_DAMAGED;
	}
	memcpy(block, end, block_bytes);
	copy->codec = imsm_new(block_bytes);
	if (!imsm_parse(block, copy->codec, why))
		return SUPER_DAMAGED;
	interpret(site, end + block_bytes, copy);
	return check_size(copy, SECTORS(anchor - rest), why);
}

static void init(struct container *container, const char *host UNUSED, int64_t now,
		 const uint8_t random[32] UNUSED)
{
	struct imsm *imsm = imsm_new(container->block_bytes);

	imsm->created = (uint64_t)now;
	container->codec = imsm;
	imsm_refresh_with_room(container);
}

static void advance(struct container *container, int64_t now UNUSED)
{
	struct imsm *imsm = container->codec;

	container->generation = ++imsm->generation;
}

/* One write holds it all. Most blocks then lie within one physical sector, and cannot tear. */
static size_t encode(struct container *container, int disk,
		     struct container_write writes[CONTAINER_MOST_WRITES])
{
	struct imsm *imsm = container->codec;
	const struct imsm_disk *row = &imsm->disks.items[disk];
	const uint32_t block_bytes = imsm->block_bytes;

	if (!row->is_listed && !row->is_new)
		return 0;
	if (!imsm->buffer)
		imsm_refresh_with_room(container);

	uint8_t *anchor = imsm->buffer, *rest = imsm->buffer + block_bytes;
	const size_t length =
		row->is_listed ? imsm_serialize(imsm, anchor) : imsm_serialize_spare(imsm, row, anchor);
	const size_t rest_bytes = bytes_before_anchor(length, block_bytes);
	/* A new disk's last block may hold anything, such as another format's anchor. */
	const bool clears_record = row->is_new && !(row->is_listed && imsm_reshaping_volume(imsm));
	uint8_t first[4 * KIB];

	if (!anchor || row->device_sectors < SECTORS(IMSM_BUFFER_BYTES))
		return 0;
	memset(anchor + length, 0, block_bytes + rest_bytes - length);
	memcpy(first, anchor, block_bytes);
	memmove(imsm->buffer, rest, rest_bytes);
	memcpy(imsm->buffer + rest_bytes, first, block_bytes);
	memset(imsm->buffer + rest_bytes + block_bytes, 0, block_bytes);
	writes[0] = (struct container_write){
		.offset_bytes = anchor_offset(row->device_sectors, block_bytes) - rest_bytes,
		.data = imsm->buffer,
		.length = rest_bytes + (size_t)block_bytes * (clears_record ? END_BLOCKS : 1),
		.then_flush = true,
	};
	return 1;
}

static extent_list erase_extents(const struct container *copy)
{
	const struct imsm *imsm = imsm_of(copy);
	const uint64_t length = bytes_before_anchor(imsm->length, imsm->block_bytes) +
				END_BLOCKS * (uint64_t)imsm->block_bytes;
	extent_list extents = { 0 };

	if (imsm->read_from_sectors)
		*list_add(&extents) =
			(struct extent){ imsm->read_from_sectors - SECTORS(length), SECTORS(length) };
	return extents;
}

const struct container_codec imsm_codec = {
	.decode = decode,
	.same = imsm_same,
	.merge = imsm_merge,
	.copy = imsm_copy,
	.free = imsm_free,
	.init = init,
	.add_disk = imsm_add_disk,
	.remove_disk = imsm_remove_disk,
	.add_volume = imsm_add_volume,
	.delete_volume = imsm_delete_volume,
	.rename_volume = imsm_rename_volume,
	.set_consistency = imsm_set_consistency,
	.renew_uuid = imsm_renew_uuid,
	.spare_fits = imsm_spare_fits,
	.begin_rebuild = imsm_begin_rebuild,
	.revive_slot = imsm_revive_slot,
	.mark_dirty = imsm_mark_dirty,
	.mark_resync = imsm_mark_resync,
	.mark_rebuild = imsm_mark_rebuild,
	.mark_failed = imsm_mark_failed,
	.set_bad_blocks = imsm_set_bad_blocks,
	.advance = advance,
	.encode = encode,
	.erase_extents = erase_extents,
};
