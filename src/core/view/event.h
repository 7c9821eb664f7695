/* Events as JSON, and that JSON as text. */
#pragma once

#include "verdict/event.h"
#include "view/json.h"
#include "view/style.h"

/* Its id, time and host are null until json_event_stamp(). */
json_object *json_event(const struct event *event);
void json_event_stamp(json_object *event, const char *id, int64_t seconds, const char *host);
json_object *json_event_copy(json_object *event);

enum severity json_event_severity(json_object *event);
/* The array's path, or the host for an event that has no array. */
const char *json_event_place(json_object *event);
/* "Fail: MESSAGE Next: COMMAND", safe to print. */
NEVER_NULL char *json_event_summary(json_object *event);
/* An entry of `mdkeep events`. */
void show_event(struct text *out, const struct style *style, json_object *event);
/* 0 if it has none. */
int64_t json_event_time(json_object *event);
