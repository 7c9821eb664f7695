/* Who has a device in use. */
#include "block/disk.h"
#include "block/mounts.h"
#include "block/stack.h"
#include "os/file.h"

#include <fcntl.h>
#include <pthread.h>

bool disk_is_multipath_leg(const struct disk *disk)
{
	struct disk whole = *disk;

	if ((disk->whole != disk->number || !disk->number) && !disk_by_number(disk->whole, &whole))
		return false;

	AUTO(layers_free) layer_list holders = stack_holders(whole.name);

	return list_any(holder, &holders, holder->kind == LAYER_MULTIPATH);
}

static struct strbuf stacked_user(const char *name, bool *in_array)
{
	AUTO(layers_free) layer_list holders = stack_holders(name);

	if (!holders.count)
		return strbuf("%s", "");

	const struct layer *holder = holders.items;
	const struct strbuf mapped = stack_attribute(holder->name, "dm/name");

	if (disk_is_mapping_of_ours(holder->name))
		return stacked_user(holder->name, in_array);
	if (holder->kind == LAYER_ARRAY) {
		*in_array = true;
		return strbuf("a member of /dev/%s", holder->name);
	}
	if (mapped.text[0])
		return strbuf("held by /dev/mapper/%s", printable(mapped.text).text);
	return strbuf("held by /dev/%s", holder->name);
}

static struct strbuf direct_user(const struct disk *disk, bool *in_array)
{
	const struct strbuf user = stacked_user(disk->name, in_array);

	if (user.text[0])
		return user;

	AUTO_FREE char *point = mount_point_of(disk->number);

	if (point)
		return strbuf("mounted on %s", printable(point).text);
	return strbuf("%s", swap_is_on(disk->number) ? "active swap" : "");
}

static struct strbuf partition_user(const struct disk *disk, bool *in_array)
{
	AUTO(layers_free) layer_list above = stack_above(disk->name, STACK_NEXT);

	list_each (layer, &above) {
		struct disk partition;

		if (layer->kind != LAYER_PARTITION || !disk_by_name(layer->name, &partition))
			continue;

		const struct strbuf user = direct_user(&partition, in_array);

		if (user.text[0])
			return strbuf("the disk of %s, which is %s", partition.path, user.text);
	}
	return strbuf("%s", "");
}

static struct strbuf whole_user(const struct disk *partition, bool *in_array)
{
	struct disk whole;

	if (!disk_by_number(partition->whole, &whole))
		return strbuf("%s", "");

	const struct strbuf user = direct_user(&whole, in_array);

	return user.text[0] ? strbuf("a part of %s, which is %s", whole.path, user.text) : user;
}

static struct strbuf image_user(const struct disk *image, bool *in_array)
{
	AUTO(strings_free) string_list names = { 0 };
	AUTO_FREE char *real = realpath(image->path, NULL);

	directory_list("/sys/block", &names, IGNORED);
	list_each (name, &names) {
		struct disk loop;

		if (!real || !after_prefix(*name, "loop") ||
		    !streq(stack_attribute(*name, "loop/backing_file").text, real))
			continue;
		if (disk_by_name(*name, &loop))
			stacked_user(loop.name, in_array);
		return strbuf("attached to %s", loop.path);
	}
	return strbuf("%s", "");
}

static bool is_claimed(const struct disk *disk)
{
	/* Two threads that try a disk and its partition would each find the other's claim. */
	static pthread_mutex_t trying = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&trying);

	int fd = open(disk->path, O_RDONLY | O_EXCL | O_NONBLOCK | O_CLOEXEC);
	const bool claimed = fd < 0 && errno == EBUSY;

	close_fd(&fd);
	pthread_mutex_unlock(&trying);
	return claimed;
}

struct strbuf disk_holder(const struct disk *disk, bool *in_array)
{
	bool unwanted = false;

	in_array = in_array ?: &unwanted;
	*in_array = false;
	if (disk->gone)
		return strbuf("%s", "");
	if (!disk->number)
		return image_user(disk, in_array);

	struct strbuf user = direct_user(disk, in_array);

	if (!user.text[0])
		user = disk->whole == disk->number ? partition_user(disk, in_array)
						   : whole_user(disk, in_array);
	/* A mapping of ours that md does not hold is about to go. */
	if (!user.text[0] && is_claimed(disk) && !disk_mapping(disk->name).text[0])
		user = strbuf("claimed by another program, or mounted where this one cannot see");
	return user;
}
