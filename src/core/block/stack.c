#include "block/stack.h"

#include "os/file.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#define BLOCK_CLASS "/sys/class/block/"

typedef layer_list neighbour_finder(const struct layer *layer);

struct strbuf stack_attribute(const char *name, const char *attribute)
{
	struct strbuf value;

	sysfs_text(AT_FDCWD, strbuf(BLOCK_CLASS "%s/%s", name, attribute).text, value.text,
		   sizeof(value.text));
	return value;
}

struct strbuf stack_path(const char *name)
{
	const struct strbuf mapped = strbuf("/dev/mapper/%s", stack_attribute(name, "dm/name").text);

	return after_prefix(name, "dm-") && access(mapped.text, F_OK) == 0 ? mapped : strbuf("/dev/%s", name);
}

static bool has_entry(const char *name, const char *entry)
{
	return access(strbuf(BLOCK_CLASS "%s/%s", name, entry).text, F_OK) == 0;
}

static string_list entries_of(const char *name, const char *folder)
{
	string_list names = { 0 };

	directory_list(strbuf(BLOCK_CLASS "%s/%s", name, folder).text, &names, IGNORED);
	return names;
}

enum layer_kind stack_kind(const char *name)
{
	if (after_prefix(name, "dm-"))
		return after_prefix(stack_attribute(name, "dm/uuid").text, "mpath-") ? LAYER_MULTIPATH
										     : LAYER_MAPPING;
	if (has_entry(name, "partition"))
		return LAYER_PARTITION;
	return after_prefix(name, "md") ? LAYER_ARRAY : LAYER_WHOLE;
}

static struct layer layer_of(const char *name)
{
	struct layer layer = { .kind = stack_kind(name) };

	STRING_SET(layer.name, name);
	return layer;
}

/* In sysfs a partition's directory lies in that of its disk. */
static void add_parent(const char *partition, layer_list *found)
{
	char target[PATH_MAX];
	const ssize_t length = readlink(strbuf(BLOCK_CLASS "%s", partition).text, target, sizeof(target) - 1);

	if (length < 0)
		return;
	target[length] = '\0';

	AUTO_FREE char *parent = path_parent(target);

	*list_add(found) = layer_of(basename(parent));
}

static layer_list next_below(const struct layer *layer)
{
	layer_list found = { 0 };

	if (layer->kind == LAYER_PARTITION) {
		add_parent(layer->name, &found);
		return found;
	}

	AUTO(strings_free) string_list slaves = entries_of(layer->name, "slaves");

	list_each (slave, &slaves) {
		struct layer *lower = list_add(&found);

		*lower = layer_of(*slave);
		/* The link outlasts its disk, and may lead to another that has taken the name. */
		lower->gone =
			!has_entry(layer->name, strbuf("slaves/%s/holders/%s", *slave, layer->name).text);
	}
	return found;
}

layer_list stack_holders(const char *name)
{
	AUTO(strings_free) string_list holders = entries_of(name, "holders");
	layer_list found = { 0 };

	list_each (holder, &holders)
		*list_add(&found) = layer_of(*holder);
	return found;
}

static layer_list next_above(const struct layer *layer)
{
	AUTO(strings_free) string_list entries = entries_of(layer->name, "");
	layer_list found = stack_holders(layer->name);

	list_each (entry, &entries)
		if (after_prefix(*entry, layer->name))
			*list_add(&found) = layer_of(*entry);
	return found;
}

static bool is_listed(const layer_list *layers, const char *name)
{
	return list_any(layer, layers, streq(layer->name, name));
}

static bool ends_walk(const struct layer *layer, enum stack_reach reach)
{
	return layer->gone || reach == STACK_NEXT || (layer->kind == LAYER_ARRAY && reach != STACK_ALL) ||
	       (layer->kind == LAYER_MULTIPATH && reach == STACK_TO_BASES);
}

/* False if the layer has no neighbour that way. */
static bool walk(const struct layer *from, neighbour_finder *find, enum stack_reach reach, layer_list *found)
{
	AUTO(layers_free) layer_list next = find(from);

	list_each (layer, &next) {
		const size_t index = found->count;

		if (is_listed(found, layer->name))
			continue;
		*list_add(found) = *layer;

		const bool goes_on = !ends_walk(layer, reach) && walk(layer, find, reach, found);

		found->items[index].is_end = !goes_on;
	}
	return next.count > 0;
}

static layer_list walk_from(const char *name, neighbour_finder *find, enum stack_reach reach)
{
	const struct layer start = layer_of(name);
	layer_list found = { 0 };

	walk(&start, find, reach, &found);
	return found;
}

layer_list stack_below(const char *name, enum stack_reach reach)
{
	return walk_from(name, next_below, reach);
}

layer_list stack_above(const char *name, enum stack_reach reach)
{
	return walk_from(name, next_above, reach);
}

void layers_free(layer_list *layers)
{
	list_clear(layers);
}

bool stack_rests_on(const char *name, const char *lower)
{
	AUTO(layers_free) layer_list below = stack_below(name, STACK_ALL);

	return streq(name, lower) || is_listed(&below, lower);
}

/* A mapping's table is for root alone, but LVM names the legs of its mirrors and RAIDs. */
static bool is_lvm_leg(const struct layer *layer)
{
	const struct strbuf name = stack_attribute(layer->name, "dm/name");

	return strstr(name.text, "_rimage_") || strstr(name.text, "_mimage_");
}

static bool is_cut_off(const struct layer *layer)
{
	if (layer->gone || layer->kind == LAYER_ARRAY)
		return layer->gone;

	AUTO(layers_free) layer_list next = next_below(layer);
	bool is_redundant = layer->kind == LAYER_MULTIPATH;
	const size_t lost = list_sum(size_t, lower, &next, is_cut_off(lower));

	list_each (lower, &next)
		is_redundant |= lost && is_lvm_leg(lower);
	return is_redundant ? lost == next.count : lost > 0;
}

bool stack_is_cut_off(const char *name)
{
	const struct layer layer = layer_of(name);

	return is_cut_off(&layer);
}
