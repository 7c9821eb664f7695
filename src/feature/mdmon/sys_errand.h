/*
 * Writes to a volume's attributes that take md's lock, or wait for the volume's I/O. Either may in turn be
 * waiting for the monitor, so they are made on another thread.
 */
#pragma once

#include "mdmon/model.h"
#include "model/placement.h"

/* One series of such writes at a time. */
struct errand {
	struct errand_work *work; /* being put together, or under way */
	struct worker *worker;
	uint64_t retry_ms; /* by clock_ms() */
	unsigned failures; /* in a row */
};

/* Collects work that has ended. Gives whether there was any. */
bool errand_collect(struct errand *errand);
/* Whether it can take new work: none is under way, and none has just failed. */
bool errand_is_free(const struct errand *errand);

void errand_add(struct errand *errand, const char *attribute, const char *value);
void errand_add_duty(struct errand *errand, const struct seen_member *member, enum member_duty duty);
/* Gives the volume a disk to rebuild. It takes the placement over. */
void errand_add_rebuild(struct errand *errand, const struct disk *disk, const struct placement *placement);
/* Takes back what a monitor that was killed has left of such work. False if there is nothing. */
bool errand_add_cleanup(struct errand *errand, const struct seen_volume *seen);
/* Starts whatever was added. The eventfd is raised at its end. */
void errand_start(struct errand *errand, const char *node, int event);
void errand_free(struct errand *errand);
