/* How a disk with checksums and its mapping are found from each other, by sysfs alone. */
#include "block/disk_checksums.h"

#include "block/disk.h"
#include "block/stack.h"
#include "os/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#define TITLE_PREFIX "mdkeep-"

struct strbuf disk_mapping_title(const struct disk *disk)
{
	/* A disk that is plugged in again may find its old mapping still there. */
	return strbuf(TITLE_PREFIX "%s-%016" PRIx64 "-%s", checksum_mode_name(disk_checksums(disk)),
		      disk->checksums.integrity.id, disk->name);
}

bool mapping_identify(const char *name, struct integrity *integrity)
{
	AUTO(strings_free) string_list words = { 0 };

	if (!after_prefix(name, "dm-"))
		return false;

	const struct strbuf title = stack_attribute(name, "dm/name");

	strings_split(&words, after_prefix(title.text, TITLE_PREFIX) ?: "", "-");
	if (words.count < 3 || !checksum_mode_parse(words.items[0]) || strlen(words.items[1]) != 16)
		return false;
	*integrity = (struct integrity){ .mode = checksum_mode_parse(words.items[0]),
					 .id = strtoull(words.items[1], NULL, 16) };
	return true;
}

bool disk_is_mapping_of_ours(const char *name)
{
	return mapping_identify(name, &(struct integrity){ 0 });
}

static struct strbuf mapping_of_unplugged(const char *name)
{
	AUTO(strings_free) string_list nodes = { 0 };
	struct stat link;

	directory_list("/sys/block", &nodes, IGNORED);
	list_each (node, &nodes)
		if (disk_is_mapping_of_ours(*node) &&
		    lstat(strbuf("/sys/block/%s/slaves/%s", *node, name).text, &link) == 0)
			return strbuf("%s", *node);
	return (struct strbuf){ 0 };
}

struct strbuf disk_mapping(const char *name)
{
	AUTO(layers_free) layer_list holders = stack_holders(name);

	list_each (holder, &holders)
		if (disk_is_mapping_of_ours(holder->name))
			return strbuf("%s", holder->name);
	return stack_attribute(name, "dev").text[0] ? (struct strbuf){ 0 } : mapping_of_unplugged(name);
}

bool disk_has_foreign_mapping(const char *name)
{
	AUTO(layers_free) layer_list holders = stack_holders(name);

	return list_any(holder, &holders,
			after_prefix(stack_attribute(holder->name, "dm/uuid").text, "CRYPT-INTEGRITY-") &&
				!disk_is_mapping_of_ours(holder->name));
}

int disk_open(const struct disk *disk, int flags)
{
	const struct strbuf mapping =
		disk_checksums(disk) && disk->number ? disk_mapping(disk->name) : (struct strbuf){ 0 };
	struct stat status;

	if (disk_checksums(disk) && !mapping.text[0])
		return -ENODEV;

	AUTO_CLOSE int fd =
		open(mapping.text[0] ? strbuf("/dev/%s", mapping.text).text : disk->path, flags | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0)
		return negative_errno(errno);
	/* The name may have passed to another device. */
	if (mapping.text[0] ? !streq(disk_mapping(disk->name).text, mapping.text)
	    : disk->number  ? !S_ISBLK(status.st_mode) || status.st_rdev != disk->number
			    : !S_ISREG(status.st_mode))
		return -ENODEV;
	return take_fd(&fd);
}
