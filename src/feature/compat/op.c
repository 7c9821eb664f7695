#include "compat/op.h"

#include "base/units.h"
#include "block/block.h"
#include "block/disk.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "engine/links.h"
#include "md/md.h"
#include "state/map.h"
#include "state/paths.h"

#include <sys/stat.h>

bool lookup_outline(const char *path, struct array *array, struct super *super)
{
	AUTO(map_free) map_list map = map_read();
	const char *node = after_prefix(path, "/dev/");
	struct bitmap_header bitmap;

	if (!node || strchr(node, '/') || md_read_outline(node, array, IGNORED) < 0)
		return false;
	if (array->state == ARRAY_INACTIVE || gather_peer(array, super, &bitmap, IGNORED) < 0) {
		array_free(array);
		return false;
	}
	links_name(&map, array);
	return true;
}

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

bool lookup_is_block_device(const char *word)
{
	struct stat status;

	return stat(word, &status) == 0 && S_ISBLK(status.st_mode);
}

int lookup_device(const char *word, struct device *device, struct error *err)
{
	struct stat status;

	if (stat(word, &status) < 0)
		return error_errno(err, errno, "cannot open %s", word);
	TRY(gather_device(word, PROBE_SUPERS, device, err));
	return device->read_error ? error_errno(err, device->read_error, "cannot read %s", word) : 0;
}

bool create_keeps_partitions(const struct create_request *request, const struct plan *plan)
{
	if (request->level != LEVEL_RAID1 || request->version > SUPER_1_0)
		return false;
	list_each (target, &plan->targets) {
		AUTO(strings_free) string_list paths = { 0 };
		struct disk part;
		uint64_t place = 0;

		super_place(request->version, target->disk.sectors, &place);
		block_list_partitions(target->disk.name, &paths);
		list_each (path, &paths)
			if (disk_by_path(*path, &part, IGNORED) < 0 ||
			    part.start_sector + part.sectors > place)
				return false;
	}
	return true;
}

struct strbuf lookup_link(const struct disk *disk, const char *folder)
{
	AUTO(strings_free) string_list links = { 0 };
	const char *best = NULL;

	if (folder)
		disk_links(disk->number, &links);
	list_each (link, &links)
		if (strstr(*link, strbuf("/%s/", folder).text) && (!best || strlen(*link) < strlen(best)))
			best = *link;
	return printable(best ?: disk->path);
}

bool lookup_disk(dev_t number, struct disk *disk)
{
	return disk_by_number(number, disk);
}

int lookup_numbers(struct array *array, struct error *err)
{
	return md_read_numbers(array, err);
}

bool lookup_mbr(const struct disk *disk, struct mbr_table *table)
{
	return probe_read(disk, MBR_TABLE_OFFSET, table, sizeof(*table)) == 0 &&
	       le16toh(table->magic) == MBR_MAGIC;
}

bool lookup_bitmap_file(const struct disk *disk, struct bitmap_header *header, uint64_t *dirty_chunks)
{
	uint8_t bytes[BITMAP_HEADER_BYTES];

	if (probe_read(disk, 0, bytes, sizeof(bytes)) < 0 || bitmap_decode(bytes, header, IGNORED) < 0 ||
	    bitmap_filled_bytes(header) > MIN(BYTES(disk->sectors + 1), GIB))
		return false;

	AUTO_FREE uint8_t *area = xalloc(1, bitmap_area_bytes(header));

	if (probe_read(disk, 0, area, bitmap_filled_bytes(header)) < 0)
		return false;
	*dirty_chunks = bitmap_count_dirty(header, area);
	return true;
}

int lookup_run_file(const char *name, char **path, struct error *err)
{
	*path = state_dir_path(STATE_MDADM, name);
	return state_dir_make(STATE_MDADM, NULL, err);
}
