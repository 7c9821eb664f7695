#include "heal/sys_owners.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/mapping.h"
#include "block/mounts.h"
#include "block/probe.h"
#include "block/stack.h"
#include "md/md.h"
#include "os/file.h"

#include <fcntl.h>
#include <unistd.h>

struct walk {
	owner_list *owners;
	size_t mismatch;
	const char *partition;
};

static void walk_from(struct walk walk, const char *node, enum owner_kind kind, struct extent extent);

static uint64_t number_in(const char *word)
{
	uint64_t number;

	return parse_u64(word, &number) ? number : 0;
}

/* The part of the extent that lies in a window, counted from the window's start. */
static struct extent within(struct extent extent, uint64_t start, uint64_t length)
{
	const uint64_t first = MAX(extent.start, start),
		       end = MIN(extent.start + extent.length, start + length);

	return first < end ? (struct extent){ first - start, end - first } : (struct extent){ 0 };
}

static void walk_partitions(struct walk walk, const char *node, struct extent extent)
{
	AUTO(layers_free) layer_list above = stack_above(node, STACK_NEXT);

	list_each (layer, &above) {
		if (layer->kind != LAYER_PARTITION)
			continue;

		const struct extent inside =
			within(extent, number_in(stack_attribute(layer->name, "start").text),
			       number_in(stack_attribute(layer->name, "size").text));
		const struct strbuf path = strbuf("/dev/%s", layer->name);

		walk.partition = path.text;
		if (inside.length)
			walk_from(walk, layer->name, OWNER_PARTITION, inside);
	}
}

static void walk_target(struct walk walk, const char *holder, const struct target_line *line,
			const char *below, struct extent extent)
{
	for (uint64_t stripe = 0; stripe < line->stripes; stripe++) {
		struct extent left =
			within(extent, target_offset(line, stripe), line->extent.length / line->stripes);

		while (left.length && streq(line->devices[2 * stripe], below)) {
			const uint64_t into = left.start % line->chunk,
				       length = MIN(left.length, line->chunk - into);
			const uint64_t start =
				(left.start / line->chunk * line->stripes + stripe) * line->chunk + into;

			walk_from(walk, holder, OWNER_VOLUME,
				  (struct extent){ line->extent.start + start, length });
			left = (struct extent){ left.start + length, left.length - length };
		}
	}
}

struct mapping_walk {
	struct walk walk;
	const char *holder;
	const char *below;
	struct extent extent;
};

static void walk_line(const struct target_line *line, void *argument)
{
	const struct mapping_walk *mapping_walk = argument;

	if (line)
		walk_target(mapping_walk->walk, mapping_walk->holder, line, mapping_walk->below,
			    mapping_walk->extent);
}

static void walk_volume(struct walk walk, const char *holder, const char *below, struct extent extent)
{
	mapping_visit(holder, walk_line, &(struct mapping_walk){ walk, holder, below, extent });
}

/* Into a RAID0 or linear array on top, as in a RAID50. */
static void walk_array(struct walk walk, const char *holder, const char *below, struct extent extent)
{
	AUTO(array_free) struct array array = { 0 };
	const struct member *own = NULL;

	if (md_read_array(holder, &array, IGNORED) < 0 || array.state == ARRAY_INACTIVE ||
	    level_is_redundant(array.shape.level) || shape_check(&array.shape, IGNORED) < 0)
		return;

	AUTO_FREE uint64_t *sizes = xalloc(array.shape.disks, sizeof(*sizes));
	const struct array_map map = { .shape = array.shape, .slot_sectors = sizes };

	list_each (member, &array.members) {
		if ((uint32_t)member->slot >= array.shape.disks)
			continue;
		sizes[member->slot] = member->data_sectors;
		own = streq(member->disk.name, below) ? member : own;
	}
	extent = own ? within(extent, own->data_offset, own->data_sectors) : (struct extent){ 0 };
	for (uint64_t sector;
	     extent.length &&
	     map_to_array(&map, (struct spot){ (uint32_t)own->slot, extent.start }, &sector) == SPOT_DATA;) {
		const uint64_t length = MIN(extent.length, map_run_sectors(&map, sector));

		walk_from(walk, holder, OWNER_ARRAY, (struct extent){ sector, length });
		extent = (struct extent){ extent.start + length, extent.length - length };
	}
}

static void walk_from(struct walk walk, const char *node, enum owner_kind kind, struct extent extent)
{
	AUTO(layers_free) layer_list holders = stack_holders(node);
	const size_t count = walk.owners->count;

	if (kind == OWNER_ARRAY)
		walk_partitions(walk, node, extent);
	list_each (holder, &holders) {
		if (holder->kind == LAYER_ARRAY)
			walk_array(walk, holder->name, node, extent);
		else
			walk_volume(walk, holder->name, stack_attribute(node, "dev").text, extent);
	}
	if (walk.owners->count > count)
		return;

	struct owner *owner = list_add(walk.owners);

	*owner = (struct owner){
		.mismatch = walk.mismatch,
		.kind = kind,
		.path = kind == OWNER_VOLUME
				? xasprintf("/dev/mapper/%s", stack_attribute(node, "dm/name").text)
				: xasprintf("/dev/%s", node),
		.partition = walk.partition ? xstrdup(walk.partition) : NULL,
		.extent = extent,
	};
	STRING_SET(owner->node, node);
}

void owners_find(const char *node, struct extent extent, size_t mismatch, owner_list *owners)
{
	walk_from((struct walk){ owners, mismatch, NULL }, node, OWNER_ARRAY, extent);
}

static void probe_type(const struct disk *disk, char *type, size_t type_size)
{
	AUTO(device_free) struct device device = { .disk = *disk };

	probe_supers(&device, 1);
	probe_contents(&device);
	list_each (content, &device.contents)
		if (content->kind == CONTENT_DATA && !content->partition[0])
			string_copy(type, type_size, content->type);
}

/* A filesystem may be mounted in another namespace, or under a device number of its own. */
static bool is_claimed(const struct disk *disk)
{
	AUTO_CLOSE int fd = open(disk->path, O_RDONLY | O_EXCL | O_CLOEXEC);

	return fd < 0;
}

/* Its first page is the header. */
static void note_swap(struct owner *owner)
{
	owner->has_swap = BYTES(owner->extent.start) >= (uint64_t)sysconf(_SC_PAGESIZE);
	owner->unused_bytes = owner->has_swap ? BYTES(owner->extent.length) : 0;
}

static int search_device(const owner_set *owners, enum owner_depth depth, struct error *err)
{
	char type[sizeof(owners->items[0]->filesystem)] = "";
	struct disk disk;

	if (!disk_by_name(owners->items[0]->node, &disk))
		return 0;

	AUTO(mounts_free) mount_list mounts = mounts_read();
	const struct mount *mount = mounts_find(&mounts, disk.number);

	if (mount)
		STRING_SET(type, mount->type);
	else if (depth != OWNERS_MOUNTED_FILES)
		probe_type(&disk, type, sizeof(type));

	const bool with_names = depth >= (mount ? OWNERS_MOUNTED_FILES : OWNERS_FILES);
	const bool claimed =
		mount || (depth == OWNERS_MOUNTED_FILES && !swap_is_on(disk.number) && is_claimed(&disk));

	list_each (owner, owners) {
		STRING_SET((*owner)->filesystem, type);
		(*owner)->is_claimed = claimed;
		if (streq(type, "swap"))
			note_swap(*owner);
	}
	if (!after_prefix(type, "ext") && !streq(type, "xfs"))
		return 0;
	if (mount)
		TRY(files_of_mounted(mount->point, owners, with_names, err));
	else
		TRY((streq(type, "xfs") ? files_of_xfs : files_of_ext)(&disk, owners, with_names, err));
	list_each (owner, owners)
		(*owner)->searched = with_names;
	return 0;
}

static int compare_owners(const void *left, const void *right)
{
	const struct owner *a = *(struct owner *const *)left, *b = *(struct owner *const *)right;

	return strcmp(a->node, b->node) ?: COMPARE(a->extent.start, b->extent.start);
}

void owners_search(owner_list *owners, enum owner_depth depth, string_list *problems)
{
	owner_set all = { 0 };

	if (depth == OWNERS_DEVICES)
		return;
	list_each (owner, owners)
		*list_add(&all) = owner;
	list_sort(&all, compare_owners);
	for (size_t first = 0, end = 0; first < all.count; first = end) {
		struct error err = { 0 };

		while (end < all.count && streq(all.items[end]->node, all.items[first]->node))
			end++;
		if (search_device(&(owner_set){ .items = all.items + first, .count = end - first }, depth,
				  &err) < 0)
			strings_addf(problems, "The files on %s cannot be named: %s.",
				     printable(all.items[first]->path).text, err.message);
	}
	list_clear(&all);
}
