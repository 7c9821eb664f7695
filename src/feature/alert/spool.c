#include "alert/spool.h"

#include "base/units.h"

#define LONGEST_BACK_OFF (5 * MINUTE)
#define LONGEST_RETRY_AFTER DAY
/* An alert that the receiver calls malformed would block the queue for ever. These take over an hour. */
#define MOST_REFUSALS 20

struct queue *spool_find_queue(const struct spool *spool, const char *name)
{
	return list_find(queue, &spool->queues, streq(queue->name, name));
}

struct queue *spool_queue(struct spool *spool, const char *name)
{
	struct queue *queue = spool_find_queue(spool, name);

	if (!queue) {
		queue = list_add(&spool->queues);
		queue->name = xstrdup(name);
	}
	return queue;
}

static struct alert *spool_find(const struct spool *spool, const char *id)
{
	return list_find(alert, &spool->alerts, streq(alert->id, id));
}

static void alert_free(struct alert *alert)
{
	free(alert->line);
	strings_free(&alert->to);
}

/* The alert is gone if no other queue waits for it. */
static void take_off_queue(struct spool *spool, struct alert *alert, const char *queue)
{
	if (!alert)
		return;
	for (size_t i = alert->to.count; i-- > 0;)
		if (streq(alert->to.items[i], queue)) {
			free(alert->to.items[i]);
			list_remove(&alert->to, i);
		}
	if (alert->to.count)
		return;
	alert_free(alert);
	list_remove(&spool->alerts, (size_t)(alert - spool->alerts.items));
}

static bool drop_least(struct spool *spool, struct queue *queue)
{
	struct alert *least = NULL;

	list_each (alert, &spool->alerts)
		if (!alert->is_kept && (!least || alert->severity < least->severity) &&
		    !streq(alert->id, queue->sending) && strings_contain(&alert->to, queue->name))
			least = alert;
	if (!least)
		return false;
	take_off_queue(spool, least, queue->name);
	queue->dropped++;
	return true;
}

void spool_add(struct spool *spool, struct alert alert, size_t limit)
{
	if (!alert.to.count || spool_find(spool, alert.id)) {
		alert_free(&alert);
		return;
	}
	list_each (name, &alert.to)
		spool_queue(spool, *name);
	*list_add(&spool->alerts) = alert;
	list_each (queue, &spool->queues)
		while (spool->alerts.count > limit && spool_count(spool, queue->name) > limit)
			if (!drop_least(spool, queue))
				break;
}

struct alert *spool_next(const struct spool *spool, const char *queue)
{
	return list_find(alert, &spool->alerts, strings_contain(&alert->to, queue));
}

size_t spool_count(const struct spool *spool, const char *queue)
{
	return list_sum(size_t, alert, &spool->alerts, strings_contain(&alert->to, queue));
}

void spool_delivered(struct spool *spool, struct queue *queue)
{
	take_off_queue(spool, spool_find(spool, queue->sending), queue->name);
	queue->sending[0] = queue->error.text[0] = '\0';
	queue->failures = queue->refusals = 0;
	queue->retry_ms = 0;
}

void spool_failed(struct spool *spool, struct queue *queue, const struct retry_hint *retry_hint,
		  const char *error, uint64_t now_ms)
{
	const uint64_t back_off = MIN(UINT64_C(1) << MIN(queue->failures, 16), LONGEST_BACK_OFF);
	const uint64_t asked = MIN(retry_hint->wait_seconds, LONGEST_RETRY_AFTER);

	queue->failures++;
	queue->refusals += retry_hint->is_refusal;
	queue->error = printable(error);
	queue->retry_ms = now_ms + 1000 * MAX(back_off, asked);
	if (queue->refusals >= MOST_REFUSALS && retry_hint->is_refusal &&
	    spool_count(spool, queue->name) > 1) {
		take_off_queue(spool, spool_find(spool, queue->sending), queue->name);
		queue->refusals = 0;
		queue->dropped++;
	}
	queue->sending[0] = '\0';
}

size_t spool_close_queue(struct spool *spool, const char *name, const string_list *heirs)
{
	AUTO_FREE char *closed = xstrdup(name);
	struct queue *queue = spool_queue(spool, closed);
	const size_t count = spool_count(spool, closed);

	free(queue->name);
	list_remove(&spool->queues, (size_t)(queue - spool->queues.items));
	for (struct alert *alert; (alert = spool_next(spool, closed));) {
		list_each (heir, heirs)
			if (!strings_contain(&alert->to, *heir))
				strings_add(&alert->to, *heir);
		take_off_queue(spool, alert, closed);
	}
	return count;
}

void spool_free(struct spool *spool)
{
	list_each (alert, &spool->alerts)
		alert_free(alert);
	list_each (queue, &spool->queues)
		free(queue->name);
	list_clear(&spool->alerts);
	list_clear(&spool->queues);
}
