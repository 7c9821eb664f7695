/* A running volume's attributes, kept open so that poll() tells of each change. */
#pragma once

#include "mdmon/model.h"

#include <poll.h>

typedef LIST(struct pollfd) poll_list;

enum volume_file {
	VOLUME_STATE,
	VOLUME_ACTION,
	VOLUME_COMPLETED,
	VOLUME_RESYNC_START,
	VOLUME_RESHAPE_POSITION,
	VOLUME_VERSION,
	VOLUME_FILES
};

enum member_file {
	MEMBER_FLAGS,
	MEMBER_NEW_BAD_BLOCKS,
	MEMBER_BAD_BLOCKS,
	MEMBER_SLOT,
	MEMBER_RECOVERY_START,
	MEMBER_OFFSET,
	MEMBER_FILES
};

struct member_files {
	int fds[MEMBER_FILES];
};

struct volume_watch {
	struct seen_volume seen;
	int fds[VOLUME_FILES];
	LIST(struct member_files) members; /* as in seen */
	bool is_gone;                      /* its files are; seen keeps what it showed last */
};

/* False unless it is a running volume of the container, with redundancy. */
bool volume_watch_open(struct volume_watch *watch, const char *node, const char *container);
void volume_watch_close(struct volume_watch *watch);
/*
 * Lists the members anew. After a failure it keeps the old list, as one that is left out would count as lost.
 */
bool volume_watch_scan(struct volume_watch *watch);
/* Reads all but the members' rows. False if a member has gone since the scan. */
bool volume_watch_read(struct volume_watch *watch);
void volume_watch_poll(const struct volume_watch *watch, bool only_members, poll_list *list);
/* Writes to "array_state" unless that has changed, as the word would start a volume that has been stopped. */
int volume_watch_answer(struct volume_watch *watch, const char *word);
