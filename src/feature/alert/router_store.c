/* What the router keeps: its configuration, and the state that outlasts a restart. */
#include "alert/router.h"

#include "base/json.h"

static void save_line(struct text *out, json_object *line)
{
	text_addf(out, "%s\n", json_line(line));
	json_free(&line);
}

/* An alert is JSON already, and there may be thousands. */
static void save_alert(struct text *out, const struct alert *alert)
{
	AUTO(json_free) json_object *names = json_new();

	json_set_strings(names, "to", &alert->to);
	text_addf(out, "{\"to\":%s,\"alert\":", json_line(json_list(names, "to")));
	text_add(out, alert->line);
	text_add(out, "}\n");
}

void router_save(const struct router *router, struct text *out)
{
	text_addf(out, "{\"seed\":%" PRIu64 ",\"sequence\":%" PRIu64 "}\n", router->seed, router->sequence);
	list_each (queue, &router->spool.queues) {
		json_object *line = json_new();

		json_set_text(line, "lane", queue->name);
		json_set_u64(line, "dropped", queue->dropped);
		json_set_bool(line, "overflowing", queue->is_overflowing);
		save_line(out, line);
	}
	list_each (fault, &router->faults) {
		json_object *line = json_new();

		json_set_text(line, "fault", fault->key);
		json_set(line, "event", json_object_get(fault->event));
		json_set(line, "causes", json_object_get(json_list(fault->causes, "list")));
		json_set_u64(line, "told", (uint64_t)fault->told);
		if (fault->leader)
			json_set_text(line, "leader", fault->leader);
		json_set_bool(line, "due", fault->due_ms != NEVER);
		json_set_bool(line, "acknowledged", fault->is_acknowledged);
		save_line(out, line);
	}
	list_each (held, &router->held)
		text_addf(out, "{\"held\":%s}\n", json_line(held->event));
	list_each (alert, &router->spool.alerts)
		save_alert(out, alert);
}

/* A reference of the caller's own; NULL unless it is an object. */
static json_object *object_at(json_object *line, const char *key)
{
	json_object *value = json_at(line, key);

	return json_object_is_type(value, json_type_object) ? json_object_get(value) : NULL;
}

static void load_fault(struct router *router, json_object *line, json_object *event)
{
	struct fault *fault = router_add_fault(router, json_text_at(line, "fault"));
	const int64_t told = json_number_at(line, "told");

	fault->leader = json_at(line, "leader") ? xstrdup(json_text_at(line, "leader")) : NULL;
	fault->event = event;
	fault->told = MAX(told, 0);
	fault->is_acknowledged = json_flag_at(line, "acknowledged");
	fault->due_ms = json_flag_at(line, "due") ? 0 : NEVER;
	json_each (cause, json_at(line, "causes"))
		json_append(json_list(fault->causes, "list"), json_object_get(cause));
}

static void load_alert(struct router *router, json_object *line, json_object *event)
{
	string_list to = { 0 };

	json_each (name, json_at(line, "to"))
		if (*json_object_get_string(name) && !strings_contain(&to, json_object_get_string(name)))
			strings_add(&to, json_object_get_string(name));
	/* A queue knows its alert by the id. */
	if (!*json_text_at(event, "id"))
		strings_free(&to);
	router_spool(router, event, to, true);
}

void router_load_line(struct router *router, json_object *line)
{
	json_object *event;

	if (json_at(line, "seed")) {
		router->seed = json_object_get_uint64(json_at(line, "seed"));
		router->sequence = json_object_get_uint64(json_at(line, "sequence"));
	} else if (json_at(line, "lane")) {
		struct queue *queue = spool_queue(&router->spool, json_text_at(line, "lane"));

		queue->dropped = json_object_get_uint64(json_at(line, "dropped"));
		queue->is_overflowing = json_flag_at(line, "overflowing");
	} else if ((event = object_at(line, "event"))) {
		load_fault(router, line, event);
	} else if ((event = object_at(line, "held"))) {
		*list_add(&router->held) = (struct held){ .event = event };
	} else if ((event = object_at(line, "alert"))) {
		load_alert(router, line, event);
	}
}

static void close_queue(struct router *router, const char *queue, const string_list *heirs)
{
	AUTO_FREE char *name = xstrdup(queue);
	AUTO_FREE char *key = xasprintf("DeliveryFailing:%s/", name);
	const size_t count = spool_close_queue(&router->spool, name, heirs);

	router_resolve_fault(router, key,
			     strbuf("Destination %s has been removed.", printable(name).text).text);
	if (count && !heirs->count)
		router_post_drop_notice(
			router, NULL,
			event_make("AlertsDropped", SEVERITY_WARNING, NULL, NULL,
				   "%zu alert%s for %s had to be dropped, as it is no longer configured.",
				   count, plural(count), printable(name).text));
}

void router_configure(struct router *router, struct monitor_config *config)
{
	AUTO(strings_free) string_list newcomers = { 0 };
	const bool had_queues = router->spool.queues.count > 0;

	monitor_config_hold(config);
	monitor_config_release(&router->config);
	router->config = config;
	list_each (destination, &config->destinations) {
		if (destination_is_outward(destination) &&
		    !spool_find_queue(&router->spool, destination->name))
			strings_add(&newcomers, destination->name);
		/* What made it fail may just have been fixed. */
		spool_queue(&router->spool, destination->name)->retry_ms = 0;
	}
	for (size_t i = router->spool.queues.count; i-- > 0;) {
		const char *name = router->spool.queues.items[i].name;

		/* With mistakes in the file, a destination may be missing only until they are fixed. */
		if (monitor_config_destination(config, name) || config->settings.problems.count)
			continue;
		/* The monitor's own queues have names that no heading can give. */
		if (strchr(name, ']'))
			spool_close_queue(&router->spool, name, &(string_list){ 0 });
		else
			close_queue(router, name, &newcomers);
	}
	if (newcomers.count && had_queues)
		list_each (fault, &router->faults)
			fault->told = MIN(fault->told, TOLD_LONG_AGO);
}

void router_free(struct router *router)
{
	list_each (fault, &router->faults)
		fault_free(fault);
	list_each (held, &router->held)
		json_free(&held->event);
	mutes_free(&router->mutes);
	list_clear(&router->faults);
	list_clear(&router->held);
	list_clear(&router->repetitions);
	index_free(&router->faults_by_key);
	index_free(&router->repetitions_by_key);
	list_clear(&router->cluster_keys);
	spool_free(&router->spool);
	monitor_config_release(&router->config);
}
