/* The kernel says why it refused an array, and which reads it could not correct, only in its log. */
#pragma once

#include "base/error.h"

struct kernel_line {
	uint64_t sequence; /* rises within a boot */
	int level;         /* as in syslog.h */
	const char *text;  /* in the record */
	char record[8192];
};

/* A descriptor that reads what is logged from now on; negative if the log cannot be read. */
int kernel_log_open(void);
/* The same from the oldest line that the kernel still has. */
int kernel_log_open_whole(void);
/* False at the end; it never waits. */
bool kernel_log_next(int log_fd, struct kernel_line *line);
/* Whether the log shows that the array's resync ended before it lost any disk. */
bool kernel_log_resync_ended_first(const char *node);
/* Adds to the error what md has complained of since then, unless that was about another array. */
void kernel_log_explain(int log_fd, const char *node, struct error *err);
