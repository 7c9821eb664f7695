/* Snapshots of the kernel's arrays, and the words by which people name them. */
#include "engine/gather.h"

#include "block/disk.h"
#include "block/probe.h"
#include "config/mdadm_conf.h"
#include "engine/hooks.h"
#include "engine/inactive.h"
#include "engine/links.h"
#include "md/md.h"
#include "model/member_set.h"
#include "model/pool.h"

#include <linux/major.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static device_list read_member_supers(const struct array *array)
{
	device_list devices = { 0 };

	list_each (member, &array->members)
		if (!member->disk.gone)
			list_add(&devices)->disk = member->disk;
	list_each (former_member, &array->former_members)
		list_add(&devices)->disk = former_member->disk;
	probe_supers(devices.items, devices.count);
	return devices;
}

static void describe_inactive(struct array *array)
{
	AUTO(devices_free) device_list devices = read_member_supers(array);

	list_each (device, &devices) {
		const struct found_super *found = device_super(device, NULL);

		if (found) {
			AUTO(member_set_free)
			struct member_set member_set = member_set_scan(&devices, &found->super.uuid);

			member_set_describe_array(&member_set, array);
			array->inactivity = inactivity_of(&member_set);
			array->sharing.kind = found->super.is_shared ? SHARING_UNGUARDED : SHARING_NONE;
			inactivity_remember(array, array->inactivity);
			return;
		}
	}
}

/* An assembly also takes the members that are connected but not attached, as while udev is at work. */
static void include_connected_members(struct array *array)
{
	AUTO(devices_free) device_list devices = read_member_supers(array);
	AUTO(member_set_free) struct member_set member_set = member_set_scan(&devices, &array->uuid);

	if (member_set.freshest)
		array->inactivity = inactivity_of(&member_set);
}

static int read_alone(const map_list *map, const char *node, struct array *array, struct error *err)
{
	TRY(md_read_array(node, array, err));

	const bool is_inactive = array->state == ARRAY_INACTIVE && array->metadata == METADATA_NATIVE;

	if (is_inactive)
		describe_inactive(array);
	links_name(map, array);
	evidence_recall(array, true);
	if (is_inactive && array->former_members.count)
		include_connected_members(array);
	return 0;
}

static int read_node(const map_list *map, const char *node, struct array *array, struct error *err)
{
	TRY(read_alone(map, node, array, err));
	list_each (member, &array->members) {
		for (uint32_t i = 0; member_carries_data(member) && i < disk_base_count(&member->disk); i++) {
			const dev_t base = disk_base(&member->disk, i);
			struct array lower;
			struct disk disk;

			if (major(base) == MD_MAJOR && !array_lower(array, base) &&
			    disk_by_number(base, &disk) && read_node(map, disk.name, &lower, IGNORED) == 0)
				*list_add(&array->lowers) = lower;
		}
	}
	return 0;
}

int gather_node(const char *node, struct array *array, struct error *err)
{
	AUTO(map_free) map_list map = map_read();

	return read_node(&map, node, array, err);
}

static int read_name(const map_list *map, const char *node, struct array *array, struct error *err)
{
	TRY(md_read_identity(node, array, err));
	links_name(map, array);
	/* An inactive array that is not in the map is known only by its members. */
	return uuid_is_null(&array->uuid) ? read_node(map, node, array, err) : 0;
}

static int gather_each(typeof(read_node) *read_one, array_list *arrays, struct error *err)
{
	AUTO(strings_free) string_list nodes = md_nodes();
	AUTO(map_free) map_list map = map_read();

	if (access("/sys/block", F_OK) < 0)
		return with_hint(error_errno(err, errno, "cannot read /sys/block"), err,
				 "Mount sysfs: mount -t sysfs sysfs /sys");
	list_each (node, &nodes) {
		struct array array;

		if (read_one(&map, *node, &array, IGNORED) == 0)
			*list_add(arrays) = array;
	}
	list_sort(arrays, arrays_compare);
	return 0;
}

int gather_arrays(array_list *arrays, struct error *err)
{
	return gather_each(read_node, arrays, err);
}

int gather_names(array_list *arrays, struct error *err)
{
	return gather_each(read_name, arrays, err);
}

/* The node that a path or a name leads to without reading any array; or empty. */
static struct strbuf likely_node(const map_list *map, const char *word)
{
	struct disk disk;

	if (strchr(word, '/'))
		return disk_by_path(word, &disk, IGNORED) == 0 && disk.number ? strbuf("%s", disk.name)
									      : (struct strbuf){ 0 };
	if (after_prefix(word, "md") && access(strbuf("/sys/block/%s/md", word).text, F_OK) == 0)
		return strbuf("%s", word);
	list_each (entry, map)
		if (streq(after_prefix(entry->path, "/dev/md/") ?: "", word))
			return strbuf("%s", entry->node);
	return (struct strbuf){ 0 };
}

/* An array that another tool started as /dev/md0 or md127 still answers to the name in its superblock. */
static bool was_created_as(const struct array *array, const char *word)
{
	struct bitmap_header bitmap;
	struct super super;

	if (streq(word, array_short_name(array->name)))
		return true;
	return !array->link[0] && array->version != SUPER_0_90 && !strchr(word, '/') &&
	       gather_peer(array, &super, &bitmap, IGNORED) == 0 &&
	       (streq(word, super.name) || streq(word, array_short_name(super.name)));
}

static int no_such_array(const char *word, const array_list *arrays, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };

	const bool is_pool = list_any(array, arrays, tier_is_of(array->name, &array->uuid, word));

	list_each (array, arrays)
		if (!is_pool || tier_is_of(array->name, &array->uuid, word))
			strings_add(&names, printable(array->name).text);

	AUTO_FREE char *known = strings_join(&names, ", ");

	if (is_pool) {
		error_set(err, ERROR_REFUSED, "pool", "%s is a pool, and this is done tier by tier",
			  shell_word(word).text);
		error_set_hint(err, "Name one of its tiers: %s", known);
		return -ENOENT;
	}
	error_set(err, ERROR_FAILED, code_name(CODE_NO_SUCH_ARRAY), "no running array is called %s",
		  shell_word(word).text);
	error_set_hint(err, "%s%s%sTo see those that are stopped: mdkeep examine --all",
		       names.count ? "There is: " : "", known, names.count ? "\n" : "");
	return -ENOENT;
}

static int search_arrays(const char *word, struct array *found, struct error *err)
{
	bool (*const tests[])(const struct array *, const char *) = { array_is_called, was_created_as };
	AUTO(arrays_free) array_list arrays = { 0 };

	TRY(gather_arrays(&arrays, err));
	array_each (test, tests) {
		const struct array *match = NULL;

		list_each (array, &arrays) {
			if (!*word || !(*test)(array, word))
				continue;
			if (match)
				return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS),
							      "%s could be %s or %s", shell_word(word).text,
							      match->device, array->device),
						 err, "Name it by its device.");
			match = array;
		}
		if (match) {
			*found = array_copy(match);
			return 0;
		}
	}
	return no_such_array(word, &arrays, err);
}

int gather_array(const char *word, struct array *array, struct error *err)
{
	AUTO(map_free) map_list map = map_read();
	const struct strbuf node = likely_node(&map, word);

	if (node.text[0] && read_node(&map, node.text, array, err) == 0) {
		if (strchr(word, '/') || array_is_called(array, word))
			return 0;
		array_free(array);
	}
	return search_arrays(word, array, err);
}

struct namespace gather_namespace(struct context *context, const array_list *arrays, const struct uuid *own)
{
	struct namespace names = { .arrays = arrays, .host = context_host(context) };
	uint32_t minor;

	list_each (line, &context_conf(context)->arrays)
		if (conf_array_minor(line, &minor) &&
		    !(own && line->has_uuid && uuid_equal(own, &line->uuid)))
			*list_add(&names.reserved) = minor;
	return names;
}

void namespace_free(struct namespace *names)
{
	list_clear(&names->reserved);
}
