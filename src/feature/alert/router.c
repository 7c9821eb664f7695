#include "alert/router.h"

#include "base/hash.h"
#include "base/units.h"
#include "view/event.h"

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

static struct phrase make_id(const struct desk *desk, uint64_t hash, uint64_t number)
{
	const uint64_t parts[] = { number, desk->seed, desk->boot };
	const uint64_t first = hash_add(hash, parts, sizeof(parts));

	return phrase("%016" PRIx64 "%016" PRIx64, first, hash_add(first, parts, sizeof(parts)));
}

json_object *desk_identify(const struct desk *desk, const struct event *event)
{
	json_object *object = json_event(event);

	if (event->occurrence)
		json_set_text(
			object, "id",
			make_id(desk, hash_of(event->name, strlen(event->name)), event->occurrence).text);
	return object;
}

/* Not random: an event that is raised again, because a kill came before it was stored, gets the same id. */
static struct phrase next_id(struct desk *desk, json_object *event)
{
	return make_id(desk, hash_fields(HASH_START, event), ++desk->sequence);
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
	    !strstr(destination->only_events, phrase(" %s ", is_progress ? "RebuildNN" : name).text))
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

void desk_spool(struct desk *desk, json_object *event, string_list to, bool is_stored)
{
	struct alert alert = {
		.line = xstrdup(json_line(event)),
		.severity = weight_of(event),
		.is_kept = streq(json_text_at(event, "event"), "AlertsDropped"),
		.to = to,
		.raised_ms = desk->now_ms,
		.is_stored = is_stored,
	};

	STRING_SET(alert.id, json_text_at(event, "id"));
	spool_add(&desk->spool, alert, desk->setup ? desk->setup->policy.spool_limit : SIZE_MAX);
	json_free(&event);
}

void desk_post(struct desk *desk, json_object *event)
{
	const struct phrase id =
		json_at(event, "id") ? phrase("%s", json_text_at(event, "id")) : next_id(desk, event);
	string_list to = { 0 };

	json_event_stamp(event, id.text, json_event_time(event) ?: desk->now, desk->host);
	list_each (destination, &desk->setup->destinations)
		if (takes(destination, event))
			strings_add(&to, destination->name);
	desk_spool(desk, event, to, false);
}

static uint32_t count_repetition(struct desk *desk, uint64_t key)
{
	for (size_t i = desk->repetitions.count; i-- > 0;)
		if (desk->now_ms - desk->repetitions.items[i].last_ms > CALM_MS)
			list_remove(&desk->repetitions, i);
	list_each (repetition, &desk->repetitions)
		if (repetition->key == key) {
			repetition->last_ms = desk->now_ms;
			return ++repetition->count;
		}
	*list_add(&desk->repetitions) = (struct repetition){ key, 1, desk->now_ms };
	return 1;
}

static bool same_array(json_object *a, json_object *b)
{
	return streq(json_text_at(a, "array.uuid"), json_text_at(b, "array.uuid"));
}

static void release_held(struct desk *desk, size_t index)
{
	json_object *event = desk->held.items[index].event;
	const int64_t repeats = json_number_at(event, "repeats");
	AUTO_FREE char *message = xasprintf("%s This is the latest of %" PRId64 " repeats.",
					    json_text_at(event, "message"), repeats);

	if (repeats > 1)
		json_set_text(event, "message", message);
	list_remove(&desk->held, index);
	desk_post(desk, event);
}

static void tell_of_flapping(struct desk *desk, json_object *event, uint32_t count)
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
	desk_post(desk, notice);
}

/* Only the latest of a kind is kept. Those of an array leave together, in the order in which they came. */
static void hold(struct desk *desk, uint64_t key, json_object *event, uint32_t excess)
{
	struct held held = { key, event,
			     desk->now_ms + MIN(FIRST_HOLD_MS << MIN(excess, 8), LONGEST_HOLD_MS) };
	uint64_t repeats = 1;

	for (size_t i = desk->held.count; i-- > 0;) {
		struct held *other = &desk->held.items[i];

		if (same_array(other->event, event))
			held.release_ms = other->release_ms;
		if (other->key == key) {
			repeats += (uint64_t)json_number_at(other->event, "repeats");
			json_free(&other->event);
			list_remove(&desk->held, i);
		}
	}
	json_set_u64(event, "repeats", repeats);
	*list_add(&desk->held) = held;
}

void desk_raise(struct desk *desk, json_object *event)
{
	const uint32_t limit = desk->like_mdadm ? 0 : desk->setup->policy.flap_limit;
	const uint64_t key = hash_fields(HASH_START, event);
	const uint32_t count = limit ? count_repetition(desk, key) : 0;

	json_set_time(event, "time", json_event_time(event) ?: desk->now);
	if (count > limit) {
		if (count == limit + 1 && json_event_severity(event) > SEVERITY_INFO)
			tell_of_flapping(desk, event, count);
		hold(desk, key, event, count - limit - 1);
		return;
	}
	/* News that matters must not be followed by older news. */
	for (size_t i = 0; i < desk->held.count && weight_of(event) > SEVERITY_INFO;)
		if (same_array(desk->held.items[i].event, event))
			release_held(desk, i);
		else
			i++;
	desk_post(desk, event);
}

uint64_t desk_release(struct desk *desk, bool all)
{
	uint64_t next = NEVER;

	for (size_t i = 0; i < desk->held.count;)
		if (all || desk->held.items[i].release_ms <= desk->now_ms) {
			release_held(desk, i);
		} else {
			next = MIN(next, desk->held.items[i].release_ms);
			i++;
		}
	return next;
}

static void post_drop_notice(struct desk *desk, const char *lane, struct event event)
{
	json_object *object = json_event(&event);

	event_free(&event);
	json_set_text(object, "destination", lane);
	json_set_text(object, "advice", "mdkeep events");
	desk_post(desk, object);
}

/* Once when a lane begins to overflow, and with the sum when it has emptied. */
void desk_tell_of_drops(struct desk *desk)
{
	list_each (lane, &desk->spool.lanes) {
		const struct phrase name = printable(lane->name);

		if (!lane->dropped)
			continue;
		if (!spool_next(&desk->spool, lane->name)) {
			const uint64_t dropped = TAKE(lane->dropped);

			lane->is_overflowing = false;
			post_drop_notice(desk, lane->name,
					 event_make("AlertsDropped", SEVERITY_WARNING, NULL, NULL,
						    "In all, %" PRIu64 " alert%s for %s had to be dropped.",
						    dropped, plural(dropped), name.text));
		} else if (!lane->is_overflowing) {
			lane->is_overflowing = true;
			post_drop_notice(
				desk, lane->name,
				event_make("AlertsDropped", SEVERITY_WARNING, NULL, NULL,
					   "Alerts for %s are being dropped, the least severe first, "
					   "because it does not take them.",
					   name.text));
		}
	}
}

static void close_lane(struct desk *desk, const char *lane, const string_list *heirs)
{
	AUTO_FREE char *name = xstrdup(lane);
	AUTO_FREE char *key = xasprintf("DeliveryFailing:%s/", name);
	const size_t count = spool_close_lane(&desk->spool, name, heirs);

	desk_mend_fault(desk, key, phrase("Destination %s has been removed.", printable(name).text).text);
	if (count && !heirs->count)
		post_drop_notice(
			desk, NULL,
			event_make("AlertsDropped", SEVERITY_WARNING, NULL, NULL,
				   "%zu alert%s for %s had to be dropped, as it is no longer configured.",
				   count, plural(count), printable(name).text));
}

void desk_configure(struct desk *desk, struct setup *setup)
{
	AUTO(strings_free) string_list newcomers = { 0 };
	const bool had_lanes = desk->spool.lanes.count > 0;

	setup_hold(setup);
	setup_release(&desk->setup);
	desk->setup = setup;
	list_each (destination, &setup->destinations) {
		if (destination_is_outward(destination) && !spool_find_lane(&desk->spool, destination->name))
			strings_add(&newcomers, destination->name);
		/* What made it fail may just have been mended. */
		spool_lane(&desk->spool, destination->name)->retry_ms = 0;
	}
	for (size_t i = desk->spool.lanes.count; i-- > 0;) {
		const char *name = desk->spool.lanes.items[i].name;

		/* With mistakes in the file, a destination may be missing only until they are mended. */
		if (setup_destination(setup, name) || setup->settings.problems.count)
			continue;
		/* The monitor's own lanes have names that no heading can give. */
		if (strchr(name, ']'))
			spool_close_lane(&desk->spool, name, &(string_list){ 0 });
		else
			close_lane(desk, name, &newcomers);
	}
	if (newcomers.count && had_lanes)
		list_each (fault, &desk->faults)
			fault->told = MIN(fault->told, TOLD_LONG_AGO);
}

void desk_free(struct desk *desk)
{
	list_each (fault, &desk->faults)
		fault_free(fault);
	list_each (held, &desk->held)
		json_free(&held->event);
	list_clear(&desk->faults);
	list_clear(&desk->held);
	list_clear(&desk->repetitions);
	spool_free(&desk->spool);
	setup_release(&desk->setup);
}
