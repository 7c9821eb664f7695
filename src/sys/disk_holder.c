/* Who has a device in use. */
#include "base/units.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/sysfs.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define TABLE_LIMIT (64 * MIB)

/* The words of a line of mountinfo. The source is the second after the separator. */
enum {
	MOUNT_DEVICE = 2,
	MOUNT_POINT = 4,
	MOUNT_OPTIONAL = 6
};

static string_list names_in(const char *directory)
{
	string_list names = { 0 };
	struct error ignored;

	directory_list(directory, &names, &ignored);
	return names;
}

static string_list lines_of(const char *path)
{
	AUTO(text_free) struct text table = { 0 };
	string_list lines = { 0 };
	struct error ignored;

	if (file_read(path, TABLE_LIMIT, &table, &ignored) == 0)
		strings_split(&lines, text_string(&table), "\n");
	return lines;
}

static struct phrase directory_of(dev_t number)
{
	return phrase("/sys/dev/block/%u:%u", major(number), minor(number));
}

static string_list holders_of(dev_t number)
{
	return names_in(phrase("%s/holders", directory_of(number).text).text);
}

static struct phrase mapper_attribute(const char *name, const char *attribute)
{
	struct phrase value;

	sysfs_text(AT_FDCWD, phrase("/sys/class/block/%s/dm/%s", name, attribute).text, value.text,
		   sizeof(value.text));
	return value;
}

bool disk_is_multipath_leg(const struct disk *disk)
{
	AUTO(strings_free) string_list holders = holders_of(disk->whole);

	list_each (holder, &holders)
		if (after_prefix(*holder, "dm-") &&
		    after_prefix(mapper_attribute(*holder, "uuid").text, "mpath-"))
			return true;
	return false;
}

static struct phrase stacked_user(dev_t number, bool *in_array)
{
	AUTO(strings_free) string_list holders = holders_of(number);

	if (!holders.count)
		return phrase("%s", "");

	const char *holder = holders.items[0];
	const struct phrase mapped = mapper_attribute(holder, "name");

	if (after_prefix(holder, "md")) {
		*in_array = true;
		return phrase("a member of /dev/%s", holder);
	}
	if (mapped.text[0])
		return phrase("held by /dev/mapper/%s", printable(mapped.text).text);
	return phrase("held by /dev/%s", holder);
}

/* The kernel's tables write blanks and backslashes as three octal digits. */
static const char *unescape(char *word)
{
	char *out = word;

	for (const char *in = word; *in; in++) {
		if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return word;
}

static bool is_node_of(const char *path, dev_t number)
{
	struct stat status;

	return after_prefix(path, "/dev/") && stat(path, &status) == 0 && S_ISBLK(status.st_mode) &&
	       status.st_rdev == number;
}

static struct phrase mount_user(dev_t number)
{
	AUTO(strings_free) string_list lines = lines_of("/proc/self/mountinfo");
	const struct phrase digits = phrase("%u:%u", major(number), minor(number));

	list_each (line, &lines) {
		AUTO(strings_free) string_list words = { 0 };
		size_t separator = MOUNT_OPTIONAL;

		strings_split(&words, *line, " ");
		while (separator < words.count && !streq(words.items[separator], "-"))
			separator++;
		/* btrfs shows a number of its own, so the source counts too. */
		if (separator + 2 < words.count && (streq(words.items[MOUNT_DEVICE], digits.text) ||
						    is_node_of(unescape(words.items[separator + 2]), number)))
			return phrase("mounted on %s", printable(unescape(words.items[MOUNT_POINT])).text);
	}
	return phrase("%s", "");
}

static bool is_swap(dev_t number)
{
	AUTO(strings_free) string_list lines = lines_of("/proc/swaps");

	list_each (line, &lines) {
		(*line)[strcspn(*line, " \t")] = '\0';
		if (is_node_of(unescape(*line), number))
			return true;
	}
	return false;
}

static struct phrase direct_user(dev_t number, bool *in_array)
{
	struct phrase user = stacked_user(number, in_array);

	if (!user.text[0])
		user = mount_user(number);
	if (!user.text[0] && is_swap(number))
		user = phrase("active swap");
	return user;
}

static struct phrase partition_user(const struct disk *disk, bool *in_array)
{
	AUTO(strings_free) string_list entries = names_in(directory_of(disk->number).text);

	list_each (entry, &entries) {
		struct disk partition;

		if (!after_prefix(*entry, disk->name) || !disk_by_name(*entry, &partition))
			continue;

		const struct phrase user = direct_user(partition.number, in_array);

		if (user.text[0])
			return phrase("the disk of %s, which is %s", partition.path, user.text);
	}
	return phrase("%s", "");
}

static struct phrase whole_user(const struct disk *partition, bool *in_array)
{
	const struct phrase user = direct_user(partition->whole, in_array);
	struct disk whole;

	if (!user.text[0] || !disk_by_number(partition->whole, &whole))
		return user;
	return phrase("a part of %s, which is %s", whole.path, user.text);
}

static struct phrase image_user(const struct disk *image, bool *in_array)
{
	AUTO(strings_free) string_list names = names_in("/sys/block");
	AUTO_FREE char *real = realpath(image->path, NULL);

	list_each (name, &names) {
		struct phrase backing;

		if (!real || !after_prefix(*name, "loop") ||
		    sysfs_text(AT_FDCWD, phrase("/sys/block/%s/loop/backing_file", *name).text, backing.text,
			       sizeof(backing.text)) < 0 ||
		    !streq(backing.text, real))
			continue;

		struct disk loop;

		if (disk_by_name(*name, &loop))
			stacked_user(loop.number, in_array);
		return phrase("attached to %s", loop.path);
	}
	return phrase("%s", "");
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

struct phrase disk_holder(const struct disk *disk, bool *in_array)
{
	bool unwanted = false;

	in_array = in_array ?: &unwanted;
	*in_array = false;
	if (disk->gone)
		return phrase("%s", "");
	if (!disk->number)
		return image_user(disk, in_array);

	struct phrase user = direct_user(disk->number, in_array);

	if (!user.text[0])
		user = disk->whole == disk->number ? partition_user(disk, in_array)
						   : whole_user(disk, in_array);
	if (!user.text[0] && is_claimed(disk))
		user = phrase("claimed by another program, or mounted where this one cannot see");
	return user;
}
