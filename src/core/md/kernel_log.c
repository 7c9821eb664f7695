#include "md/kernel_log.h"

#include "base/list.h"
#include "base/text.h"
#include "os/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <syslog.h>
#include <unistd.h>

#define MOST_LINES 8

int kernel_log_open_whole(void)
{
	return open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int kernel_log_open(void)
{
	const int fd = kernel_log_open_whole();

	if (fd >= 0)
		lseek(fd, 0, SEEK_END);
	return fd;
}

bool kernel_log_next(int log_fd, struct kernel_line *line)
{
	char *record = line->record;
	ssize_t length;

	/* EPIPE says that lines were overwritten, and the next read goes on after them. */
	while ((length = read(log_fd, record, sizeof(line->record) - 1)) < 0 && errno == EPIPE)
		continue;
	if (length <= 0)
		return false;
	record[length] = '\0';
	record[strcspn(record, "\n")] = '\0';

	/* "PRIORITY,SEQUENCE,TIME,FLAGS;TEXT" */
	const char *sequence = strchr(record, ','), *text = strchr(record, ';');

	line->level = LOG_PRI((int)strtol(record, NULL, 10));
	line->sequence = sequence ? strtoull(sequence + 1, NULL, 10) : 0;
	line->text = text ? text + 1 : "";
	return true;
}

bool kernel_log_resync_ended_first(const char *node)
{
	AUTO_CLOSE int log_fd = kernel_log_open_whole();
	const struct strbuf own = strbuf("md/raid:%s: ", node), done = strbuf("md: %s: resync done", node);
	bool has_lost_disk = false, has_ended = false;
	struct kernel_line line;

	while (log_fd >= 0 && kernel_log_next(log_fd, &line)) {
		const char *news = after_prefix(line.text, own.text) ?: "";

		if (after_prefix(news, "raid level"))
			has_lost_disk = has_ended = false;
		has_lost_disk |= after_prefix(news, "Disk failure") != NULL;
		has_ended |= !has_lost_disk && after_prefix(line.text, done.text);
	}
	return has_ended;
}

/* "md127: ...", "md/raid1:md127: ..." and "md: md127 stopped." are all about md127. */
static bool names_other_array(const char *text, const char *node)
{
	AUTO(strings_free) string_list words = { 0 };
	bool names_any = false;

	strings_split(&words, text, " :,.");
	list_each (word, &words) {
		const char *rest = after_prefix(*word, "md") ?: "";

		names_any |= isdigit((unsigned char)*rest) || *rest == '_';
	}
	return names_any && !strings_contain(&words, node);
}

static bool bears_on(const struct kernel_line *line, const char *node)
{
	static const char *const routine[] = { "async del_gendisk", "echo current LBS" };

	array_each (words, routine)
		if (strstr(line->text, *words))
			return false;
	return after_prefix(line->text, "md") && line->level < LOG_INFO &&
	       !names_other_array(line->text, node);
}

void kernel_log_explain(int log_fd, const char *node, struct error *err)
{
	struct kernel_line line;

	for (int lines = 0; lines < MOST_LINES && kernel_log_next(log_fd, &line);) {
		if (bears_on(&line, node)) {
			error_add_line(err, "the kernel says: %s", printable(line.text).text);
			lines++;
		}
	}
}
