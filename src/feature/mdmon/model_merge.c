/* Which copies tell the state of a container that runs. */
#include "mdmon/model.h"

#include "format/imsm.h"
#include "model/container_set.h"

struct running {
	const struct seen_volume *const *volumes;
	size_t count;
};

static bool is_working(const struct seen_member *member, const char *name)
{
	return streq(member->name, name) && !member->is_faulty && member->slot != NO_SLOT;
}

static bool is_in_sync(struct running running, const char *name)
{
	for (size_t i = 0; i < running.count; i++)
		if (list_any(member, &running.volumes[i]->members,
			     is_working(member, name) && member->is_in_sync))
			return true;
	return false;
}

static bool is_listed(const struct container *merged, const struct container *copy)
{
	if (container_is_loose_spare(copy))
		return copy->format == merged->format && copy->block_bytes == merged->block_bytes;
	if (!container_same(copy, merged) || copy->own_disk == NO_DISK)
		return false;

	const int row = container_find_disk(merged, copy->disks.items[copy->own_disk].identity);

	return row != NO_DISK && merged->disks.items[row].state != CONTAINER_DISK_FAILED;
}

static int merge_chosen(struct disk_copy *disks, const bool *is_chosen, size_t count,
			struct container *merged, struct error *err)
{
	AUTO_FREE const struct container **copies = xalloc(count, sizeof(struct container *));
	AUTO_FREE int *rows = xalloc(count, sizeof(*rows));
	size_t used = 0;

	for (size_t i = 0; i < count; i++)
		if (is_chosen[i])
			copies[used++] = disks[i].copy;
	container_free(merged);
	TRY(container_merge(copies, used, merged, rows, err));
	used = 0;
	for (size_t i = 0; i < count; i++)
		disks[i].row = is_chosen[i] ? rows[used++] : NO_DISK;
	return 0;
}

static bool is_taken(const struct disk_copy *disks, size_t count, int row)
{
	for (size_t i = 0; i < count; i++)
		if (disks[i].row == row)
			return true;
	return false;
}

/* Whoever gave the kernel a member took its slot from the metadata. */
static int row_by_slot(const struct container *merged, struct running running, const char *name)
{
	for (size_t i = 0; i < running.count; i++) {
		const struct seen_volume *seen = running.volumes[i];
		const struct volume *volume = container_volume(merged, seen->index);
		const struct seen_member *found = list_find(
			member, &seen->members, is_working(member, name) && !member->is_replacement);

		if (volume && found && (size_t)found->slot < volume->slots.count &&
		    volume->slots.items[found->slot].state != SLOT_FAILED)
			return volume->slots.items[found->slot].disk;
	}
	return NO_DISK;
}

/* An IMSM spare is written first, and so may be alone in knowing of its rebuild. It holds no data yet. */
static bool was_being_taken_in(const struct container *merged, const struct container *copy)
{
	if (!copy || copy->format != CONTAINER_IMSM || !container_same(copy, merged) ||
	    copy->own_disk == NO_DISK)
		return false;
	return copy->generation >= merged->generation &&
	       !list_any(volume, &copy->volumes,
			 list_any(slot, &volume->slots,
				  slot->disk == copy->own_disk &&
					  (slot->state != SLOT_REBUILDING || slot->recovery_offset)));
}

/* IMSM appends the row of a new serial number, and draws nothing at random. */
static int add_as_spare(struct container *merged, const struct disk_copy *disk)
{
	if (container_find_disk(merged, imsm_identity(disk->site.serial).text) != NO_DISK)
		return NO_DISK;

	const int row = container_add_disk(merged, &disk->site, (uint8_t[32]){ 0 }, IGNORED);

	return row < 0 ? NO_DISK : row;
}

int merge_running(struct disk_copy *disks, size_t disk_count, const struct seen_volume *const *volumes,
		  size_t volume_count, struct container *merged, struct error *err)
{
	const struct running running = { volumes, volume_count };
	AUTO_FREE bool *is_chosen = xalloc(disk_count, sizeof(*is_chosen));
	bool has_more = false;

	*merged = (struct container){ 0 };
	for (size_t i = 0; i < disk_count; i++)
		is_chosen[i] = disks[i].copy && is_in_sync(running, disks[i].name);
	TRY(merge_chosen(disks, is_chosen, disk_count, merged, err));
	for (size_t i = 0; i < disk_count; i++)
		if (!is_chosen[i] && disks[i].copy && is_listed(merged, disks[i].copy))
			is_chosen[i] = has_more = true;
	if (has_more)
		TRY(merge_chosen(disks, is_chosen, disk_count, merged, err));
	/* The rest have a copy that is torn, unreadable, or not yet written. */
	for (struct disk_copy *disk = disks; disk < disks + disk_count; disk++) {
		int row = disk->row == NO_DISK ? row_by_slot(merged, running, disk->name) : NO_DISK;

		if (row == NO_DISK && disk->is_torn && merged->format == CONTAINER_IMSM)
			row = container_find_disk(merged, imsm_identity(disk->site.serial).text);
		if (row == NO_DISK && disk->row == NO_DISK && was_being_taken_in(merged, disk->copy))
			row = add_as_spare(merged, disk);
		if (row != NO_DISK && !is_taken(disks, disk_count, row))
			disk->row = row;
	}
	return 0;
}
