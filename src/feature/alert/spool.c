#include "alert/spool.h"

#include "base/units.h"

#define LONGEST_BACK_OFF (5 * MINUTE)
#define LONGEST_RETRY_AFTER DAY
/* An alert that the receiver calls malformed would block the lane for ever. These take over an hour. */
#define MOST_REFUSALS 20

struct lane *spool_find_lane(const struct spool *spool, const char *name)
{
	list_each (lane, &spool->lanes)
		if (streq(lane->name, name))
			return lane;
	return NULL;
}

struct lane *spool_lane(struct spool *spool, const char *name)
{
	struct lane *lane = spool_find_lane(spool, name);

	if (!lane) {
		lane = list_add(&spool->lanes);
		lane->name = xstrdup(name);
	}
	return lane;
}

static struct alert *spool_find(const struct spool *spool, const char *id)
{
	list_each (alert, &spool->alerts)
		if (streq(alert->id, id))
			return alert;
	return NULL;
}

static void alert_free(struct alert *alert)
{
	free(alert->line);
	strings_free(&alert->to);
}

/* The alert is gone if no other lane waits for it. */
static void take_off_lane(struct spool *spool, struct alert *alert, const char *lane)
{
	if (!alert)
		return;
	for (size_t i = alert->to.count; i-- > 0;)
		if (streq(alert->to.items[i], lane)) {
			free(alert->to.items[i]);
			list_remove(&alert->to, i);
		}
	if (alert->to.count)
		return;
	alert_free(alert);
	list_remove(&spool->alerts, (size_t)(alert - spool->alerts.items));
}

static bool drop_least(struct spool *spool, struct lane *lane)
{
	struct alert *least = NULL;

	list_each (alert, &spool->alerts)
		if (!alert->is_kept && (!least || alert->severity < least->severity) &&
		    !streq(alert->id, lane->sending) && strings_contain(&alert->to, lane->name))
			least = alert;
	if (!least)
		return false;
	take_off_lane(spool, least, lane->name);
	lane->dropped++;
	return true;
}

void spool_add(struct spool *spool, struct alert alert, size_t limit)
{
	if (!alert.to.count || spool_find(spool, alert.id)) {
		alert_free(&alert);
		return;
	}
	list_each (name, &alert.to)
		spool_lane(spool, *name);
	*list_add(&spool->alerts) = alert;
	list_each (lane, &spool->lanes)
		while (spool->alerts.count > limit && spool_count(spool, lane->name) > limit)
			if (!drop_least(spool, lane))
				break;
}

struct alert *spool_next(const struct spool *spool, const char *lane)
{
	list_each (alert, &spool->alerts)
		if (strings_contain(&alert->to, lane))
			return alert;
	return NULL;
}

size_t spool_count(const struct spool *spool, const char *lane)
{
	size_t count = 0;

	list_each (alert, &spool->alerts)
		count += strings_contain(&alert->to, lane);
	return count;
}

void spool_delivered(struct spool *spool, struct lane *lane)
{
	take_off_lane(spool, spool_find(spool, lane->sending), lane->name);
	lane->sending[0] = lane->error.text[0] = '\0';
	lane->failures = lane->refusals = 0;
	lane->retry_ms = 0;
}

void spool_failed(struct spool *spool, struct lane *lane, const struct rebuff *rebuff, const char *error,
		  uint64_t now_ms)
{
	const uint64_t back_off = MIN(UINT64_C(1) << MIN(lane->failures, 16), LONGEST_BACK_OFF);
	const uint64_t asked = MIN(rebuff->wait_seconds, LONGEST_RETRY_AFTER);

	lane->failures++;
	lane->refusals += rebuff->is_refusal;
	lane->error = printable(error);
	lane->retry_ms = now_ms + 1000 * MAX(back_off, asked);
	if (lane->refusals >= MOST_REFUSALS && rebuff->is_refusal && spool_count(spool, lane->name) > 1) {
		take_off_lane(spool, spool_find(spool, lane->sending), lane->name);
		lane->refusals = 0;
		lane->dropped++;
	}
	lane->sending[0] = '\0';
}

size_t spool_close_lane(struct spool *spool, const char *name, const string_list *heirs)
{
	AUTO_FREE char *closed = xstrdup(name);
	struct lane *lane = spool_lane(spool, closed);
	const size_t count = spool_count(spool, closed);

	free(lane->name);
	list_remove(&spool->lanes, (size_t)(lane - spool->lanes.items));
	for (struct alert *alert; (alert = spool_next(spool, closed));) {
		list_each (heir, heirs)
			if (!strings_contain(&alert->to, *heir))
				strings_add(&alert->to, *heir);
		take_off_lane(spool, alert, closed);
	}
	return count;
}

void spool_free(struct spool *spool)
{
	list_each (alert, &spool->alerts)
		alert_free(alert);
	list_each (lane, &spool->lanes)
		free(lane->name);
	list_clear(&spool->alerts);
	list_clear(&spool->lanes);
}
