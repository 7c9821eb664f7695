/* Reads an array's sysfs directory. The array can change meanwhile, so any attribute may be gone. */
#include "md/md.h"

#include "base/units.h"
#include "block/disk.h"
#include "md/cluster.h"
#include "model/replacement.h"
#include "os/file.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <unistd.h>

/* The kernel lists at most 512 ranges. */
#define ATTRIBUTE_MAX_BYTES (16 * KIB)

/* Empty if it cannot be read. */
static struct strbuf get(int directory, const char *name)
{
	struct strbuf value;

	sysfs_text(directory, name, value.text, sizeof(value.text));
	return value;
}

static uint64_t get_number(int directory, const char *name)
{
	return strtoull(get(directory, name).text, NULL, 10);
}

/* During a reshape an attribute reads "NEW (OLD)". */
static void get_change(int directory, const char *name, uint32_t *old, uint32_t *new)
{
	const struct strbuf value = get(directory, name);
	const char *bracket = strchr(value.text, '(');

	*new = (uint32_t)strtoll(value.text, NULL, 10);
	*old = bracket ? (uint32_t)strtoll(bracket + 1, NULL, 10) : *new;
}

static void read_bad_blocks(int directory, struct member *member)
{
	char text[ATTRIBUTE_MAX_BYTES];
	AUTO(strings_free) string_list numbers = { 0 };
	struct extent bad;

	sysfs_text(directory, "bad_blocks", text, sizeof(text));
	strings_split(&numbers, text, " \n");
	for (size_t i = 0; i + 1 < numbers.count; i += 2)
		if (parse_u64(numbers.items[i], &bad.start) && parse_u64(numbers.items[i + 1], &bad.length))
			*list_add(&member->bad_blocks) = bad;
}

/* "faulty" beside "in_sync" or "spare" means only that a new bad block is not yet on record. */
static enum member_state state_of(const string_list *flags, int slot)
{
	if (strings_contain(flags, "spare"))
		return slot == NO_SLOT ? MEMBER_SPARE : MEMBER_REBUILDING;
	if (strings_contain(flags, "in_sync"))
		return slot == NO_SLOT ? MEMBER_SPARE : MEMBER_IN_SYNC;
	return strings_contain(flags, "faulty") ? MEMBER_FAULTY : MEMBER_JOURNAL;
}

static void read_member(int md, const char *folder, struct array *array)
{
	AUTO_CLOSE int directory = openat(md, folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO(strings_free) string_list flags = { 0 };
	uint32_t slot;

	strings_split(&flags, get(directory, "state").text, ",");
	if (!flags.count)
		return;

	struct member *member = list_add(&array->members);
	const char *name = after_prefix(folder, "dev-");

	/* Another disk may have got the name of one that was unplugged. */
	if (faccessat(directory, "block/dev", F_OK, 0) < 0 || !disk_by_name(name, &member->disk)) {
		member->disk = (struct disk){ .gone = true };
		STRING_SET(member->disk.name, name);
		STRING_SET(member->disk.path, strbuf("/dev/%s", name).text);
	}
	member->last_slot =
		parse_u32(get(directory, "slot").text, &slot) && slot < MAX_MEMBERS ? (int)slot : NO_SLOT;
	member->state = state_of(&flags, member->last_slot);
	member->slot = member->state == MEMBER_FAULTY ? NO_SLOT : member->last_slot;
	member->lingers = member->slot != member->last_slot;
	member->number = -1;
	member->write_mostly = strings_contain(&flags, "write_mostly");
	member->failfast = strings_contain(&flags, "failfast");
	member->write_error = strings_contain(&flags, "write_error");
	member->wants_replacement = strings_contain(&flags, "want_replacement");
	member->is_replacement = strings_contain(&flags, "replacement") && member->state == MEMBER_REBUILDING;
	member->is_blocked = array_is_volume(array) && strings_contain(&flags, "blocked");
	array->external.is_pending |= member->is_blocked;
	member->read_errors = (uint32_t)get_number(directory, "errors");
	member->data_offset = get_number(directory, "offset");
	member->new_data_offset =
		array->reshaping ? get_number(directory, "new_offset") : member->data_offset;
	member->data_sectors = 2 * get_number(directory, "size");
	read_bad_blocks(directory, member);
}

/* The text is "imsm" for a container, and "/md127/0" for a volume, or "-md127/0" while that is held. */
static void read_external(const char *text, struct array *array)
{
	struct external *external = &array->external;
	const char *index = strrchr(text, '/');

	if (text[0] != '/' && text[0] != '-') {
		external->role = EXTERNAL_CONTAINER;
		STRING_SET(external->format, text);
		STRING_SET(external->container, array->node);
		return;
	}
	external->role = EXTERNAL_VOLUME;
	external->is_held = text[0] == '-';
	if (!index || index == text || !parse_u32(index + 1, &external->index))
		return;
	STRING_SET(external->container, strbuf("%.*s", (int)(index - text - 1), text + 1).text);

	const struct strbuf format =
		get(AT_FDCWD, strbuf("/sys/block/%s/md/metadata_version", external->container).text);

	STRING_SET(external->format, after_prefix(format.text, "external:") ?: "");
}

static void read_identity(int md, struct array *array)
{
	const struct strbuf metadata = get(md, "metadata_version");
	struct disk disk;

	if (!super_version_parse(metadata.text, &array->version))
		array->metadata =
			after_prefix(metadata.text, "external:") ? METADATA_EXTERNAL : METADATA_NONE;
	if (array->metadata == METADATA_EXTERNAL)
		read_external(after_prefix(metadata.text, "external:"), array);
	if (array->metadata == METADATA_NATIVE && uuid_parse(get(md, "uuid").text, &array->uuid) &&
	    array->version == SUPER_0_90) {
		const struct super as_printed = { .version = SUPER_0_90, .uuid = array->uuid };

		/* The change of byte order is its own inverse. */
		array->uuid = super_kernel_uuid(&as_printed);
	}
	disk_by_name(array->node, &disk);
	STRING_SET(array->device, disk.path);
	array->number = disk.number;
	array->sectors = disk.sectors;
	array->block_bytes = disk.block_bytes;
}

static void read_shape(int md, struct array *array)
{
	struct shape *old = &array->shape, *new = &array->new_shape;

	if (!level_parse(get(md, "level").text, &old->level))
		old->level = LEVEL_UNKNOWN;
	new->level = old->level;
	get_change(md, "layout", &old->layout, &new->layout);
	get_change(md, "raid_disks", &old->disks, &new->disks);
	get_change(md, "chunk_size", &old->chunk_sectors, &new->chunk_sectors);
	old->chunk_sectors /= SECTOR_BYTES;
	new->chunk_sectors /= SECTOR_BYTES;
	/* The kernel shows -1 for a RAID0 that records no layout. */
	if (old->layout == UINT32_MAX)
		old->layout = new->layout = 0;
	array->reshaping = parse_u64(get(md, "reshape_position").text, &array->reshape_position);
	array->reshapes_backwards = array->reshaping && streq(get(md, "reshape_direction").text, "backwards");
	array->used_sectors = 2 * get_number(md, "component_size");
	array->records_block_size = get_number(md, "logical_block_size");
	if (!level_is_redundant(old->level))
		return;
	array->needs_resync = !streq(get(md, "resync_start").text, "none");
	consistency_parse(get(md, "consistency_policy").text, &array->consistency);
	if (array->consistency != CONSISTENCY_BITMAP)
		return;
	array->bitmap_chunk_bytes = get_number(md, "bitmap/chunksize");
	if (!level_has_parity(old->level) && streq(get(md, "bitmap/metadata").text, "clustered"))
		cluster_read_nodes(array);
	array->has_lockless_bitmap = !array->bitmap_chunk_bytes && faccessat(md, "llbitmap", F_OK, 0) == 0;
}

static void read_sync(int md, struct array *array)
{
	const struct strbuf action = get(md, "sync_action");
	struct sync *sync = &array->sync;

	if (!action.text[0])
		return;
	array->frozen = streq(action.text, "frozen");
	array->last_action = sync_action_parse(get(md, "last_sync_action").text);
	array->mismatch_sectors = get_number(md, "mismatch_cnt");
	if (array->frozen || array->state == ARRAY_READ_ONLY || array->state == ARRAY_READ_AUTO) {
		sync->action = array_work_due(array);
		sync->phase = sync->action == SYNC_IDLE ? SYNC_RUNNING : SYNC_PENDING;
		return;
	}
	/* Linux 7.3 starts the rebuild of a failed RAID10 again and again, and it gets nowhere. */
	sync->action =
		array->broken && streq(action.text, "recover") ? SYNC_IDLE : sync_action_parse(action.text);
	if (sync->action == SYNC_IDLE)
		return;
	if (md_read_position(array->node, &sync->done_sectors, &sync->total_sectors))
		sync->bytes_per_second = KIB * get_number(md, "sync_speed");
	else
		sync->phase = streq(get(md, "sync_completed").text, "delayed") ? SYNC_DELAYED : SYNC_STARTING;
}

static enum array_state state_from(const char *word)
{
	if (streq(word, "inactive"))
		return ARRAY_INACTIVE;
	if (streq(word, "readonly"))
		return ARRAY_READ_ONLY;
	if (streq(word, "read-auto"))
		return ARRAY_READ_AUTO;
	return streq(word, "clean") || streq(word, "broken") ? ARRAY_CLEAN : ARRAY_ACTIVE;
}

static int no_array(const char *node, struct error *err)
{
	error_set(err, ERROR_FAILED, code_name(CODE_NO_SUCH_ARRAY), "there is no array %s",
		  printable(node).text);
	return -ENOENT;
}

static int read_head(int md, const char *node, struct array *array, struct error *err)
{
	const struct strbuf state = get(md, "array_state");

	if (!state.text[0] || streq(state.text, "clear"))
		return no_array(node, err);
	*array = (struct array){ .state = state_from(state.text), .broken = streq(state.text, "broken") };
	STRING_SET(array->node, node);
	STRING_SET(array->name, node);
	read_identity(md, array);
	array->external.is_pending = array_is_volume(array) && streq(state.text, "write-pending");
	return 0;
}

int md_read_identity(const char *node, struct array *array, struct error *err)
{
	AUTO_CLOSE int md = open(strbuf("/sys/block/%s/md", node).text, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return read_head(md, node, array, err);
}

int md_read_directory(const char *path, const char *node, struct array *array, struct error *err)
{
	AUTO_CLOSEDIR DIR *directory = opendir(path);

	if (!directory)
		return no_array(node, err);

	const int md = dirfd(directory);

	TRY(read_head(md, node, array, err));
	read_shape(md, array);
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (after_prefix(entry->d_name, "dev-"))
			read_member(md, entry->d_name, array);
	array_sort_members(array);
	array_find_vacancies(array);
	read_sync(md, array);
	list_each (member, &array->members)
		member->is_being_replaced = member_replacement(array, member) == REPLACEMENT_BEGUN &&
					    array->sync.action == SYNC_RECOVER &&
					    array->sync.phase <= SYNC_STARTING;
	return 0;
}

/* A mapping may be that of checksums, and then stands for the disk beneath it. */
static void name_member(int md, const char *folder, struct array *array)
{
	if (after_prefix(folder, "dev-dm-")) {
		read_member(md, folder, array);
		return;
	}

	struct member *member = list_add(&array->members);

	*member =
		(struct member){ .state = MEMBER_SPARE, .slot = NO_SLOT, .last_slot = NO_SLOT, .number = -1 };
	STRING_SET(member->disk.name, after_prefix(folder, "dev-"));
}

int md_read_outline(const char *node, struct array *array, struct error *err)
{
	AUTO_CLOSEDIR DIR *directory = opendir(strbuf("/sys/block/%s/md", node).text);

	if (!directory)
		return no_array(node, err);

	const int md = dirfd(directory);

	TRY(read_head(md, node, array, err));
	if (array->state == ARRAY_INACTIVE)
		get_change(md, "raid_disks", &array->shape.disks, &array->new_shape.disks);
	else
		read_shape(md, array);
	for (const struct dirent *entry; (entry = readdir(directory));) {
		if (!after_prefix(entry->d_name, "dev-"))
			continue;
		if (array->state == ARRAY_INACTIVE)
			name_member(md, entry->d_name, array);
		else if (!array_count(array, MEMBER_IN_SYNC))
			read_member(md, entry->d_name, array);
	}
	return 0;
}

/* As when a copy ends after the new member has been read, and before the old one is. */
static bool may_be_torn(const struct array *array)
{
	return list_any(member, &array->members,
			member->is_replacement && !array_slot_holder(array, member->slot));
}

int md_read_array(const char *node, struct array *array, struct error *err)
{
	const struct strbuf path = strbuf("/sys/block/%s/md", node);

	TRY(md_read_directory(path.text, node, array, err));
	if (!may_be_torn(array))
		return 0;
	array_free(array);
	return md_read_directory(path.text, node, array, err);
}
