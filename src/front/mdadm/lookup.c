#include "mdadm/lookup.h"

#include "block/disk.h"
#include "engine/gather.h"

#include <sys/stat.h>

#define MOST_SETS 26

int lookup_array(const char *word, struct array *array, struct error *err)
{
	struct stat status;
	struct disk disk;

	if (stat(word, &status) < 0) {
		const int cause = errno;

		/* An inactive array has its name on record, but no link yet. */
		if ((!strchr(word, '/') || after_prefix(word, "/dev/md/")) &&
		    gather_array(word, array, err) >= 0)
			return 0;
		return error_errno(err, cause, "cannot open %s", word);
	}
	if (!S_ISBLK(status.st_mode) && !strchr(word, '/') && gather_array(word, array, err) >= 0)
		return 0;
	if (S_ISBLK(status.st_mode) && disk_by_number(status.st_rdev, &disk) &&
	    (disk.whole == disk.number || disk_by_number(disk.whole, &disk)) && after_prefix(disk.name, "md"))
		return gather_node(disk.name, array, err);
	return error_fail(err, code_name(CODE_NO_SUCH_ARRAY), "%s does not appear to be an md device", word);
}

int lookup_device(const char *word, struct device *device, struct error *err)
{
	struct stat status;

	if (stat(word, &status) < 0)
		return error_errno(err, errno, "cannot open %s", word);
	TRY(gather_device(word, PROBE_SUPERS, device, err));
	return device->read_error ? error_errno(err, device->read_error, "cannot read %s", word) : 0;
}

const struct found_super *lookup_super(const struct invocation *call, const struct device *device)
{
	const bool any_of_1_x = call->metadata && streq(call->metadata, "1");

	list_each (found, &device->supers)
		if (!call->metadata || found->super.version == call->super_version ||
		    (any_of_1_x && found->super.version != SUPER_0_90))
			return found;
	return NULL;
}

int lookup_member(const struct invocation *call, const char *word, struct device *device,
		  const struct super **super, struct error *err)
{
	TRY(lookup_device(word, device, err));

	const struct found_super *found = lookup_super(call, device);

	if (!found)
		return error_fail(err, "no-superblock", "No md superblock detected on %s.", word);
	if (found->verdict == SUPER_DAMAGED)
		return error_fail(err, "damaged", "the superblock on %s is damaged: %s", word,
				  found->why.text);
	*super = &found->super;
	return 0;
}

struct strbuf preferred_path(const struct invocation *call, const struct disk *disk)
{
	AUTO(strings_free) string_list links = { 0 };
	const char *best = NULL;

	if (call->prefer) {
		disk_links(disk->number, &links);
		list_each (link, &links)
			if (strstr(*link, strbuf("/%s/", call->prefer).text) &&
			    (!best || strlen(*link) < strlen(best)))
				best = *link;
	}
	return printable(best ?: disk->path);
}

char slot_set(const struct shape *shape, int slot)
{
	const uint32_t copies = shape->level == LEVEL_RAID10 && raid10_layout_decode(shape->layout).far == 1
					? shape_copies(shape)
					: 0;

	if (copies == 0 || copies > MOST_SETS || shape->disks % copies != 0 || slot == NO_SLOT)
		return 0;
	return (char)('A' + (uint32_t)slot % copies);
}

bool lookup_is_block_device(const char *word)
{
	struct stat status;

	return stat(word, &status) == 0 && S_ISBLK(status.st_mode);
}
