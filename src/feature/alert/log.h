/*
 * The monitor's log: the journal, with fields, where that is what standard error leads to; else standard
 * error, and for events syslog too. Writing may block, so the loop never calls these.
 */
#pragma once

#include "verdict/event.h"
#include "view/json.h"

void log_event(json_object *event);
void log_line(enum severity severity, const char *format, ...) PRINTF(2, 3);
/* In mdadm's words, to syslog or else to standard output. */
void log_event_like_mdadm(json_object *event, bool to_syslog);
