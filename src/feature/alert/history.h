/* The events of the past: numbered files in the state folder "events", with an event's JSON on each line. */
#pragma once

#include "view/json.h"

/* The queue in which events wait to be added. */
#define HISTORY_QUEUE "[history]"

/* Adding the latest event again changes nothing. For one thread of one process at a time. */
int history_append(json_object *event, struct error *err);
/* Appends the lines, oldest first. */
int history_read(string_list *lines, struct error *err);
