#include "verdict/event.h"

static void set_array(struct event *event, const struct array *array)
{
	AUTO(verdict_free) struct verdict verdict = array_verdict(array);

	event->has_array = true;
	event->array = *array;
	(void)TAKE(event->array.members);
	(void)TAKE(event->array.vacancies);
	(void)TAKE(event->array.lowers);
	(void)TAKE(event->array.volumes);
	(void)TAKE(event->array.external.stopped);
	(void)TAKE(event->array.retired);
	(void)TAKE(event->array.former_members);
	event->health = verdict.health;
	event->redundancy = verdict.redundancy;
	event->advice = verdict.command;
}

struct event event_make(const char *name, enum severity severity, const struct array *array,
			const struct member *member, const char *format, ...)
{
	struct event event = { .severity = severity };
	struct text message = { 0 };
	va_list arguments;

	STRING_SET(event.name, name);
	va_start(arguments, format);
	text_addv(&message, format, arguments);
	va_end(arguments);
	event.message = text_take(&message);
	if (array)
		set_array(&event, array);
	if (member) {
		event.has_member = true;
		event.member = *member;
		(void)TAKE(event.member.bad_blocks);
		event.subject = strbuf("%s", member->disk.path);
	}
	return event;
}

void event_free(struct event *event)
{
	free(TAKE(event->message));
}

void events_free(event_list *events)
{
	list_free(events, event_free);
}
