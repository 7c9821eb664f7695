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

/* NULL if no attempt is under way. */
static struct alert *being_sent(const struct spool *spool, const struct queue *queue)
{
	for (size_t i = queue->first; i < spool->alerts.count; i++)
		if (streq(spool->alerts.items[i].id, queue->sending))
			return &spool->alerts.items[i];
	return NULL;
}

static void alert_free(struct alert *alert)
{
	free(alert->line);
	strings_free(&alert->to);
}

static void count_on_queue(struct queue *queue, size_t position)
{
	queue->first = queue->count++ ? MIN(queue->first, position) : position;
}

static void remove_alert(struct spool *spool, struct alert *alert)
{
	const size_t position = (size_t)(alert - spool->alerts.items);

	alert_free(alert);
	list_remove(&spool->alerts, position);
	list_each (queue, &spool->queues)
		queue->first -= queue->first > position;
}

/* The alert is gone if no other queue waits for it. */
static void take_off_queue(struct spool *spool, struct alert *alert, struct queue *queue)
{
	if (!alert)
		return;
	for (size_t i = alert->to.count; i-- > 0;)
		if (streq(alert->to.items[i], queue->name)) {
			free(alert->to.items[i]);
			list_remove(&alert->to, i);
			queue->count--;
		}
	while (queue->count && !strings_contain(&spool->alerts.items[queue->first].to, queue->name))
		queue->first++;
	if (!alert->to.count)
		remove_alert(spool, alert);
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
	take_off_queue(spool, least, queue);
	queue->dropped++;
	return true;
}

void spool_add(struct spool *spool, struct alert alert, size_t limit)
{
	if (!alert.to.count || list_any(known, &spool->alerts, streq(known->id, alert.id))) {
		alert_free(&alert);
		return;
	}
	list_each (name, &alert.to)
		count_on_queue(spool_queue(spool, *name), spool->alerts.count);
	*list_add(&spool->alerts) = alert;
	list_each (queue, &spool->queues)
		while (queue->count > limit)
			if (!drop_least(spool, queue))
				break;
}

struct alert *spool_next(const struct spool *spool, const char *name)
{
	const struct queue *queue = spool_find_queue(spool, name);

	return queue && queue->count ? &spool->alerts.items[queue->first] : NULL;
}

size_t spool_count(const struct spool *spool, const char *name)
{
	const struct queue *queue = spool_find_queue(spool, name);

	return queue ? queue->count : 0;
}

void spool_delivered(struct spool *spool, struct queue *queue)
{
	take_off_queue(spool, being_sent(spool, queue), queue);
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
	if (queue->refusals >= MOST_REFUSALS && retry_hint->is_refusal && queue->count > 1) {
		take_off_queue(spool, being_sent(spool, queue), queue);
		queue->refusals = 0;
		queue->dropped++;
	}
	queue->sending[0] = '\0';
}

size_t spool_close_queue(struct spool *spool, const char *name, const string_list *heirs)
{
	list_each (heir, heirs)
		spool_queue(spool, *heir);

	struct queue *queue = spool_queue(spool, name);
	const size_t count = queue->count;

	while (queue->count) {
		struct alert *alert = &spool->alerts.items[queue->first];

		list_each (heir, heirs)
			if (!strings_contain(&alert->to, *heir)) {
				strings_add(&alert->to, *heir);
				count_on_queue(spool_find_queue(spool, *heir), queue->first);
			}
		take_off_queue(spool, alert, queue);
	}
	free(queue->name);
	list_remove(&spool->queues, (size_t)(queue - spool->queues.items));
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
