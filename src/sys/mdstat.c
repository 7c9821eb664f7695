/* The few things that only /proc/mdstat tells. */
#include "sys/md.h"

#include "base/units.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define MDSTAT "/proc/mdstat"
#define MDSTAT_MAX_BYTES (16 * MIB)

/* The words of an array's paragraph. */
static int read_words(const char *node, string_list *words, struct error *err)
{
	AUTO(text_free) struct text text = { 0 };

	TRY(file_read(MDSTAT, MDSTAT_MAX_BYTES, &text, err));

	char *start = text.data ? strstr(text.data, phrase("\n%s : ", node).text) : NULL;

	if (!start)
		return error_errno(err, ENOENT, "%s is not in " MDSTAT, node);

	char *next = strstr(start + 1, "\nmd");

	if (next)
		*next = '\0';
	strings_split(words, start, " \t\n");
	return 0;
}

bool md_read_position(const char *node, uint64_t *done_sectors, uint64_t *total_sectors)
{
	AUTO(strings_free) string_list words = { 0 };
	struct error ignored;

	if (read_words(node, &words, &ignored) < 0)
		return false;
	list_each (word, &words) {
		AUTO(strings_free) string_list numbers = { 0 };
		uint64_t done_kib, total_kib;

		/* "(1024/31744)" */
		if (**word == '(')
			strings_split(&numbers, *word, "(/)");
		if (numbers.count == 2 && parse_u64(numbers.items[0], &done_kib) &&
		    parse_u64(numbers.items[1], &total_kib)) {
			*done_sectors = 2 * done_kib;
			*total_sectors = 2 * total_kib;
			return true;
		}
	}
	return false;
}

int md_read_numbers(struct array *array, struct error *err)
{
	AUTO(strings_free) string_list words = { 0 };

	TRY(read_words(array->node, &words, err));
	list_each (word, &words) {
		AUTO(strings_free) string_list parts = { 0 };
		uint32_t number;

		/* "sda1[2](F)" */
		strings_split(&parts, *word, "[]");
		if (parts.count < 2 || !parse_u32(parts.items[1], &number))
			continue;
		list_each (member, &array->members)
			if (streq(member->disk.name, parts.items[0]))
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
		fd = open(MDSTAT, O_RDONLY | O_CLOEXEC);

	struct pollfd watch = { .fd = fd, .events = POLLPRI };

	/* Reading arms it again. */
	if (poll(&watch, 1, milliseconds) > 0 && pread(fd, &byte, 1, 0) < 0)
		sleep_ms((uint64_t)milliseconds);
}
