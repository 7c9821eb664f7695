/* --examine of IMSM metadata, in mdadm's words. */
#include "mdadm/report.h"

#include "base/units.h"
#include "format/imsm.h"
#include "mdadm/words.h"

#include <stdio.h>

#define WIDTH 15
#define RECORD_WIDTH 27

#define word_at(words, index)                                                                                \
	((index) < ARRAY_SIZE(words) ? (words)[index] : strbuf("<unknown:%" PRIu32 ">", (index)).text)

static void print_disk(const struct imsm *imsm, int row, bool is_numbered, uint64_t reserved)
{
	const struct imsm_disk *disk = &imsm->disks.items[row];
	const uint64_t usable = disk->sectors - MIN(reserved, disk->sectors);

	putchar('\n');
	print_field(WIDTH, is_numbered ? strbuf("Disk%02d Serial", row).text : "Disk Serial", "%s",
		    printable(disk->serial).text);
	printf("%*s :%s%s%s%s\n", WIDTH, "State", disk->status & IMSM_DISK_SPARE ? " spare" : "",
	       disk->status & IMSM_DISK_CONFIGURED ? " active" : "",
	       imsm_disk_has_failed(disk) ? " failed" : "",
	       disk->status & IMSM_DISK_JOURNAL ? " journal" : "");
	print_field(WIDTH, "Id", "%08" PRIx32, disk->scsi_id);
	print_field(WIDTH, "Usable Size", "%" PRIu64 "%s", usable, size_in_brackets(BYTES(usable)).text);
}

static uint32_t level_of(const struct imsm_map *map)
{
	return map->level == 1 && map->members > 2 ? 10 : map->level;
}

static struct strbuf slots_text(const struct imsm_map *map)
{
	char marks[IMSM_MOST_DISKS + 1] = "";

	for (uint32_t slot = 0; slot < map->members; slot++)
		marks[slot] = map->slots[slot].flags & IMSM_SLOT_OUT_OF_SYNC ? '_' : 'U';
	return strbuf("[%s]", marks);
}

static struct strbuf level_text(const struct imsm_map *map)
{
	return strbuf("%" PRIu32, level_of(map));
}

static struct strbuf members_text(const struct imsm_map *map)
{
	return strbuf("%" PRIu32, map->members);
}

static struct strbuf chunk_text(const struct imsm_map *map)
{
	return strbuf("%" PRIu64 " KiB", map->strip_sectors / 2);
}

static struct strbuf state_text(const struct imsm_map *map)
{
	static const char *const states[] = { "normal", "uninitialized", "degraded", "failed" };

	return strbuf("%s", word_at(states, map->state));
}

static void print_maps(const char *label, const struct imsm_volume *volume,
		       struct strbuf (*text)(const struct imsm_map *))
{
	print_field(WIDTH, label, "%s%s%s", text(&volume->map).text, volume->is_migrating ? " <-- " : "",
		    volume->is_migrating ? text(&volume->origin).text : "");
}

static int slot_of(const struct imsm_map *map, int disk)
{
	for (uint32_t slot = 0; slot < map->members; slot++)
		if (map->slots[slot].disk == disk)
			return (int)slot;
	return NO_SLOT;
}

static void print_migration(const struct imsm *imsm, const struct imsm_volume *volume, int own_slot)
{
	static const char *const migrations[] = { "initialize",        "rebuild",      "check",
						  "general migration", "state change", "repair" };
	const bool repairs =
		imsm_is_migrating(volume, IMSM_MIGRATION_CHECK) && volume->status & IMSM_VOLUME_REPAIRS;

	print_field(WIDTH, "Migrate State", "%s",
		    !volume->is_migrating ? "idle"
		    : repairs             ? "repair"
					  : word_at(migrations, volume->migration));
	print_maps("Map State", volume, state_text);
	if (!volume->is_migrating)
		return;
	/* Only the first two members know a reshape's unit. */
	print_field(WIDTH, "Checkpoint", "%" PRIu64 " (%s)", volume->checkpoint,
		    volume->migration == IMSM_MIGRATION_RESHAPE && own_slot != 0 && own_slot != 1
			    ? "N/A"
			    : strbuf("%" PRIu64, imsm_checkpoint_unit(imsm, volume)).text);
}

static void print_volume(const struct container *container, const struct volume *view)
{
	static const char *const policies[] = { "off",
						"PPL distributed",
						"PPL journaling drive",
						"Multiple distributed PPLs",
						"Multiple PPLs on journaling drive",
						"off",
						"Write-intent bitmap" };
	const struct imsm *imsm = imsm_of(container);
	const struct imsm_volume *volume = &imsm->volumes.items[view->index];
	const struct imsm_map *map = &volume->map;
	const int slot = slot_of(map, container->own_disk);
	const uint64_t scale = SECTORS(imsm->block_bytes);

	printf("\n[%s]:\n", printable(volume->name).text);
	print_field(WIDTH, "Subarray", "%" PRIu32, view->index);
	print_field(WIDTH, "UUID", "%s", uuid_text(&view->uuid).text);
	print_maps("RAID Level", volume, level_text);
	print_maps("Members", volume, members_text);
	print_maps("Slots", volume, slots_text);
	print_field(WIDTH, "Failed disk", "%s",
		    map->failed_slot == IMSM_NO_SLOT ? "none" : strbuf("%" PRIu32, map->failed_slot).text);
	print_field(WIDTH, "This Slot", "%s%s", slot == NO_SLOT ? "?" : strbuf("%d", slot).text,
		    slot != NO_SLOT && (volume->is_migrating && (uint32_t)slot < volume->origin.members
						? &volume->origin
						: map)
						       ->slots[slot]
						       .flags &
					       IMSM_SLOT_OUT_OF_SYNC
			    ? " (out-of-sync)"
			    : "");
	print_field(WIDTH, "Sector Size", "%" PRIu32, imsm->block_bytes);
	print_field(WIDTH, "Array Size", "%" PRIu64 "%s", volume->sectors / scale,
		    size_in_brackets(BYTES(volume->sectors)).text);
	print_field(WIDTH, "Per Dev Size", "%" PRIu64 "%s", map->member_sectors / scale,
		    size_in_brackets(BYTES(map->member_sectors)).text);
	print_field(WIDTH, "Sector Offset", "%" PRIu64, map->start / scale);
	print_field(WIDTH, "Num Stripes", "%" PRIu64, map->stripes);
	print_maps("Chunk Size", volume, chunk_text);
	print_field(WIDTH, "Reserved", "0");
	print_migration(imsm, volume, slot);
	print_field(WIDTH, "Dirty State", "%s", volume->dirty & 1 ? "dirty" : "clean");
	print_field(WIDTH, "RWH Policy", "%s", word_at(policies, volume->policy));
	print_field(WIDTH, "Volume ID", "%" PRIu32, volume->id);
}

static void print_record(const struct container *container)
{
	const struct imsm *imsm = imsm_of(container);
	const struct imsm_record *record = &imsm->record;

	if (!list_any(volume, &container->volumes, volume->reshaping))
		return;
	printf("\nMigration Record Information:");
	if (!imsm->has_record) {
		printf(" Empty\n%30sExamine one of first two disks in array\n", "");
		return;
	}
	putchar('\n');
	print_field(RECORD_WIDTH, "Status", "%s", record->is_in_copy_area ? "Contains Data" : "Normal");
	print_field(RECORD_WIDTH, "Current Unit", "%" PRIu64, record->unit);
	print_field(RECORD_WIDTH, "Family", "%" PRIu32, record->family);
	print_field(RECORD_WIDTH, "Ascending", "%" PRIu32, record->is_ascending);
	print_field(RECORD_WIDTH, "Blocks Per Unit", "%" PRIu64, record->unit_sectors);
	print_field(RECORD_WIDTH, "Dest. Depth Per Unit", "%" PRIu64, record->unit_depth);
	print_field(RECORD_WIDTH, "Checkpoint Area pba", "%" PRIu64, record->copy_area);
	print_field(RECORD_WIDTH, "First member lba", "%" PRIu64, record->unit_offset);
	print_field(RECORD_WIDTH, "Total Number of Units", "%" PRIu64, record->units);
	print_field(RECORD_WIDTH, "Size of volume", "%" PRIu64, record->final_sectors);
}

static void print_header(const struct container *container)
{
	const struct imsm *imsm = imsm_of(container);

	print_field(WIDTH, "Magic", "%.*s", (int)strlen(IMSM_SIGNATURE) - 1, IMSM_SIGNATURE);
	print_field(WIDTH, "Version", "%s", printable(imsm->version).text);
	print_field(WIDTH, "Orig Family", "%08" PRIx32, imsm->original_family);
	print_field(WIDTH, "Family", "%08" PRIx32, imsm->family);
	print_field(WIDTH, "Generation", "%08" PRIx32, imsm->generation);
	print_field(WIDTH, "Creation Time", "%s",
		    imsm->created ? ctime_text((int64_t)imsm->created).text : "Unknown");
	print_field(WIDTH, "Attributes", "%08" PRIx32 " (%ssupported)", imsm->attributes,
		    imsm->attributes & ~IMSM_ATTRIBUTES_KNOWN ? "not " : "");
	print_field(WIDTH, "UUID", "%s", uuid_text(&container->uuid).text);
	print_field(WIDTH, "Checksum", "%08" PRIx32 " correct", imsm->checksum);
	print_field(WIDTH, "MPB Sectors", "%" PRIu64, divide_up(imsm->length, imsm->block_bytes));
	print_field(WIDTH, "Disks", "%zu",
		    list_sum(size_t, disk, &imsm->disks, disk->is_listed) ?: imsm->disks.count);
	print_field(WIDTH, "RAID Devices", "%zu", imsm->volumes.count);
}

void print_imsm(const struct container *container)
{
	const struct imsm *imsm = imsm_of(container);
	const int own = container->own_disk;
	const bool is_member = own != NO_DISK && container->disks.items[own].state == CONTAINER_DISK_ACTIVE;
	const uint64_t reserved = IMSM_METADATA_SECTORS + (is_member ? IMSM_GAP_SECTORS : 0);

	print_header(container);
	if (own != NO_DISK)
		print_disk(imsm, own, true, reserved);
	if (imsm->bad_run_count) {
		puts("\nBad Block Management Log:");
		print_field(WIDTH, "Log Size", "%" PRIu32,
			    IMSM_BAD_LOG_HEADER_BYTES + IMSM_BAD_RUN_BYTES * imsm->bad_run_count);
		print_field(WIDTH, "Signature", "abadb10c");
		print_field(WIDTH, "Entry Count", "%" PRIu32, imsm->bad_run_count);
	}
	list_each (volume, &container->volumes)
		print_volume(container, volume);
	for (int row = 0; (size_t)row < imsm->disks.count; row++) {
		const bool is_spare = container->disks.items[row].state == CONTAINER_DISK_SPARE;

		if (row != own || is_spare)
			print_disk(imsm, row, !is_spare, reserved);
	}
	print_record(container);
}
