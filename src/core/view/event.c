#include "view/event.h"

#include "view/array_json.h"

#include <time.h>

json_object *json_event(const struct event *event)
{
	json_object *object = json_new_document();

	json_event_stamp(object, NULL, 0, NULL);
	json_set_text(object, "event", event->name);
	json_set_text(object, "severity", severity_name(event->severity));
	json_set(object, "array", event->has_array ? json_array_identity(&event->array) : NULL);
	if (event->has_array) {
		json_object *array = json_at(object, "array");
		const enum level level = event->array.shape.level;

		json_set_text(array, "path", array_path(&event->array));
		json_set_text(array, "level", level == LEVEL_UNKNOWN ? NULL : level_name(level));
		json_set_text(array, "health", health_name(event->health));
		json_set_u64(array, "redundancy", (uint64_t)event->redundancy);
		if (event->array.sharing.kind == SHARING_CLUSTERED)
			json_set_bool(array, "clustered", true);
	}
	json_set(object, "member", event->has_member ? json_member(&event->member) : NULL);
	json_set_text(object, "message", event->message);
	if (event->advice.text[0] || !event->has_array)
		json_set_text(object, "advice", event->advice.text[0] ? event->advice.text : "mdkeep status");
	else
		json_set_text(object, "advice",
			      strbuf("mdkeep status %s", array_word(&event->array).text).text);
	json_set_text(object, "subject", event->subject.text);
	return object;
}

void json_event_stamp(json_object *event, const char *id, int64_t seconds, const char *host)
{
	json_set_text(event, "id", id);
	json_set_time(event, "time", seconds);
	json_set_text(event, "host", host);
}

json_object *json_event_copy(json_object *event)
{
	json_object *copy = NULL;

	if (json_object_deep_copy(event, &copy, NULL) < 0)
		abort();
	return copy;
}

enum severity json_event_severity(json_object *event)
{
	enum severity severity;

	return severity_parse(json_text_at(event, "severity"), &severity) ? severity : SEVERITY_WARNING;
}

const char *json_event_place(json_object *event)
{
	return json_text_at(event, json_at(event, "array.path") ? "array.path" : "host");
}

char *json_event_summary(json_object *event)
{
	AUTO_FREE char *raw =
		xasprintf("%s: %s", json_text_at(event, "event"), json_text_at(event, "message"));
	struct text text = { 0 };

	text_add_printable(&text, raw);
	if (json_event_severity(event) > SEVERITY_INFO) {
		text_add(&text, " Next: ");
		text_add_printable(&text, json_text_at(event, "advice"));
	}
	return text_take(&text);
}

int64_t json_event_time(json_object *event)
{
	struct tm parts = { 0 };

	return strptime(json_text_at(event, "time"), "%Y-%m-%dT%H:%M:%SZ", &parts) ? timegm(&parts) : 0;
}

void show_event(struct text *out, const struct style *style, json_object *event)
{
	static const enum tone tones[] = {
		[SEVERITY_INFO] = TONE_PLAIN,
		[SEVERITY_WARNING] = TONE_WARNING,
		[SEVERITY_CRITICAL] = TONE_BAD,
	};
	const enum severity severity = json_event_severity(event);

	show(out, style, TONE_FAINT, "%s  ", time_text(json_event_time(event)).text);
	show(out, style, tones[severity], "%-8s  ", severity_name(severity));
	show(out, style, TONE_STRONG, "%s", json_text_at(event, "event"));
	text_add(out, "\n  ");
	show_prose(out, style, json_text_at(event, "message"));
	if (severity > SEVERITY_INFO)
		show_command(out, style, 2, "Next:", json_text_at(event, "advice"));
}
