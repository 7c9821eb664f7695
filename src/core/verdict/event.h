/* Something that happened, worded for a person and described for a program. */
#pragma once

#include "verdict/health.h"

struct event {
	char name[32]; /* mdadm's word where it has one: "Fail"; else one of that form: "ScrubOverdue" */
	enum severity severity;
	char *message;         /* whole sentences, safe to print */
	struct strbuf advice;  /* the next command, or empty */
	struct strbuf subject; /* the third argument of mdadm's PROGRAM, or empty */

	uint64_t occurrence; /* tells it from others of its name and array until a reboot; or 0 */

	bool has_array;
	struct array array; /* without members and vacancies */
	enum health health;
	int redundancy;

	bool has_member;
	struct member member; /* without its bad blocks */
};

typedef LIST(struct event) event_list;

/*
 * The array and the member may be NULL. The advice starts as the verdict's next command. A member is the
 * subject. Pass names through printable() or disk_label().
 */
struct event event_make(const char *name, enum severity severity, const struct array *array,
			const struct member *member, const char *format, ...) PRINTF(5, 6);
void event_free(struct event *event);
void events_free(event_list *events);
