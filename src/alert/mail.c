#include "alert/mail.h"

#include "sys/json_read.h"
#include "view/event.h"

#include <ctype.h>
#include <time.h>

/* The limits of RFC 2045, RFC 2047 and RFC 5322, less room for one more character. */
#define ENCODED_LINE 72
#define ENCODED_WORD 48
#define PLAIN_LINE 900

static bool is_plain(const char *text)
{
	for (size_t column = 0; *text; text++) {
		column = *text == '\n' ? 0 : column + 1;
		if ((unsigned char)*text > '~' || column > PLAIN_LINE)
			return false;
	}
	return true;
}

void header_add_text(struct text *out, const char *text, const char *fold)
{
	AUTO(text_free) struct text safe = { 0 };

	text_add_printable(&safe, text);
	text = text_string(&safe);
	if (is_plain(text) && !strstr(text, "=?")) {
		text_add(out, text);
		return;
	}
	text_add(out, "=?UTF-8?Q?");
	for (size_t start = out->length; *text; text++) {
		const unsigned char byte = (unsigned char)*text;

		/* A word may not end inside a character. */
		if (out->length - start > ENCODED_WORD && (byte & 0xc0) != 0x80) {
			text_addf(out, "?=%s=?UTF-8?Q?", fold);
			start = out->length;
		}
		text_addf(out, byte <= '~' && isalnum(byte) ? "%c" : "=%02X", byte);
	}
	text_add(out, "?=");
}

static void add_quoted_printable(struct text *out, const char *text)
{
	for (size_t start = out->length; *text; text++) {
		const unsigned char byte = (unsigned char)*text;

		if (out->length - start > ENCODED_LINE && byte != '\n') {
			text_add(out, "=\n");
			start = out->length;
		}
		text_addf(out, byte > '~' || byte == '=' || (byte == ' ' && text[1] == '\n') ? "=%02X" : "%c",
			  byte);
		if (byte == '\n')
			start = out->length;
	}
}

string_list mail_addresses(const char *list)
{
	AUTO(strings_free) string_list entries = { 0 };
	string_list addresses = { 0 };

	strings_split(&entries, list, ",;");
	list_each (entry, &entries) {
		char *bracket = strchr(*entry, '<');

		if (bracket)
			bracket[strcspn(bracket, ">")] = '\0';
		strings_split(&addresses, bracket ? bracket + 1 : *entry, " \t");
	}
	return addresses;
}

struct phrase mail_sender(const struct destination *destination, json_object *event)
{
	AUTO(strings_free) string_list addresses = mail_addresses(destination->from ?: "");

	return addresses.count ? printable(addresses.items[addresses.count - 1])
			       : printable(phrase("root@%s", json_text_at(event, "host")).text);
}

static void add_fact(struct text *body, const char *label, const char *value)
{
	if (!*value)
		return;
	text_addf(body, "%-13s", label);
	text_add_printable(body, value);
	text_add(body, "\n");
}

static char *compose_body(json_object *event, const char *mdstat)
{
	static const struct {
		const char *label, *path;
	} facts[] = {
		{ "Severity:", "severity" },
		{ "Host:", "host" },
		{ "Time:", "time" },
		{ "Array:", "array.path" },
		{ "UUID:", "array.uuid" },
		{ "Health:", "array.health" },
		{ "Disk:", "member.device" },
		{ "Model:", "member.model" },
		{ "Serial:", "member.serial" },
		{ "Stable path:", "member.stable_path" },
		{ "Event ID:", "id" },
	};
	AUTO(strings_free) string_list lines = { 0 };
	struct text body = { 0 };

	show_prose(&body, &(struct style){ .width = 76 }, json_text_at(event, "message"));
	text_add(&body, "\n");
	add_fact(&body, "Next:", json_text_at(event, "advice"));
	text_add(&body, "\n");
	array_each (fact, facts)
		add_fact(&body, fact->label, json_text_at(event, fact->path));
	strings_split(&lines, mdstat, "\n");
	if (lines.count)
		text_add(&body, "\n/proc/mdstat when this was sent:\n\n");
	list_each (line, &lines) {
		text_add_printable(&body, *line);
		text_add(&body, "\n");
	}
	return text_take(&body);
}

char *mail_compose(const struct destination *destination, json_object *event, const char *mdstat)
{
	AUTO(strings_free) string_list recipients = mail_addresses(destination->to);
	AUTO_FREE char *to = strings_join(&recipients, ", ");
	AUTO_FREE char *body = compose_body(event, mdstat);
	const char *host = json_text_at(event, "host"), *path = json_text_at(event, "array.path");
	/* As mdadm words it, for the sake of people's mail filters. */
	AUTO_FREE char *subject =
		xasprintf("%s event on %s%s%s", json_text_at(event, "event"), path, *path ? ":" : "", host);
	struct text mail = { 0 };
	struct tm parts;
	char date[64] = "";

	if (gmtime_r(&(time_t){ json_event_time(event) }, &parts))
		strftime(date, sizeof(date), "%a, %d %b %Y %H:%M:%S +0000", &parts);
	if (destination->from)
		text_addf(&mail, "From: %s\n", printable(destination->from).text);
	else
		text_addf(&mail, "From: mdkeep <%s>\n",
			  destination->transport == TRANSPORT_SMTP ? mail_sender(destination, event).text
								   : "root");
	text_add(&mail, "To: ");
	text_add_printable(&mail, to);
	text_add(&mail, "\nSubject: ");
	header_add_text(&mail, subject, "\n ");
	text_addf(&mail,
		  "\nDate: %s\nMessage-ID: <%s@mdkeep>\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
		  "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: %s\n\n",
		  date, printable(json_text_at(event, "id")).text,
		  is_plain(body) ? "7bit" : "quoted-printable");
	if (is_plain(body))
		text_add(&mail, body);
	else
		add_quoted_printable(&mail, body);
	return text_take(&mail);
}
