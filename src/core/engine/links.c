#include "engine/links.h"

#include "block/udev.h"
#include "os/file.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINK_DIRECTORY "/dev/md/"

static _Thread_local LIST(struct array_ref) started;

/* The last part of what the link points to; empty if it is no link. */
static struct strbuf link_target(const char *link)
{
	struct strbuf target = { 0 };

	if (readlink(link, target.text, sizeof(target.text) - 1) < 0)
		return (struct strbuf){ 0 };

	const char *slash = strrchr(target.text, '/');

	return slash ? strbuf("%s", slash + 1) : target;
}

static string_list all_links(void)
{
	AUTO(strings_free) string_list names = { 0 };
	string_list links = { 0 };

	directory_list(LINK_DIRECTORY, &names, IGNORED);
	list_each (name, &names)
		strings_addf(&links, LINK_DIRECTORY "%s", *name);
	return links;
}

/* Empty if it has none. */
static struct strbuf link_to(const char *node)
{
	AUTO(strings_free) string_list links = all_links();
	char **link = list_find(each, &links, streq(link_target(*each).text, node));

	return strbuf("%s", link ? *link : "");
}

/* The kernel knows no UUID of a container or a volume, so only its metadata's word shows that a line is its
 * own. */
static const struct map_entry *external_entry(const map_list *map, const struct array *array)
{
	const struct external *external = &array->external;
	const struct map_entry *entry = map_find(map, array->node);

	if (!entry || !entry->metadata[0])
		return NULL;
	if (array_is_container(array))
		return streq(entry->metadata, external->format) ? entry : NULL;
	return streq(entry->metadata + 1, strbuf("%s/%" PRIu32, external->container, external->index).text)
		       ? entry
		       : NULL;
}

static void name_container(const map_list *map, struct external *external)
{
	const struct map_entry *entry = map_find(map, external->container);
	const bool is_listed = entry && streq(entry->metadata, external->format);
	const struct strbuf link = is_listed ? strbuf("%s", entry->path) : link_to(external->container);

	if (is_listed)
		external->container_uuid = entry->uuid;
	STRING_SET(external->container_path,
		   link.text[0] ? link.text : strbuf("/dev/%s", external->container).text);
}

void links_name(const map_list *map, struct array *array)
{
	const bool is_external = array->metadata == METADATA_EXTERNAL;
	const struct map_entry *entry = is_external ? external_entry(map, array) : map_find(map, array->node);

	if (is_external)
		name_container(map, &array->external);
	if (entry && (array->state == ARRAY_INACTIVE || is_external) && uuid_is_null(&array->uuid))
		array->uuid = entry->uuid;
	if (!entry || (array->metadata == METADATA_NATIVE && !uuid_equal(&entry->uuid, &array->uuid)))
		STRING_SET(array->link, link_to(array->node).text);
	else if (after_prefix(entry->path, LINK_DIRECTORY))
		STRING_SET(array->link, entry->path);
	if (array->link[0])
		STRING_SET(array->name, after_prefix(array->link, LINK_DIRECTORY));
}

int links_record(const struct array_ref *refs, size_t count, struct error *err)
{
	AUTO(map_free) map_list entries = { 0 };

	for (const struct array_ref *ref = refs; ref < refs + count; ref++) {
		struct map_entry *entry = list_add(&entries);

		entry->uuid = ref->uuid;
		STRING_SET(entry->node, ref->node);
		STRING_SET(entry->metadata,
			   ref->external[0] ? ref->external : super_version_name(ref->version));
		STRING_SET(entry->path, ref->link[0] ? ref->link : strbuf("/dev/%s", ref->node).text);
	}
	return count ? map_set(&entries, err) : 0;
}

static void make_link(const struct array_ref *ref)
{
	const struct strbuf target = link_target(ref->link);

	if (!ref->link[0] || streq(target.text, ref->node))
		return;
	/* No running array has the name, so a link that is there is stale. */
	if (target.text[0])
		unlink(ref->link);
	mkdir(LINK_DIRECTORY, 0755);
	if (symlink(strbuf("../%s", ref->node).text, ref->link) < 0)
		return;
}

void links_make(const struct array_ref *ref)
{
	make_link(ref);
	*list_add(&started) = *ref;
}

void links_drop(const char *node)
{
	AUTO(strings_free) string_list links = all_links();

	list_each (link, &links) {
		const struct strbuf target = link_target(*link);
		const char *rest = after_prefix(target.text, node);

		if (rest && (!*rest || (rest[0] == 'p' && isdigit((uint8_t)rest[1]))))
			unlink(*link);
	}
	list_remove_if(ref, &started, streq(ref->node, node));
	/* A line that stays is harmless: it counts only while its node holds its UUID. */
	map_remove(node, IGNORED);
}

void links_settle(void)
{
	udev_settle();
	list_each (ref, &started)
		if (access(strbuf("/sys/block/%s/md", ref->node).text, F_OK) == 0 &&
		    access(ref->link, F_OK) < 0)
			make_link(ref);
	list_clear(&started);
}
