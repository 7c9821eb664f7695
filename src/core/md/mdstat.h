/* /proc/mdstat: the few things that only it tells, and its notice of every change in any array. */
#pragma once

#include "model/array.h"

struct mdstat_entry {
	char node[DISK_NAME_BYTES];
	char *headline; /* the line that names the array and its members */
	bool is_inactive;
	bool has_position; /* of a running sync; sysfs shows that only at checkpoints */
	uint64_t done_sectors;
	uint64_t total_sectors;
};

/* A zeroed one is that of a machine without the driver. */
struct mdstat {
	struct text text;
	LIST(struct mdstat_entry) entries; /* the newest array first */
};

/* For poll(), which gives POLLPRI after a change; or -1 without the driver. */
int mdstat_open(void);
/* Reading also arms the descriptor for the next change. */
struct mdstat mdstat_read_open(int fd);
struct mdstat mdstat_read(void);
struct mdstat mdstat_parse(const char *text);
void mdstat_free(struct mdstat *mdstat);

/* Gives NULL if the node is not listed. */
const struct mdstat_entry *mdstat_find(const struct mdstat *mdstat, const char *node);
bool mdstat_has_personality(const struct mdstat *mdstat, enum level level);
