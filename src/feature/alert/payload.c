#include "alert/deliver.h"

#include "base/units.h"
#include "os/clock.h"
#include "view/event.h"

/* Discord takes 2000 characters, and ntfy turns more than 4096 bytes into an attachment. */
#define CHAT_BYTES 1900

static char *title_of(json_object *event)
{
	const char *name = json_text_at(event, "array.name");

	return xasprintf("%s: %s on %s%s%s", json_text_at(event, "severity"), json_text_at(event, "event"),
			 printable(name).text, *name ? " at " : "",
			 printable(json_text_at(event, "host")).text);
}

/* Slack takes entities, and Discord backslashes, to show a character that would be markup. */
static void add_escaped(struct text *out, const char *text, enum payload_format format)
{
	AUTO(text_free) struct text safe = { 0 };

	text_add_printable(&safe, text);
	for (const char *at = text_string(&safe); *at; at++) {
		if (out->length > CHAT_BYTES && (*at & 0xc0) != 0x80)
			return;
		if (format == FORMAT_SLACK && strchr("&<>", *at))
			text_add(out, *at == '&' ? "&amp;" : *at == '<' ? "&lt;" : "&gt;");
		else
			text_addf(out, format == FORMAT_DISCORD && strchr("\\*_~`|<[", *at) ? "\\%c" : "%c",
				  *at);
	}
}

static char *chat_text(json_object *event, enum payload_format format)
{
	AUTO_FREE char *title = title_of(event);
	struct text text = { 0 };

	if (format != FORMAT_NTFY) {
		add_escaped(&text, title, format);
		text_add(&text, "\n");
	}
	add_escaped(&text, json_text_at(event, "message"), format);
	text_add(&text, "\nNext: ");
	add_escaped(&text, json_text_at(event, "advice"), format);
	return text_take(&text);
}

static char *chat_payload(json_object *event, enum payload_format format)
{
	AUTO(json_free) json_object *body = json_new();
	AUTO_FREE char *text = chat_text(event, format);

	if (format == FORMAT_SLACK) {
		json_set_text(body, "text", text);
		json_set_bool(body, "mrkdwn", false);
	} else {
		json_set_text(body, "content", text);
		json_list(json_set_object(body, "allowed_mentions"), "parse");
	}
	return xstrdup(json_line(body));
}

static char *ntfy_payload(json_object *event, string_list *headers)
{
	static const char *const priorities[] = {
		[SEVERITY_INFO] = "default",
		[SEVERITY_WARNING] = "high",
		[SEVERITY_CRITICAL] = "urgent",
	};
	AUTO_FREE char *title = title_of(event);
	struct text header = { 0 };

	text_add(&header, "Title: ");
	header_add_text(&header, title, " ");
	*list_add(headers) = text_take(&header);
	strings_addf(headers, "Priority: %s", priorities[json_event_severity(event)]);
	strings_add(headers, "Content-Type: text/plain; charset=utf-8");
	return chat_text(event, FORMAT_NTFY);
}

static void copy_text(json_object *to, const char *key, json_object *from, const char *path)
{
	if (*json_text_at(from, path))
		json_set_text(to, key, json_text_at(from, path));
}

/* Alertmanager knows an alert by its labels. The cause is an event, or an entry of "resolves". */
static void add_alert(json_object *alerts, json_object *event, json_object *cause, int64_t end)
{
	json_object *alert = json_append(alerts, json_new());
	json_object *labels = json_set_object(alert, "labels");
	json_object *annotations = json_set_object(alert, "annotations");

	copy_text(labels, "alertname", cause, "event");
	copy_text(labels, "severity", cause, "severity");
	copy_text(labels, "instance", event, "host");
	copy_text(labels, "array", cause, "array.name");
	copy_text(labels, "uuid", cause, "array.uuid");
	copy_text(labels, "disk", cause,
		  *json_text_at(cause, "member.serial") ? "member.serial" : "member.device");
	json_set_text(labels, "job", "mdkeep");
	copy_text(annotations, "summary", event, "message");
	copy_text(annotations, "advice", event, "advice");
	copy_text(annotations, "id", event, "id");
	if (!end)
		return;
	/* Given only an end, it would take that for the start too. */
	json_set_time(alert, "startsAt", MIN(json_event_time(event), end));
	json_set_time(alert, "endsAt", end);
}

/*
 * An event that belongs to a fault fires until the recovery notice ends it; any other, for Alertmanager's own
 * resolve_timeout. The long end is for a recovery that is never sent: each reminder renews its own alert.
 */
static char *alertmanager_payload(json_object *event)
{
	AUTO(json_free) json_object *holder = json_new();
	json_object *alerts = json_list(holder, "alerts");
	const int64_t now = clock_seconds();

	json_each (cause, json_at(event, "resolves"))
		add_alert(alerts, event, cause, now - 1);
	if (!json_item(alerts, 0))
		add_alert(alerts, event, event, json_at(event, "fault") ? now + (int64_t)WEEK : 0);
	return xstrdup(json_line(alerts));
}

char *payload_make(enum payload_format format, json_object *event, string_list *headers)
{
	strings_addf(headers, "Idempotency-Key: %s", printable(json_text_at(event, "id")).text);
	if (format == FORMAT_NTFY)
		return ntfy_payload(event, headers);
	strings_add(headers, "Content-Type: application/json");
	if (format == FORMAT_ALERTMANAGER)
		return alertmanager_payload(event);
	return format == FORMAT_JSON ? xstrdup(json_line(event)) : chat_payload(event, format);
}
