/* The text of --examine. The superblock may be a damaged one, so no figure in it is trusted. */
#include "mdadm/report.h"

#include "base/units.h"
#include "compat/op.h"
#include "format/super090_table.h"
#include "mdadm/words.h"

#include <stdio.h>
#include <sys/sysmacros.h>

#define WIDTH 15
/* mdadm counts this much past a 1.1 or 1.2 superblock as taken: itself, and 32 KiB for a bitmap. */
#define RESERVED_PAST_SUPER 72
#define BAD_LOG_ENTRY_BYTES 8

uint64_t super_array_bytes(const struct super *super)
{
	const struct shape *shape = &super->new_shape;
	const uint64_t bytes = BYTES(super->used_sectors);

	if (!level_is_redundant(super->shape.level) || shape_check(shape, IGNORED) < 0)
		return 0;
	if (shape->level == LEVEL_RAID10)
		return bytes * shape->disks / shape_copies(shape);
	return bytes * shape_data_disks(shape);
}

static void print_sectors(const char *label, uint64_t sectors)
{
	print_field(WIDTH, label, "%" PRIu64 " sectors%s", sectors, size_in_brackets(BYTES(sectors)).text);
}

static void print_kib(const char *label, uint64_t bytes, const char *unit)
{
	print_field(WIDTH, label, "%" PRIu64 "%s%s", bytes / KIB, unit, size_in_brackets(bytes).text);
}

static uint64_t gap(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

static void print_unused_space(const struct disk *disk, const struct super *super)
{
	const bool uses_all = !level_is_redundant(super->shape.level) || super_role(super) == ROLE_JOURNAL;
	const uint64_t data_end = super->data_offset + (uses_all ? super->data_sectors : super->used_sectors);
	const int64_t lowest =
		MIN(MIN(super->bitmap_offset, super->ppl_offset), MIN(super->bad_log_offset, 0));
	const int64_t highest = MAX(MAX((int64_t)super->bad_log_offset + super->bad_log_sectors,
					(int64_t)super->ppl_offset + super->ppl_sectors),
				    RESERVED_PAST_SUPER);
	const bool is_at_end = super->version == SUPER_1_0;
	const uint64_t before =
		gap(is_at_end ? 0 : super->super_offset + (uint64_t)highest, super->data_offset);
	const uint64_t after =
		gap(data_end, is_at_end ? super->super_offset + (uint64_t)lowest : disk->sectors);

	if (before != 0 || after != 0)
		print_field(WIDTH, "Unused Space", "before=%" PRIu64 " sectors, after=%" PRIu64 " sectors",
			    before, after);
}

static void print_places(const struct disk *disk, const struct super *super)
{
	print_sectors("Avail Dev Size", super->data_sectors);
	if (super_array_bytes(super) != 0)
		print_kib("Array Size", super_array_bytes(super), " KiB");
	if (super->shape.level != LEVEL_RAID0 && super->used_sectors != super->data_sectors)
		print_sectors("Used Dev Size", super->used_sectors);
	if (super->data_offset != 0)
		print_field(WIDTH, "Data Offset", "%" PRIu64 " sectors", super->data_offset);
	if (super->new_data_offset != super->data_offset)
		print_field(WIDTH, "New Offset", "%" PRIu64 " sectors", super->new_data_offset);
	print_field(WIDTH, "Super Offset", "%" PRIu64 " sectors", super->super_offset);
	if (super->features & FEATURE_RECOVERY)
		print_field(WIDTH, "Recovery Offset", "%" PRIu64 " sectors", super->recovery_offset);
	if (!(super->features & FEATURE_NEW_OFFSET))
		print_unused_space(disk, super);
}

static void print_reshape(const struct super *super)
{
	const struct shape *old = &super->shape, *new = &super->new_shape;

	if (!(super->features & FEATURE_RESHAPE))
		return;
	print_kib("Reshape pos'n", BYTES(super->reshape_position), "");
	if (new->disks != old->disks)
		print_field(WIDTH, "Delta Devices", "%" PRId32 " (%" PRIu32 "->%" PRIu32 ")",
			    (int32_t)(new->disks - old->disks), old->disks, new->disks);
	print_new_shape(WIDTH, old, new);
	putchar('\n');
}

static void print_checksum_and_shape(const struct super *super)
{
	const enum level level = super->shape.level;

	if (super->checksum == super->expected_checksum)
		print_field(WIDTH, "Checksum", "%" PRIx32 " - correct", super->checksum);
	else
		print_field(WIDTH, "Checksum", "%" PRIx32 " - expected %" PRIx32, super->checksum,
			    super->expected_checksum);
	print_field(WIDTH, "Events", "%" PRIu64 "\n", super->events);
	if (level == LEVEL_RAID5 || level == LEVEL_RAID6 || level == LEVEL_RAID10 ||
	    (super->features & FEATURE_RAID0_LAYOUT))
		print_field(WIDTH, "Layout", "%s", layout_text(level, super->shape.layout).text);
	print_chunk(WIDTH, &super->shape);
	putchar('\n');
}

static void print_roles(const struct super *super)
{
	const uint16_t role = super_role(super);
	AUTO(text_free) struct text slots = { 0 };

	if (role_is_slot(role))
		print_field(WIDTH - 1, "Device Role", "%s device %u",
			    super->features & FEATURE_REPLACEMENT ? "Replacement" : "Active", role);
	else
		print_field(WIDTH - 1, "Device Role", "%s", role == ROLE_JOURNAL ? "Journal" : "spare");
	for (uint32_t slot = 0; slot < MIN(super_slots(super), MAX_MEMBERS); slot++) {
		size_t holders = 0;

		for (uint32_t number = 0; number < super->role_count; number++)
			holders += super->roles[number] == slot;
		text_addf(&slots, "%c", ".AR?"[MIN(holders, 3)]);
	}
	print_field(WIDTH - 1, "Array State", "%s ('A' == active, '.' == missing, 'R' == replacing)",
		    text_string(&slots));
}

static const char *state_word(const struct super *super)
{
	return super->resync_offset == RESYNC_DONE ? "clean" : "active";
}

void print_super_1(struct session *session, const struct disk *disk, const struct super *super)
{
	print_field(WIDTH, "Magic", "a92b4efc");
	print_field(WIDTH, "Version", "%s", super_version_name(super->version));
	print_field(WIDTH, "Feature Map", "0x%" PRIx32, super->features);
	print_field(WIDTH, "Array UUID", "%s", uuid_text(&super->uuid).text);
	print_field(WIDTH, "Name", "%s", name_text(session, super).text);
	print_field(WIDTH, "Creation Time", "%s", ctime_text(super->created).text);
	print_field(WIDTH, "Raid Level", "%s", level_name(super->shape.level));
	print_field(WIDTH, "Raid Devices", "%" PRIu32 "\n", super->new_shape.disks);
	print_places(disk, super);
	print_field(WIDTH, "State", "%s", state_word(super));
	print_field(WIDTH, "Device UUID", "%s\n", uuid_text(&super->device_uuid).text);
	if (super->features & FEATURE_BITMAP)
		print_field(WIDTH, "Internal Bitmap", "%" PRId32 " sectors from superblock",
			    super->bitmap_offset);
	else if (super->ppl_sectors != 0)
		print_field(WIDTH, "PPL", "%u sectors at offset %" PRId32 " sectors from superblock",
			    super->ppl_sectors, super->ppl_offset);
	print_reshape(super);
	if (super->write_mostly || super->failfast)
		printf("%*s :%s%s\n", WIDTH, "Flags", super->write_mostly ? " write-mostly" : "",
		       super->failfast ? " failfast" : "");
	print_field(WIDTH, "Update Time", "%s", ctime_text(super->updated).text);
	if (super->bad_log_offset != 0 && super->bad_log_sectors != 0)
		print_field(WIDTH, "Bad Block Log",
			    "%" PRIu64 " entries available at offset %" PRId32 " sectors%s",
			    BYTES(super->bad_log_sectors) / BAD_LOG_ENTRY_BYTES, super->bad_log_offset,
			    super->features & FEATURE_BAD_BLOCKS ? " - bad blocks present." : "");
	print_checksum_and_shape(super);
	print_roles(super);
}

static void print_090_member(const char *label, const struct super090_member *member)
{
	const bool is_spare = !member->faulty && !member->active && !member->in_sync && !member->removed;
	struct disk disk;

	printf("%4s %5" PRId32 "   %5" PRId32 "    %5" PRId32 "    %5" PRId32 "     %s%s%s%s%s%s%s", label,
	       (int32_t)member->number, (int32_t)member->major, (int32_t)member->minor, (int32_t)member->slot,
	       member->faulty ? " faulty" : "", member->active ? " active" : "",
	       member->in_sync ? " sync" : "", member->removed ? " removed" : "",
	       member->write_mostly ? " write-mostly" : "", member->failfast ? " failfast" : "",
	       is_spare ? " spare" : "");
	if (member->major != 0 && lookup_disk(makedev(member->major, member->minor), &disk))
		printf("   %s", printable(disk.path).text);
	putchar('\n');
}

void print_super_0_90(struct session *session, const struct super *super)
{
	const struct super090_table table = super090_table_of(super);
	const uint64_t rows = MIN((uint64_t)super_slots(super) + table.spare, SUPER_0_90_MAX_MEMBERS);

	print_field(WIDTH, "Magic", "a92b4efc");
	print_field(WIDTH, "Version", "%s", super->features & FEATURE_RESHAPE ? "0.91.00" : "0.90.00");
	print_field(WIDTH, "UUID", "%s", array_uuid_text(session, super).text);
	print_field(WIDTH, "Creation Time", "%s", ctime_text(super->created).text);
	print_field(WIDTH, "Raid Level", "%s", level_name(super->shape.level));
	if (level_is_redundant(super->shape.level)) {
		print_kib("Used Dev Size", BYTES(super->used_sectors), "");
		print_kib("Array Size", super_array_bytes(super), "");
	}
	print_field(WIDTH, "Raid Devices", "%" PRIu32, super->new_shape.disks);
	print_field(WIDTH, "Total Devices", "%" PRIu32, table.total);
	print_field(WIDTH, "Preferred Minor", "%" PRIu32 "\n", super->preferred_minor);
	print_reshape(super);
	print_field(WIDTH, "Update Time", "%s", ctime_text(super->updated).text);
	print_field(WIDTH, "State", "%s", state_word(super));
	if (super->features & FEATURE_BITMAP)
		print_field(WIDTH, "Internal Bitmap", "present");
	print_field(WIDTH, "Active Devices", "%" PRIu32, table.active);
	print_field(WIDTH, "Working Devices", "%" PRIu32, table.working);
	print_field(WIDTH, "Failed Devices", "%" PRIu32, table.failed);
	print_field(WIDTH, "Spare Devices", "%" PRIu32, table.spare);
	print_checksum_and_shape(super);
	puts("      Number   Major   Minor   RaidDevice State");
	print_090_member("this", &table.self);
	putchar('\n');
	for (size_t row = 0; row < rows; row++)
		print_090_member(strbuf("%zu", row).text, &table.members[row]);
}
