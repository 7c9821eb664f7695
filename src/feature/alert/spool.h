/* Alerts that some destination has yet to take. Each destination has a queue, and takes them in order. */
#pragma once

#include "alert/deliver.h"

#define ALERT_ID_BYTES 33

struct alert {
	char id[ALERT_ID_BYTES];
	char *line; /* the event's JSON */
	enum severity severity;
	bool is_kept;   /* never dropped from a full queue */
	string_list to; /* the queues that wait for it */
	uint64_t raised_ms;
	bool is_stored;
	bool is_being_stored;
};

struct queue {
	char *name;
	size_t count;                 /* of the alerts that it waits for */
	size_t first;                 /* the position of the oldest of them, if there are any */
	char sending[ALERT_ID_BYTES]; /* the alert of the attempt that is under way; or empty */
	uint32_t failures;            /* in a row */
	uint32_t refusals;            /* of the first alert */
	uint64_t retry_ms;
	struct strbuf error;
	uint64_t dropped; /* since that was last told */
	bool is_overflowing;
};

struct spool {
	LIST(struct alert) alerts;
	LIST(struct queue) queues;
};

/* The queue is made if there is none, which moves the others. */
struct queue *spool_queue(struct spool *spool, const char *name);
struct queue *spool_find_queue(const struct spool *spool, const char *name);
/* Takes the alert over. A queue that is over the limit then loses its oldest alert of the least severity. */
void spool_add(struct spool *spool, struct alert alert, size_t limit);
/* NULL if the queue is empty. */
struct alert *spool_next(const struct spool *spool, const char *name);
size_t spool_count(const struct spool *spool, const char *name);

/* Each ends the queue's attempt. */
void spool_delivered(struct spool *spool, struct queue *queue);
void spool_failed(struct spool *spool, struct queue *queue, const struct retry_hint *retry_hint,
		  const char *error, uint64_t now_ms);
/* Removes a queue and hands its alerts to the heirs. Gives how many it had. */
size_t spool_close_queue(struct spool *spool, const char *name, const string_list *heirs);
void spool_free(struct spool *spool);
