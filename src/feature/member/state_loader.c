#include "member/state_loader.h"

#include "block/disk.h"
#include "engine/hooks.h"
#include "model/drive.h"
#include "state/document.h"

#include <unistd.h>

#define FOLDER "boot"
#define NAME "loader.json"
#define VERSION 1
#define MOST_BYTES 65536

static disk_list load(bool may_wait)
{
	AUTO(json_free) json_object *document = NULL;
	AUTO(text_free) struct text text = { 0 };
	disk_list disks = { 0 };
	struct stored where;

	if (state_read_shared(FOLDER, NAME, MOST_BYTES, may_wait, &text, &where, IGNORED) < 0 ||
	    document_parse(text_string(&text), text.length, VERSION, &document, IGNORED) < 0)
		return disks;
	/* The monitor's loop reads only /run. */
	if (where.dir == STATE_PERSISTENT && geteuid() == 0)
		state_share(FOLDER, NAME, text_string(&text), COPY_RUNTIME, NULL, IGNORED);
	json_each (item, json_at(document, "disks"))
		*list_add(&disks) = document_disk(item, "disk");
	return disks;
}

static int store(const struct disk *disk, bool is_owed, struct error *err)
{
	AUTO(json_free) json_object *document = document_new(VERSION);
	AUTO(disk_list_free) disk_list disks = load(true);

	list_each (other, &disks)
		if (!disks_share_drive(other, disk))
			document_set_disk(json_add_item(document, "disks"), "disk", other);
	if (is_owed)
		document_set_disk(json_add_item(document, "disks"), "disk", disk);
	return json_at(document, "disks")
		       ? state_share(FOLDER, NAME, json_line(document), COPY_BOTH, NULL, err)
		       : state_remove(FOLDER, NAME, err);
}

int loader_owe(const struct disk *disk, struct error *err)
{
	return store(disk, true, err);
}

int loader_settle(const struct disk *disk, struct error *err)
{
	return store(disk, false, err);
}

bool loader_is_owed(const struct disk *disk)
{
	AUTO(disk_list_free) disk_list disks = load(true);

	return list_any(other, &disks, disks_share_drive(other, disk));
}

static void loader_recall(struct array *array, bool may_wait)
{
	AUTO(disk_list_free) disk_list disks = { 0 };

	if (list_any(member, &array->members, disk_is_partition(&member->disk)))
		disks = load(may_wait);
	list_each (member, &array->members)
		member->lacks_loader = !member->disk.gone && member->state < MEMBER_FAULTY &&
				       list_any(disk, &disks, disks_share_drive(disk, &member->disk));
}

ARRAY_HOOKS(.recall = loader_recall);
