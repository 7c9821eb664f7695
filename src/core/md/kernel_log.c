#include "md/kernel_log.h"

#include "base/text.h"
#include "os/file.h"

#include <fcntl.h>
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

void kernel_log_explain(int log_fd, struct error *err)
{
	struct kernel_line line;

	for (int lines = 0; lines < MOST_LINES && kernel_log_next(log_fd, &line);) {
		if (after_prefix(line.text, "md") && !strstr(line.text, "operational as raid disk")) {
			error_add_line(err, "the kernel says: %s", printable(line.text).text);
			lines++;
		}
	}
}
