#include "model/drive.h"

#include <ctype.h>

bool disk_matches(const struct disk *a, const struct disk *b)
{
	if (*disk_own_serial(a) && *disk_own_serial(b))
		return streq(a->serial, b->serial) && a->start_sector == b->start_sector;
	return a->name[0] && streq(a->name, b->name);
}

/* The length of "sda" in "sda1", or of "nvme0n1" in "nvme0n1p1". */
static size_t without_number(const char *name)
{
	size_t length = strlen(name);

	while (length && isdigit((uint8_t)name[length - 1]))
		length--;
	return length > 1 && name[length - 1] == 'p' && isdigit((uint8_t)name[length - 2]) ? length - 1
											   : length;
}

bool disk_is_partition(const struct disk *disk)
{
	const char *name = disk->name, *number = name + without_number(name);

	if (disk->sectors)
		return disk->start_sector > 0;
	/* Of a disk that left before it was on record, only the name is known. */
	return *number == 'p' || (*number && (after_prefix(name, "sd") || after_prefix(name, "vd") ||
					      after_prefix(name, "xvd")));
}

struct strbuf drive_path(const struct disk *disk)
{
	const size_t length = disk_is_partition(disk) ? without_number(disk->path) : strlen(disk->path);

	return strbuf("%.*s", (int)length, disk->path);
}

bool disks_share_drive(const struct disk *a, const struct disk *b)
{
	/* Some USB bridges give all disks one serial number. */
	if (!a->gone && !b->gone && a->whole && b->whole)
		return disks_share_base(a, b);
	if (a->serial[0] && b->serial[0])
		return streq(a->serial, b->serial);
	return a->path[0] && streq(drive_path(a).text, drive_path(b).text);
}

struct strbuf drive_word(const struct disk *disk)
{
	const bool is_plain = !disk->gone && !disk->base_count && !after_prefix(disk->name, "md");

	return shell_word(is_plain ? drive_path(disk).text : disk->path);
}

struct strbuf drive_replace_command(const struct array *array, const struct member *member)
{
	const size_t neighbours = list_sum(size_t, other, &array->members,
					   other != member && disks_share_drive(&other->disk, &member->disk));
	struct strbuf old = drive_word(&member->disk);

	/* An unplugged disk goes by its serial number, as another may have its path when an alert is read. */
	if (neighbours)
		old = shell_word(member->disk.path);
	else if (member->disk.gone && *disk_own_serial(&member->disk))
		old = shell_word(member->disk.serial);
	return strbuf("mdkeep replace %s %s NEW-DISK", array_word(array).text, old.text);
}

loss_list array_losses(const struct array *array)
{
	loss_list losses = { 0 };

	list_each (member, &array->members)
		if ((member->state == MEMBER_FAULTY || member->disk.gone) && member->last_slot != NO_SLOT &&
		    !array_slot_holder(array, member->last_slot))
			*list_add(&losses) = &member->disk;
	list_each (vacancy, &array->vacancies)
		if (vacancy->last_disk.path[0])
			*list_add(&losses) = &vacancy->last_disk;
	return losses;
}

void losses_free(loss_list *losses)
{
	list_clear(losses);
}

uint32_t slots_wanting_a_disk(const struct array *array)
{
	size_t coming = array_count(array, MEMBER_SPARE);
	const uint32_t missing = array_missing_slots(array);

	list_each (member, &array->members)
		coming += member->state == MEMBER_REBUILDING && !member->is_replacement && !member->disk.gone;
	return missing > coming ? missing - (uint32_t)coming : 0;
}

/* "sda1" is of "sda", "nvme0n1p1" of "nvme0n1", and "ata-X-part1" of "ata-X". */
static bool is_partition_name(const char *name, const char *disk)
{
	const char *rest = *disk ? after_prefix(name, disk) : NULL;
	uint32_t number;

	if (!rest)
		return false;
	if (after_prefix(rest, "-part"))
		rest += strlen("-part");
	else if (isdigit((uint8_t)rest[-1]))
		rest = after_prefix(rest, "p");
	return rest && parse_u32(rest, &number);
}

bool names_disk_of(const char *word, const struct disk *partition)
{
	return is_partition_name(partition->name, word) || is_partition_name(partition->path, word) ||
	       is_partition_name(partition->stable_path, word) ||
	       (*word && partition->start_sector && streq(word, partition->serial));
}
