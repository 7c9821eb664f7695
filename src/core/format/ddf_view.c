/* What DDF's tables and records mean, as the lists of a struct container. */
#include "format/ddf_codec.h"
#include "format/sha1.h"
#include "format/super_codec.h"

#define LSI_VENDOR "LSI     "

/* The sectors that a slot takes. */
struct claim {
	int disk;
	uint64_t start;
	struct volume *volume;
};

static void describe_disk(const struct ddf *ddf, int index, struct container_disk *disk)
{
	const struct ddf_disk *known = ddf_known_disk(ddf, ddf_reference(ddf, index));
	const uint64_t usable = MIN(ddf_get(ddf_disk_row(ddf, index), DISK_ROW_SECTORS), LARGEST_SECTORS);
	uint64_t start = known ? ddf_metadata_start(known) : usable;

	if (known && ddf_get(known->header, HEADER_WORKSPACE) >= usable)
		start = MIN(start, ddf_get(known->header, HEADER_WORKSPACE));
	STRING_SET(disk->identity, strbuf("%08" PRIx32, ddf_reference(ddf, index)).text);
	disk->sectors = known ? known->sectors : usable + DDF_RESERVED_SECTORS;
	disk->metadata = (struct extent){ start, disk->sectors - start };
}

/* LSI's firmware gives volumes new GUIDs at each boot. */
static struct uuid volume_uuid(const struct ddf *ddf, uint32_t index)
{
	const uint8_t *row = ddf_row(ddf, DDF_VOLUMES, index);
	uint8_t bytes[DDF_GUID_BYTES + VOLUME_NAME_BYTES + 2];

	if (memcmp(ddf->shared[DDF_CONTROLLER] + DDF_GUID_AT, LSI_VENDOR, strlen(LSI_VENDOR)) != 0)
		return sha1_uuid(row, DDF_GUID_BYTES);
	memcpy(bytes, ddf->header + DDF_GUID_AT, DDF_GUID_BYTES);
	memcpy(bytes + DDF_GUID_BYTES, row + VOLUME_ROW_NAME_AT, VOLUME_NAME_BYTES);
	bytes[sizeof(bytes) - 2] = (uint8_t)index;
	bytes[sizeof(bytes) - 1] = (uint8_t)(index >> 8);
	return sha1_uuid(bytes, sizeof(bytes));
}

static bool groups_agree(const uint8_t *a, const uint8_t *b)
{
	static const enum ddf_field alike[] = {
		RECORD_MEMBERS, RECORD_STRIP,        RECORD_LEVEL,        RECORD_QUALIFIER,
		RECORD_GROUPS,  RECORD_SECOND_LEVEL, RECORD_USED_SECTORS,
	};

	array_each (field, alike)
		if (ddf_get(a, *field) != ddf_get(b, *field))
			return false;
	return true;
}

/* Leaves a volume whose layout is not understood with no slots. */
static void describe_layout(const struct ddf *ddf, struct volume *volume)
{
	const uint8_t *first = ddf_find_record(ddf, volume->index, DDF_NONE);
	struct shape shape;

	volume->shape.level = volume->new_shape.level = LEVEL_UNKNOWN;
	if (!first) {
		volume->unknown = strbuf("none of its disks is here");
		return;
	}
	volume->used_sectors = MIN(ddf_get(first, RECORD_USED_SECTORS), LARGEST_SECTORS);
	volume->sectors = MIN(ddf_get(first, RECORD_SECTORS), LARGEST_SECTORS);
	if (!ddf_decode_shape(ddf, first, &shape, &volume->unknown))
		return;
	if (list_any(record, &ddf->records,
		     ddf_record_is_of(record->bytes, first + DDF_GUID_AT) &&
			     !groups_agree(record->bytes, first))) {
		volume->unknown = strbuf("its groups are not alike");
		return;
	}
	volume->shape = volume->new_shape = shape;
	for (uint32_t slot = 0; slot < shape.disks; slot++)
		list_add(&volume->slots)->disk = NO_DISK;
	/* mdadm records no size for a linear volume. */
	if (!volume->sectors && shape.level == LEVEL_LINEAR)
		volume->sectors = MIN(shape_array_sectors(&shape, volume->used_sectors), LARGEST_SECTORS);
	if (!volume->sectors || volume->sectors > shape_array_sectors(&shape, volume->used_sectors))
		volume->unknown = strbuf("its size does not follow from its members' size");
}

static void describe_volume(const struct ddf *ddf, uint32_t index, struct volume *volume)
{
	const uint8_t *row = ddf_row(ddf, DDF_VOLUMES, index);
	const uint8_t *name = row + VOLUME_ROW_NAME_AT;

	volume->index = index;
	for (size_t i = 0; i < VOLUME_NAME_BYTES && name[i] && name[i] != ' ' && name[i] != 0xff; i++)
		volume->name[i] = (char)name[i];
	volume->uuid = volume_uuid(ddf, index);
	volume->created = (int64_t)ddf_get(row, VOLUME_ROW_CREATED) + DDF_EPOCH;
	describe_layout(ddf, volume);
}

uint8_t *ddf_record_of_slot(const struct ddf *ddf, uint32_t volume, uint32_t slot, uint32_t *member)
{
	const uint32_t members = ddf_record_members(ddf_find_record(ddf, volume, DDF_NONE));

	*member = slot % members;
	return ddf_find_record(ddf, volume, slot / members);
}

/* A record may be newer than the table of disks, which then still calls the new member a spare. */
static enum slot_state state_in_slot(const uint8_t *row, struct ddf_slot slot)
{
	if (ddf_row_has_failed(row) || !ddf_has(row, DISK_ROW_STATE, DDF_ONLINE | DDF_REBUILDING))
		return SLOT_FAILED;
	if (slot.is_pending || ddf_has(row, DISK_ROW_STATE, DDF_REBUILDING) ||
	    (!ddf_has(row, DISK_ROW_TYPE, DDF_IN_VOLUME) &&
	     ddf_has(row, DISK_ROW_TYPE, DDF_GLOBAL_SPARE | DDF_ASSIGNED_SPARE)))
		return SLOT_REBUILDING;
	return SLOT_IN_SYNC;
}

static void refresh_volume(const struct ddf *ddf, struct volume *volume)
{
	const uint8_t *row = ddf_row(ddf, DDF_VOLUMES, volume->index);
	const bool is_synced = level_is_redundant(volume->shape.level);

	volume->is_dirty = is_synced && ddf_has(row, VOLUME_ROW_STATE, DDF_DIRTY);
	volume->is_first_sync = is_synced && (ddf_get(row, VOLUME_ROW_INIT) & DDF_INIT_MASK) != DDF_INIT_DONE;
	volume->resync_offset = volume->is_dirty || volume->is_first_sync ? 0 : RESYNC_DONE;
	volume->read_only = ddf_has(row, VOLUME_ROW_INIT, DDF_READ_ONLY);
	for (uint32_t index = 0; index < volume->slots.count; index++) {
		uint32_t member;
		const uint8_t *record = ddf_record_of_slot(ddf, volume->index, index, &member);
		const struct ddf_slot slot = record ? ddf_slot(ddf, record, member) : (struct ddf_slot){ 0 };
		const int disk = ddf_find_reference(ddf, slot.reference);

		volume->slots.items[index] = (struct volume_slot){
			.disk = disk,
			.state = disk == NO_DISK ? SLOT_FAILED : state_in_slot(ddf_disk_row(ddf, disk), slot),
			.data_offset = disk == NO_DISK ? 0 : MIN(slot.start, LARGEST_SECTORS),
		};
	}
}

void ddf_refresh_view(struct container *container)
{
	const struct ddf *ddf = container->codec;
	const bool is_all_known = ddf_has_all_records(ddf);

	container->generation = ddf_get(ddf->header, HEADER_SEQUENCE);
	for (int disk = 0; (size_t)disk < container->disks.count; disk++) {
		const uint8_t *row = ddf_disk_row(ddf, disk);
		const bool is_used = ddf_count_uses(ddf, ddf_reference(ddf, disk)) ||
				     (!is_all_known && ddf_has(row, DISK_ROW_TYPE, DDF_IN_VOLUME));

		container->disks.items[disk].state = ddf_row_has_failed(row) ? CONTAINER_DISK_FAILED
						     : is_used               ? CONTAINER_DISK_ACTIVE
									     : CONTAINER_DISK_SPARE;
	}
	list_each (volume, &container->volumes)
		refresh_volume(ddf, volume);
}

enum ddf_volume_state ddf_health(const struct volume *volume)
{
	bool in_sync[MAX_MEMBERS];

	if (!list_any(slot, &volume->slots, slot->state != SLOT_IN_SYNC))
		return DDF_OPTIMAL;
	for (size_t i = 0; i < volume->slots.count; i++)
		in_sync[i] = volume->slots.items[i].state == SLOT_IN_SYNC;

	const int redundancy = shape_redundancy(&volume->shape, in_sync);

	return redundancy < 0 ? DDF_VOLUME_FAILED : redundancy ? DDF_STILL_REDUNDANT : DDF_DEGRADED;
}

static uint64_t stored_health(const struct ddf *ddf, const struct volume *volume)
{
	return ddf_get(ddf_row(ddf, DDF_VOLUMES, volume->index), VOLUME_ROW_STATE) & DDF_HEALTH_MASK;
}

/* Its row says that it is degraded, though all its slots look in sync. */
static bool hides_rebuild(const struct ddf *ddf, const struct volume *volume)
{
	const uint64_t stored = stored_health(ddf, volume);

	return level_is_redundant(volume->shape.level) && ddf_health(volume) == DDF_OPTIMAL &&
	       (stored == DDF_DEGRADED || stored == DDF_STILL_REDUNDANT);
}

static const char *objection_to_state(const struct ddf *ddf, const struct volume *volume)
{
	const uint8_t *row = ddf_row(ddf, DDF_VOLUMES, volume->index);
	const uint64_t stored = stored_health(ddf, volume);

	if (ddf_has(row, VOLUME_ROW_STATE, DDF_RESHAPING))
		return "its controller was reshaping it";
	if (stored > DDF_STILL_REDUNDANT ||
	    ddf_has(row, VOLUME_ROW_STATE, ~(uint64_t)(DDF_HEALTH_MASK | DDF_DIRTY)))
		return "its state has flags that DDF 1.2 does not define";
	if (stored == DDF_DELETED)
		return "it is marked as deleted";
	if ((ddf_get(row, VOLUME_ROW_INIT) & DDF_ACCESS_MASK) == DDF_ACCESS_MASK)
		return "its controller has blocked access to it";
	if (volume->hides_rebuild)
		return "a rebuild was interrupted, and the metadata does not say which disk is unfinished";
	if ((stored == DDF_VOLUME_FAILED || stored == DDF_VOLUME_MISSING) &&
	    level_is_redundant(volume->shape.level) && ddf_health(volume) != DDF_VOLUME_FAILED)
		return "it is marked as failed, though enough of its disks look sound";
	return NULL;
}

static void object(struct volume *volume, const char *why)
{
	if (why && !volume->unknown.text[0])
		volume->unknown = strbuf("%s", why);
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	return COMPARE(a->disk, b->disk) ?: COMPARE(a->start, b->start);
}

static uint64_t end_of(const struct claim *claim)
{
	return claim->start + claim->volume->used_sectors;
}

static void check_room(struct container *container)
{
	LIST(struct claim) claims = { 0 };
	const struct claim *longest = NULL;

	list_each (volume, &container->volumes)
		list_each (slot, &volume->slots) {
			if (slot->state == SLOT_FAILED)
				continue;
			*list_add(&claims) = (struct claim){ slot->disk, slot->data_offset, volume };
			if (list_any(other, &volume->slots, other != slot && other->disk == slot->disk))
				object(volume, "one disk fills two of its slots");
		}
	list_sort(&claims, compare_claims);
	list_each (claim, &claims) {
		if (end_of(claim) > container->disks.items[claim->disk].metadata.start)
			object(claim->volume, "it reaches into the metadata, or past the end of a disk");
		if (longest && longest->disk == claim->disk && end_of(longest) > claim->start) {
			object(claim->volume, "it overlaps another volume");
			object(longest->volume, "it overlaps another volume");
		}
		if (!longest || longest->disk != claim->disk || end_of(claim) > end_of(longest))
			longest = claim;
	}
	list_clear(&claims);
}

static struct strbuf home_host(const struct ddf *ddf)
{
	const uint8_t *text = ddf->shared[DDF_CONTROLLER] + CONTROLLER_HOST_AT;
	struct strbuf host = { "" };

	if (ddf_is_of_md(ddf) && text[0] != 0xff)
		memcpy(host.text, text, sizeof(host.text) - 1);
	return host;
}

void ddf_build_view(struct container *container)
{
	struct ddf *ddf = container->codec;

	container_clear_lists(container);
	ddf_list_rows(ddf);
	container->uuid = sha1_uuid(ddf->header + DDF_GUID_AT, DDF_GUID_BYTES);
	container->created = (int64_t)ddf_get(ddf->header, HEADER_CREATED) + DDF_EPOCH;
	for (int disk = 0; (size_t)disk < ddf->rows.count; disk++)
		describe_disk(ddf, disk, list_add(&container->disks));
	for (uint32_t row = 0; row < ddf_table_rows(ddf, DDF_VOLUMES); row++)
		if (ddf_row_is_used(ddf, DDF_VOLUMES, row))
			describe_volume(ddf, row, list_add(&container->volumes));
	STRING_SET(container->host, home_host(ddf).text);
	ddf_refresh_view(container);
	list_each (volume, &container->volumes) {
		volume->hides_rebuild = hides_rebuild(ddf, volume);
		object(volume, objection_to_state(ddf, volume));
	}
	check_room(container);
}
