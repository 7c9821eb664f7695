/*
 * Writes to a volume's attributes that take md's lock, or wait for the volume's I/O. Either may in turn be
 * waiting for the monitor, so they are made on another thread.
 */
#pragma once

#include "mdmon/model.h"
#include "model/placement.h"

/* One series of such writes at a time. */
struct async_writer {
	struct async_work *work; /* being put together, or under way */
	struct worker *worker;
	uint64_t retry_ms; /* by clock_ms() */
	unsigned failures; /* in a row */
};

/* Collects work that has ended. Gives whether there was any. */
bool async_collect(struct async_writer *writer);
/* Whether it can take new work: none is under way, and none has just failed. */
bool async_is_free(const struct async_writer *writer);

void async_add(struct async_writer *writer, const char *attribute, const char *value);
void async_add_action(struct async_writer *writer, const struct seen_member *member,
		      enum member_action action);
/* Gives the volume a disk to rebuild. It takes the placement over. */
void async_add_rebuild(struct async_writer *writer, const struct disk *disk,
		       const struct placement *placement);
/* Takes back what a monitor that was killed has left of such work. False if there is nothing. */
bool async_add_cleanup(struct async_writer *writer, const struct seen_volume *seen);
/* Starts whatever was added. The eventfd is raised at its end. */
void async_start(struct async_writer *writer, const char *node, int event);
void async_free(struct async_writer *writer);
