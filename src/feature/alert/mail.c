#include "alert/deliver.h"

#include "view/event.h"

#include <ctype.h>
#include <time.h>

/* The limits of RFC 2045, RFC 2047 and RFC 5322, less room for one more character. */
#define ENCODED_LINE 72
#define ENCODED_WORD 42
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

/* A name in quotes or parentheses may hold commas. */
static char *without_names(const char *list)
{
	char *copy = xstrdup(list);

	for (char *open = copy, *close; (open = strpbrk(open, "\"(")); open = close + 1) {
		close = strchr(open + 1, *open == '(' ? ')' : '"');
		if (!close)
			break;
		if (close[1] != '@')
			memset(open, ' ', (size_t)(close + 1 - open));
	}
	return copy;
}

string_list mail_addresses(const char *list)
{
	AUTO_FREE char *bare = without_names(list);
	AUTO(strings_free) string_list entries = { 0 };
	string_list addresses = { 0 };

	strings_split(&entries, bare, ",;");
	list_each (entry, &entries) {
		char *bracket = strchr(*entry, '<');

		if (bracket)
			bracket[strcspn(bracket, ">")] = '\0';
		strings_split(&addresses, bracket ? bracket + 1 : *entry, " \t");
	}
	return addresses;
}

struct strbuf mail_sender(const struct destination *destination, json_object *event)
{
	AUTO(strings_free) string_list addresses = mail_addresses(destination->from ?: "");

	return addresses.count ? printable(addresses.items[addresses.count - 1])
			       : printable(strbuf("root@%s", json_text_at(event, "host")).text);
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

static void add_from(struct text *mail, const struct destination *destination, json_object *event)
{
	const char *from = destination->from, *address = from ? strrchr(from, '<') : NULL;

	text_add(mail, "From: ");
	if (!from) {
		text_addf(mail, "mdkeep <%s>",
			  destination->transport == TRANSPORT_SMTP ? mail_sender(destination, event).text
								   : "root");
	} else if (address && !is_plain(from)) {
		AUTO_FREE char *name = xstrndup(from, (size_t)(address - from));

		for (char *quote = name; (quote = strchr(quote, '"'));)
			*quote = ' ';
		header_add_text(mail, string_trim(name), "\n ");
		text_addf(mail, "\n %s", printable(address).text);
	} else {
		text_add_printable(mail, from);
	}
}

static void add_to(struct text *mail, const struct destination *destination)
{
	AUTO(strings_free) string_list recipients = mail_addresses(destination->to);
	size_t line_start = mail->length;

	text_add(mail, "\nTo:");
	list_each (recipient, &recipients) {
		if (recipient != recipients.items)
			text_add(mail, ",");
		if (mail->length - line_start > ENCODED_LINE) {
			line_start = mail->length;
			text_add(mail, "\n");
		}
		text_addf(mail, " %s", printable(*recipient).text);
	}
}

char *mail_compose(const struct destination *destination, json_object *event, const char *mdstat)
{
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
	add_from(&mail, destination, event);
	add_to(&mail, destination);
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
