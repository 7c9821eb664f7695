/* The alert commands need no monitor. A word names an array, an event or its id; NULL is for all. */
#pragma once

#include "alert/monitor_config.h"
#include "engine/context.h"
#include "verdict/report.h"
#include "view/json.h"

struct delivery_test {
	const struct destination *destination; /* NULL for the heartbeat */
	const struct monitor_policy *policy;
	json_object *event;
	int result;
	struct error error;
};

/* Tries one destination, or with NULL all, and shows how each went. Fails if one did. */
int op_alert_test(struct context *context, const char *settings_path, const char *only,
		  void (*show_test)(void *argument, const struct delivery_test *test), void *argument,
		  struct error *err);
/* Each line is "KEY = VALUE". A running monitor takes it up at once. */
int op_alert_add(struct context *context, const char *settings_path, const char *name,
		 const string_list *lines, struct error *err);
/* Appends the event of each fault that it acknowledges to a JSON list. */
int op_alert_ack(struct context *context, const char *word, json_object *events, struct error *err);
/* Keeps the arrays' alerts from the destinations until that time. One that has passed ends a mute. */
int op_alert_mute(struct context *context, const struct report *arrays, int64_t until, bool *has_changed,
		  struct error *err);
/* The history, an event a line, oldest first. */
int op_events(const char *word, int64_t since, enum severity least, string_list *chosen, struct error *err);
