/* Events from a command, such as a scrub that a timer started. */
#pragma once

#include "model/event.h"

/* Leaves the event for the monitor, which sends it at once, or when it next runs. */
int alert_post(const struct event *event, struct error *err);
