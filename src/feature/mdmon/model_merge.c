/* Which copies tell the state of a container that runs. */
#include "mdmon/model.h"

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

		if (row == NO_DISK && !disk->copy && disk->identity[0])
			row = container_find_disk(merged, disk->identity);
		if (row != NO_DISK && !is_taken(disks, disk_count, row))
			disk->row = row;
	}
	return 0;
}
