/* The life of a fault: told, reminded of, and fixed. */
#include "alert/router.h"

#include "model/drive.h"
#include "view/event.h"

#define MOST_CAUSES 32

struct fault *router_find_fault(const struct router *router, const char *key)
{
	return index_find(fault, &router->faults, &router->faults_by_key, hash_string(key),
			  streq(fault->key, key));
}

struct fault *router_add_fault(struct router *router, const char *key)
{
	index_add(&router->faults_by_key, router->faults.count, hash_string(key));

	struct fault *fault = list_add(&router->faults);

	*fault = (struct fault){ .key = xstrdup(key), .causes = json_new(), .due_ms = NEVER };
	return fault;
}

char *fault_key(const char *name, const struct array *array)
{
	return xasprintf("%s/%s", name, array ? observation_key(array).text : "");
}

void fault_free(struct fault *fault)
{
	free(fault->key);
	free(fault->leader);
	json_free(&fault->event);
	json_free(&fault->causes);
}

static void remove_fault(struct router *router, struct fault *fault)
{
	const size_t position = (size_t)(fault - router->faults.items);

	fault_free(fault);
	list_remove(&router->faults, position);
	index_remove(&router->faults_by_key, position);
}

static struct fault *find_or_add(struct router *router, const char *key)
{
	return router_find_fault(router, key) ?: router_add_fault(router, key);
}

static void add_cause(struct fault *fault, json_object *event)
{
	AUTO(json_free) json_object *cause = json_new();
	json_object *array = json_set_object(cause, "array"), *member = json_set_object(cause, "member");
	json_object *list = json_list(fault->causes, "list");

	json_set_text(cause, "event", json_text_at(event, "event"));
	json_set_text(cause, "severity", json_text_at(event, "severity"));
	if (json_flag_at(event, "muted"))
		json_set_bool(cause, "muted", true);
	json_set_text(array, "name", json_text_at(event, "array.name"));
	json_set_text(array, "uuid", json_text_at(event, "array.uuid"));
	json_set_text(member, "device", json_text_at(event, "member.device"));
	json_set_text(member, "serial", json_text_at(event, "member.serial"));
	json_each (known, list)
		if (json_object_equal(known, cause))
			return;
	if (json_item(list, MOST_CAUSES - 1))
		json_object_array_del_idx(list, 0, 1);
	json_append(list, TAKE(cause));
}

/* The event still goes to the logs, and to the PROGRAM of mdadm.conf. */
static void follow(struct router *router, struct fault *fault, struct fault *leader, json_object *event)
{
	if (fault != leader && !fault->leader)
		fault->leader = xstrdup(fault_label(leader));
	add_cause(leader, event);
	json_set_text(event, "fault", fault_label(leader));
	json_set_bool(event, "same_disk", true);
	router_route(router, event);
}

/* News of a fault undoes its acknowledgement. */
static void tell(struct router *router, struct fault *fault, json_object *event)
{
	const bool is_reminder = json_flag_at(event, "reminder");
	struct fault *leader = is_reminder ? NULL : router_find_leader(router, fault, event);

	if (router_mutes(router, event))
		json_set_bool(event, "muted", true);
	/* The alert of a muted array does not cover another array on the same disk. */
	if (leader && (json_flag_at(event, "muted") || !router_mutes(router, leader->event))) {
		follow(router, fault, leader, event);
		return;
	}
	if (!fault->told)
		free(TAKE(fault->leader));
	if (!is_reminder)
		fault->news_ms = router->now_ms;
	json_set_text(event, "fault", fault_label(fault));
	add_cause(fault, event);
	fault->told = router->now;
	fault->is_acknowledged = false;
	if (is_reminder)
		router_route(router, event);
	else
		router_raise(router, event);
}

void router_open_fault(struct router *router, const char *key, json_object *event)
{
	struct fault *fault = find_or_add(router, key);
	const bool is_worse = json_event_severity(event) > json_event_severity(fault->event);

	json_free(&fault->event);
	fault->event = event;
	if (!fault->told || is_worse)
		tell(router, fault, json_event_copy(event));
}

/* The notice, which is taken over, says how things stand now. */
static void close_fault(struct router *router, struct fault *fault, json_object *notice)
{
	if (fault->told && !router->is_stateless) {
		json_set_text(notice, "fault", fault_label(fault));
		json_set(notice, "resolves", json_object_get(json_list(fault->causes, "list")));
		router_raise(router, TAKE(notice));
	}
	json_free(&notice);
	remove_fault(router, fault);
}

static json_object *closing_notice(const struct fault *fault, const char *name, const char *message)
{
	json_object *notice = json_event_copy(fault->event);

	json_set_text(notice, "event", name);
	json_set_text(notice, "severity", severity_name(SEVERITY_INFO));
	json_set_text(notice, "message", message);
	json_set_text(notice, "advice", "mdkeep status");
	json_set(notice, "member", NULL);
	json_set(notice, "subject", NULL);
	return notice;
}

void router_resolve_fault(struct router *router, const char *key, const char *message)
{
	struct fault *fault = router_find_fault(router, key);

	if (!fault)
		return;

	AUTO_FREE char *usual = xasprintf("%s on %s is over.", json_text_at(fault->event, "event"),
					  printable(json_at(fault->event, "array.name")
							    ? json_text_at(fault->event, "array.name")
							    : router->host)
						  .text);

	close_fault(router, fault, closing_notice(fault, "Recovered", message ?: usual));
}

uint64_t router_remind(struct router *router)
{
	const int64_t interval = router->is_stateless ? 0 : (int64_t)router->config->policy.remind;
	uint64_t next = NEVER;

	list_each (fault, &router->faults) {
		if (!fault->told || fault->is_acknowledged)
			continue;
		/* The clock may have been set back. */
		fault->told = MIN(fault->told, router->now);

		const struct mute *mute = router_mute_of(router, fault->event);

		/* What is still wrong when a mute ends is told then. */
		if (mute && mute->since <= fault->told && fault->told <= mute->until &&
		    mute->until < router->now)
			fault->told = TOLD_LONG_AGO;
		if (mute && mute->until >= router->now)
			next = MIN(next, router->now_ms + 1000 * (uint64_t)(mute->until + 1 - router->now));
		if (fault->told == TOLD_LONG_AGO || (interval && fault->told + interval <= router->now)) {
			json_object *reminder = json_event_copy(fault->event);

			json_set_bool(reminder, "reminder", true);
			tell(router, fault, reminder);
		}
		if (interval)
			next = MIN(next,
				   router->now_ms + 1000 * (uint64_t)(fault->told + interval - router->now));
	}
	return next;
}

static struct fault *fault_of(const struct router *router, const char *topic, const char *array_key)
{
	AUTO_FREE char *key = xasprintf("%s/%s", topic, array_key);
	struct fault *fault = router_find_fault(router, key);

	return fault && fault->is_current ? fault : NULL;
}

static void take_condition(struct router *router, const struct condition *condition,
			   const struct review *review)
{
	AUTO_FREE char *key = xasprintf("%s/%s", condition->topic, condition->key);
	const struct event *event = &condition->event;

	if (review->is_booting && event->health == HEALTH_INACTIVE)
		return;

	struct fault *fault = find_or_add(router, key);
	const bool is_news = (!fault->told && !fault->leader) ||
			     !streq(event->name, json_text_at(fault->event, "event")) ||
			     event->severity > json_event_severity(fault->event);

	fault->is_current = true;
	json_free(&fault->event);
	fault->event = json_event(event);
	if (is_news && fault->due_ms == NEVER)
		fault->due_ms = router->now_ms + (event->health == HEALTH_FAILED ? 0 : review->grace_ms);
}

/* An alarm about an array that has a fault tells of that fault, which then needs no event of its own. */
static void take_event(struct router *router, const struct event *event)
{
	const struct strbuf key = observation_key(&event->array);
	struct fault *fault = fault_of(router, "health", key.text) ?: fault_of(router, "disks", key.text);

	if (!fault || event->severity == SEVERITY_INFO || after_prefix(event->name, "RebuildFinished")) {
		router_raise(router, router_identify(router, event));
		return;
	}
	if (router->is_stateless ||
	    (event->health != HEALTH_FAILED && event->severity >= json_event_severity(fault->event)))
		fault->due_ms = NEVER;
	tell(router, fault, router_identify(router, event));
}

static void pass_on(struct router *router, struct fault *fault, struct fault *heir)
{
	json_each (cause, json_at(fault->causes, "list"))
		add_cause(heir, cause);
	remove_fault(router, fault);
}

static json_object *recovery_notice(const char *topic, const struct array *array)
{
	AUTO(verdict_free) struct verdict verdict = array_verdict(array);
	const char *whole = verdict.data == DATA_INTACT ? "is intact again" : "has all its disks again";
	const char *what = streq(topic, "health")   ? whole
			   : streq(topic, "disks")  ? "has no faulty disk any more"
			   : streq(topic, "spares") ? "has its spares again"
			   : streq(topic, "slow")   ? "has no slow disk any more"
			   : streq(topic, "mdmon")  ? "has its metadata monitor again"
						    : "is no longer stalled";
	AUTO(event_free)
	struct event event = event_make("Recovered", SEVERITY_INFO, array, NULL, "Array %s %s. %s",
					printable(array->name).text, what, verdict.meaning.text);

	return json_event(&event);
}

/* An array that was expected by name alone has another key once it runs. */
static const struct observation *subject_of(const struct fault *fault, const char *array_key,
					    const observation_list *observations)
{
	list_each (observation, observations)
		if (streq(observation->key, array_key))
			return observation;
	return list_find(observation, observations,
			 !json_at(fault->event, "array.uuid") &&
				 (streq(observation->array.node, array_key) ||
				  streq(observation->array.device, array_key) ||
				  streq(observation->array.link, array_key)));
}

/* Where they came with a rebuild, the array is not whole. */
static bool has_bad_blocks(const struct array *array)
{
	return list_any(member, &array->members, member->state == MEMBER_IN_SYNC && member->bad_blocks.count);
}

/* Whether the end of this fault is good news even though the array has a worse one. */
static bool is_own_matter(const char *topic, const struct array *array)
{
	return streq(topic, "spares") || streq(topic, "mdmon") ||
	       (streq(topic, "stall") && array->sync.action != SYNC_IDLE &&
		array->sync.phase == SYNC_RUNNING);
}

static void judge_lapsed(struct router *router, struct fault *fault, const struct review *review)
{
	AUTO_FREE char *topic = xstrndup(fault->key, strcspn(fault->key, "/"));
	const char *array_key = fault->key + strlen(topic) + (fault->key[strlen(topic)] != '\0');
	const struct observation *subject = subject_of(fault, array_key, review->observations);
	const bool is_running = subject && !array_is_inactive(&subject->array);
	struct fault *health = fault_of(router, "health", subject ? subject->key : array_key);
	/* The topics of reviews are in lower case; others are the names of events. */
	const bool is_ours = *topic >= 'a';

	if (!json_at(fault->event, "array") || (!is_running && review->is_booting) ||
	    (!is_ours && is_running))
		return;

	struct fault *follower = router_find_follower(router, fault);

	if (follower) {
		follower->told = fault->told;
		follower->is_acknowledged = fault->is_acknowledged;
		pass_on(router, fault, follower);
		return;
	}
	if (!health && streq(topic, "health") && is_running && has_bad_blocks(&subject->array))
		health = fault_of(router, "disks", subject->key);
	if (health && (!is_running || !is_own_matter(topic, &subject->array)))
		pass_on(router, fault, health);
	else if (is_running)
		close_fault(router, fault, recovery_notice(topic, &subject->array));
	else
		close_fault(router, fault,
			    closing_notice(fault, "FaultClosed",
					   strbuf("Array %s was stopped, or is gone and not expected, so its "
						  "fault is no longer followed.",
						  printable(json_text_at(fault->event, "array.name")).text)
						   .text));
}

/* Of the events about one disk in several arrays, the most severe must lead. */
static bool must_lead(const struct event *event, const event_list *events)
{
	return event->has_member && event->severity == SEVERITY_CRITICAL &&
	       list_any(other, events,
			other->has_member && other->severity == SEVERITY_WARNING &&
				!streq(other->array.node, event->array.node) &&
				disks_share_drive(&other->member.disk, &event->member.disk));
}

static void tell_due(struct router *router, enum severity least)
{
	list_each (fault, &router->faults)
		if (fault->is_current && fault->due_ms <= router->now_ms &&
		    json_event_severity(fault->event) >= least) {
			fault->due_ms = NEVER;
			tell(router, fault, json_event_copy(fault->event));
		}
}

uint64_t router_review(struct router *router, const struct review *review)
{
	uint64_t next = NEVER;

	list_each (fault, &router->faults)
		fault->is_current = false;
	list_each (condition, review->conditions)
		take_condition(router, condition, review);
	list_each (event, review->events)
		if (must_lead(event, review->events))
			take_event(router, event);
	list_each (event, review->events)
		if (!must_lead(event, review->events))
			take_event(router, event);
	for (size_t i = router->faults.count; i-- > 0;)
		if (!router->faults.items[i].is_current)
			judge_lapsed(router, &router->faults.items[i], review);
	tell_due(router, SEVERITY_CRITICAL);
	tell_due(router, SEVERITY_INFO);
	list_each (fault, &router->faults)
		if (fault->is_current)
			next = MIN(next, fault->due_ms);
	return next;
}
