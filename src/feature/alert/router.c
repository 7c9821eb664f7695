#include "alert/router.h"

#include "base/hash.h"
#include "base/units.h"
#include "view/event.h"

#define CLUSTER_ID_SECONDS 900
/* A thing that has not happened for this long has stopped flapping. */
#define CALM_MS (1000 * HOUR)
#define FIRST_HOLD_MS UINT64_C(15000)
#define LONGEST_HOLD_MS (15000 * MINUTE)

static uint64_t hash_fields(uint64_t hash, json_object *event)
{
	static const char *const paths[] = { "event", "severity", "array.uuid", "array.device",
					     "destination" };
	/* A disk that comes back often does so under a new name. */
	const char *disk =
		json_text_at(event, json_at(event, "member.serial") ? "member.serial" : "member.device");

	array_each (path, paths)
		hash = hash_add(hash, json_text_at(event, *path), strlen(json_text_at(event, *path)) + 1);
	return hash_add(hash, disk, strlen(disk));
}

static struct strbuf make_id(const struct router *router, uint64_t hash, uint64_t number)
{
	const uint64_t parts[] = { number, router->seed, router->boot };
	const uint64_t first = hash_add(hash, parts, sizeof(parts));

	return strbuf("%016" PRIx64 "%016" PRIx64, first, hash_add(first, parts, sizeof(parts)));
}

json_object *router_identify(const struct router *router, const struct event *event)
{
	json_object *object = json_event(event);

	if (event->occurrence && event->array.sharing.kind != SHARING_CLUSTERED)
		json_set_text(object, "id",
			      make_id(router, hash_string(event->name), event->occurrence).text);
	return object;
}

/*
 * Each node of a cluster tells of a failure, as none knows whether the others have a monitor. They come to
 * one id, from what they all see: the array, the event, the disk, the quarter of the hour and the count
 * within it.
 */
static struct strbuf cluster_id(struct router *router, json_object *event)
{
	const int64_t quarter = router->now / CLUSTER_ID_SECONDS;
	const struct strbuf facts =
		strbuf("%s %s %s %" PRId64, json_text_at(event, "array.uuid"), json_text_at(event, "event"),
		       json_text_at(event, "member.serial"), quarter);
	const uint64_t key = hash_string(facts.text);

	if (router->cluster_quarter != quarter)
		list_clear(&router->cluster_keys);
	router->cluster_quarter = quarter;
	*list_add(&router->cluster_keys) = key;
	return make_id(&(struct router){ 0 }, key,
		       list_sum(uint64_t, known, &router->cluster_keys, *known == key));
}

/* Not random: an event that is raised again, because a kill came before it was stored, gets the same id. */
static struct strbuf next_id(struct router *router, json_object *event)
{
	if (json_flag_at(event, "array.clustered"))
		return cluster_id(router, event);
	return make_id(router, hash_fields(HASH_START, event), ++router->sequence);
}

/* A recovery notice goes wherever the fault went. */
static enum severity weight_of(json_object *event)
{
	enum severity weight = json_event_severity(event);

	json_each (cause, json_at(event, "resolves"))
		weight = MAX(weight, json_event_severity(cause));
	return weight;
}

static bool takes(const struct destination *destination, json_object *event)
{
	const char *name = json_text_at(event, "event");
	const bool is_progress = after_prefix(name, "Rebuild") && strlen(name) == strlen("RebuildNN");

	if (destination->only_events &&
	    !strstr(destination->only_events, strbuf(" %s ", is_progress ? "RebuildNN" : name).text))
		return false;
	if (json_flag_at(event, "muted") && destination_is_outward(destination))
		return false;
	/* Programs that were written for mdadm expect a call for each array. */
	if (json_flag_at(event, "same_disk") && destination_is_outward(destination) &&
	    !destination->ignores_status)
		return false;
	/* That it cannot be reached is nothing to tell a destination, but what it has missed is. */
	if (destination_is_outward(destination) &&
	    streq(destination->name, json_text_at(event, "destination")))
		return streq(name, "AlertsDropped");
	return weight_of(event) >= destination->severity || streq(name, "TestMessage");
}

void router_spool(struct router *router, json_object *event, string_list to, bool is_stored)
{
	struct alert alert = {
		.line = xstrdup(json_line(event)),
		.severity = weight_of(event),
		.is_kept = streq(json_text_at(event, "event"), "AlertsDropped"),
		.to = to,
		.raised_ms = router->now_ms,
		.is_stored = is_stored,
	};

	STRING_SET(alert.id, json_text_at(event, "id"));
	spool_add(&router->spool, alert, router->config ? router->config->policy.spool_limit : SIZE_MAX);
	json_free(&event);
}

const struct mute *router_mute_of(const struct router *router, json_object *event)
{
	struct uuid array;

	return router->mutes.count && uuid_parse(json_text_at(event, "array.uuid"), &array)
		       ? mute_of(&router->mutes, &array)
		       : NULL;
}

bool router_mutes(const struct router *router, json_object *event)
{
	/* Whoever was told of a fault is told of its end. */
	json_each (cause, json_at(event, "resolves"))
		if (!json_flag_at(cause, "muted"))
			return false;
	/* No maintenance is meant to lose the array. */
	return mute_holds(router_mute_of(router, event), router->now) &&
	       !streq(json_text_at(event, "array.health"), health_name(HEALTH_FAILED));
}

void router_route(struct router *router, json_object *event)
{
	const struct strbuf id =
		json_at(event, "id") ? strbuf("%s", json_text_at(event, "id")) : next_id(router, event);
	string_list to = { 0 };

	if (router_mutes(router, event))
		json_set_bool(event, "muted", true);
	json_event_stamp(event, id.text, json_event_time(event) ?: router->now, router->host);
	list_each (destination, &router->config->destinations)
		if (takes(destination, event))
			strings_add(&to, destination->name);
	router_spool(router, event, to, false);
}

static bool is_calm(const struct router *router, const struct repetition *repetition)
{
	return router->now_ms - repetition->last_ms > CALM_MS;
}

static void forget_calm_repetitions(struct router *router)
{
	typeof(router->repetitions) all = TAKE(router->repetitions);

	index_free(&router->repetitions_by_key);
	list_each (repetition, &all)
		if (!is_calm(router, repetition)) {
			index_add(&router->repetitions_by_key, router->repetitions.count, repetition->key);
			*list_add(&router->repetitions) = *repetition;
		}
	list_clear(&all);
	router->forgotten_ms = router->now_ms;
}

static uint32_t count_repetition(struct router *router, uint64_t key)
{
	if (router->now_ms - router->forgotten_ms > CALM_MS)
		forget_calm_repetitions(router);

	struct repetition *repetition =
		index_find(each, &router->repetitions, &router->repetitions_by_key, key, each->key == key);

	if (!repetition) {
		index_add(&router->repetitions_by_key, router->repetitions.count, key);
		repetition = list_add(&router->repetitions);
	}
	*repetition = (struct repetition){ key, is_calm(router, repetition) ? 1 : repetition->count + 1,
					   router->now_ms };
	return repetition->count;
}

bool events_share_array(json_object *a, json_object *b)
{
	return streq(json_text_at(a, "array.uuid"), json_text_at(b, "array.uuid"));
}

static void release_held(struct router *router, size_t index)
{
	json_object *event = router->held.items[index].event;
	const int64_t repeats = json_number_at(event, "repeats");
	AUTO_FREE char *message = xasprintf("%s This is the latest of %" PRId64 " repeats.",
					    json_text_at(event, "message"), repeats);

	if (repeats > 1)
		json_set_text(event, "message", message);
	list_remove(&router->held, index);
	router_route(router, event);
}

static void tell_of_flapping(struct router *router, json_object *event, uint32_t count)
{
	json_object *notice = json_event_copy(event);
	AUTO_FREE char *message =
		xasprintf("%s has come %" PRIu32
			  " times in a short while; from now on its repeats are held back and summed "
			  "up. The latest: %s",
			  json_text_at(event, "event"), count, json_text_at(event, "message"));

	json_set(notice, "id", NULL);
	json_set_text(notice, "event", "Flapping");
	json_set_text(notice, "message", message);
	json_object_object_del(notice, "fault");
	router_route(router, notice);
}

/* Only the latest of a kind is kept. Those of an array leave together, in the order in which they came. */
static void hold(struct router *router, uint64_t key, json_object *event, uint32_t excess)
{
	struct held held = { key, event,
			     router->now_ms + MIN(FIRST_HOLD_MS << MIN(excess, 8), LONGEST_HOLD_MS) };
	uint64_t repeats = 1;

	for (size_t i = router->held.count; i-- > 0;) {
		struct held *other = &router->held.items[i];

		if (events_share_array(other->event, event))
			held.release_ms = other->release_ms;
		if (other->key == key) {
			repeats += (uint64_t)json_number_at(other->event, "repeats");
			json_free(&other->event);
			list_remove(&router->held, i);
		}
	}
	json_set_u64(event, "repeats", repeats);
	*list_add(&router->held) = held;
}

void router_raise(struct router *router, json_object *event)
{
	const uint32_t limit = router->is_stateless ? 0 : router->config->policy.flap_limit;
	const uint64_t key = hash_fields(HASH_START, event);
	const uint32_t count = limit ? count_repetition(router, key) : 0;

	json_set_time(event, "time", json_event_time(event) ?: router->now);
	if (count > limit) {
		if (count == limit + 1 && json_event_severity(event) > SEVERITY_INFO)
			tell_of_flapping(router, event, count);
		hold(router, key, event, count - limit - 1);
		return;
	}
	/* News that matters must not be followed by older news. */
	for (size_t i = 0; i < router->held.count && weight_of(event) > SEVERITY_INFO;)
		if (events_share_array(router->held.items[i].event, event))
			release_held(router, i);
		else
			i++;
	router_route(router, event);
}

uint64_t router_release(struct router *router, bool all)
{
	uint64_t next = NEVER;

	for (size_t i = 0; i < router->held.count;)
		if (all || router->held.items[i].release_ms <= router->now_ms) {
			release_held(router, i);
		} else {
			next = MIN(next, router->held.items[i].release_ms);
			i++;
		}
	return next;
}

void router_post_drop_notice(struct router *router, const char *queue, struct event event)
{
	json_object *object = json_event(&event);

	event_free(&event);
	json_set_text(object, "destination", queue);
	json_set_text(object, "advice", "mdkeep events");
	router_route(router, object);
}

/* Once when a queue begins to overflow, and with the sum when it has emptied. */
void router_tell_of_drops(struct router *router)
{
	list_each (queue, &router->spool.queues) {
		const struct strbuf name = printable(queue->name);

		if (!queue->dropped)
			continue;
		if (!spool_next(&router->spool, queue->name)) {
			const uint64_t dropped = TAKE(queue->dropped);

			queue->is_overflowing = false;
			router_post_drop_notice(router, queue->name,
						event_make("AlertsDropped", SEVERITY_WARNING, NULL, NULL,
							   "In all, %" PRIu64
							   " alert%s for %s had to be dropped.",
							   dropped, plural(dropped), name.text));
		} else if (!queue->is_overflowing) {
			queue->is_overflowing = true;
			router_post_drop_notice(
				router, queue->name,
				event_make("AlertsDropped", SEVERITY_WARNING, NULL, NULL,
					   "Alerts for %s are being dropped, the least severe first, "
					   "because it does not take them.",
					   name.text));
		}
	}
}
