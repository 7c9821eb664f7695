#include "md/mdstat.h"

#include "md/md.h"
#include "os/clock.h"
#include "os/file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define HIDDEN_POSITION 2
#define MDSTAT "/proc/mdstat"

/* "[=>....]  recovery =  3.2% (1024/31744) finish=0.4min", in KiB. */
static void parse_position(const char *line, struct mdstat_entry *entry)
{
	const char *figures = strstr(line, "% (");
	char *end;

	if (!figures)
		return;
	entry->done_sectors = 2 * strtoull(figures + strlen("% ("), &end, 10);
	entry->has_position = *end == '/';
	entry->total_sectors = entry->has_position ? 2 * strtoull(end + 1, NULL, 10) : 0;
}

struct mdstat mdstat_parse(const char *text)
{
	AUTO(strings_free) string_list lines = { 0 };
	struct mdstat_entry *entry = NULL;
	struct mdstat mdstat = { 0 };

	text_add(&mdstat.text, text);
	strings_split(&lines, text, "\n");
	list_each (line, &lines) {
		const char *colon = after_prefix(*line, "md") ? strstr(*line, " : ") : NULL;

		if (colon) {
			entry = list_add(&mdstat.entries);
			string_copy(entry->node, MIN(sizeof(entry->node), (size_t)(colon - *line) + 1),
				    *line);
			entry->is_inactive = after_prefix(colon, " : inactive") != NULL;
			entry->headline = TAKE(*line);
		} else if (entry) {
			parse_position(*line, entry);
		}
	}
	return mdstat;
}

int mdstat_open(void)
{
	return open(MDSTAT, O_RDONLY | O_CLOEXEC);
}

struct mdstat mdstat_read_open(int fd)
{
	AUTO(text_free) struct text text = { 0 };
	char block[4096];
	ssize_t length;

	while ((length = pread(fd, block, sizeof(block), (off_t)text.length)) > 0)
		text_add_bytes(&text, block, (size_t)length);
	return mdstat_parse(text_string(&text));
}

struct mdstat mdstat_read(void)
{
	AUTO_CLOSE int fd = mdstat_open();

	return mdstat_read_open(fd);
}

void mdstat_free(struct mdstat *mdstat)
{
	list_each (entry, &mdstat->entries)
		free(entry->headline);
	list_clear(&mdstat->entries);
	text_free(&mdstat->text);
}

const struct mdstat_entry *mdstat_find(const struct mdstat *mdstat, const char *node)
{
	return list_find(entry, &mdstat->entries, streq(entry->node, node));
}

bool mdstat_has_personality(const struct mdstat *mdstat, enum level level)
{
	const char *text = text_string(&mdstat->text);
	const char *found = strstr(text, strbuf("[%s]", level_name(level)).text);

	return found && found < strchrnul(text, '\n');
}

bool md_read_position(const char *node, uint64_t *done_sectors, uint64_t *total_sectors)
{
	AUTO(mdstat_free) struct mdstat mdstat = mdstat_read();
	const struct mdstat_entry *entry = mdstat_find(&mdstat, node);

	if (!entry || !entry->has_position)
		return false;
	*done_sectors = entry->done_sectors;
	*total_sectors = entry->total_sectors;

	struct strbuf completed;

	/* While a reshape waits for a checkpoint halfway to sync_max, the kernel shows it at its start. */
	if (*done_sectors <= HIDDEN_POSITION && md_get(node, "sync_completed", &completed) == 0)
		*done_sectors = MAX(*done_sectors, strtoull(completed.text, NULL, 10));
	return true;
}

int md_read_numbers(struct array *array, struct error *err)
{
	AUTO(mdstat_free) struct mdstat mdstat = mdstat_read();
	AUTO(strings_free) string_list words = { 0 };
	const struct mdstat_entry *entry = mdstat_find(&mdstat, array->node);

	if (!entry)
		return error_errno(err, ENOENT, "%s is not in " MDSTAT, array->node);
	strings_split(&words, entry->headline, " ");
	list_each (word, &words) {
		AUTO(strings_free) string_list parts = { 0 };
		uint32_t number;

		/* "sda1[2](F)" */
		strings_split(&parts, *word, "[]");
		if (parts.count < 2 || !parse_u32(parts.items[1], &number))
			continue;
		list_each (member, &array->members)
			if (streq(disk_md_name(&member->disk), parts.items[0]))
				member->number = (int)number;
	}
	return 0;
}

void md_await_event(int milliseconds)
{
	/* It stays open, so that an event between two calls ends the second at once. */
	static _Thread_local int fd = -1;
	char byte;

	if (fd < 0)
		fd = mdstat_open();

	struct pollfd watch = { .fd = fd, .events = POLLPRI };

	/* Reading arms it again. */
	if (poll(&watch, 1, milliseconds) > 0 && pread(fd, &byte, 1, 0) < 0)
		sleep_ms((uint64_t)milliseconds);
}
