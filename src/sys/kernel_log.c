#include "sys/kernel_log.h"

#include "base/text.h"

#include <fcntl.h>
#include <unistd.h>

#define MOST_LINES 8

int kernel_log_open(void)
{
	const int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0)
		lseek(fd, 0, SEEK_END);
	return fd;
}

void kernel_log_explain(int log_fd, struct error *err)
{
	char record[8192];
	ssize_t length;

	for (int lines = 0; lines < MOST_LINES && (length = read(log_fd, record, sizeof(record) - 1)) > 0;) {
		record[length] = '\0';
		record[strcspn(record, "\n")] = '\0';

		/* "PRIORITY,SEQUENCE,TIME,FLAGS;TEXT" */
		const char *text = strstr(record, ";md");

		if (text && !strstr(text, "operational as raid disk")) {
			error_add_line(err, "the kernel says: %s", printable(text + 1).text);
			lines++;
		}
	}
}
