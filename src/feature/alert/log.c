#include "alert/log.h"

#include "os/file.h"
#include "os/library.h"
#include "view/event.h"

#include <sys/stat.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#define JOURNAL_FUNCTIONS(F) F(sd_journal_sendv)
LIBRARY(journal, systemd, JOURNAL_FUNCTIONS);

#define JOURNAL_SOCKET "/run/systemd/journal/socket"

static const int priorities[] = {
	[SEVERITY_INFO] = LOG_INFO,
	[SEVERITY_WARNING] = LOG_WARNING,
	[SEVERITY_CRITICAL] = LOG_CRIT,
};

static bool stderr_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;

	return stream && fstat(STDERR_FILENO, &status) == 0 &&
	       streq(stream, strbuf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino).text);
}

static bool send_to_journal(enum severity severity, const char *line, string_list *fields)
{
	if (access(JOURNAL_SOCKET, F_OK) < 0 || library_load(&journal_library, IGNORED) < 0)
		return false;
	strings_addf(fields, "MESSAGE=%s", line);
	strings_addf(fields, "PRIORITY=%d", priorities[severity]);
	strings_addf(fields, "SYSLOG_FACILITY=%d", LOG_FAC(LOG_DAEMON));
	strings_add(fields, "SYSLOG_IDENTIFIER=mdkeep");

	AUTO_FREE struct iovec *parts = xalloc(fields->count, sizeof(*parts));

	for (size_t i = 0; i < fields->count; i++)
		parts[i] = (struct iovec){ fields->items[i], strlen(fields->items[i]) };
	return journal.sd_journal_sendv(parts, (int)fields->count) >= 0;
}

static void print(int fd, const char *prefix, const char *line)
{
	AUTO_FREE char *whole = xasprintf("%s%s\n", prefix, line);

	(void)write_all(fd, whole, strlen(whole));
}

void log_event(json_object *event)
{
	static const struct {
		const char *field, *path;
	} facts[] = {
		{ "ID", "id" },
		{ "EVENT", "event" },
		{ "SEVERITY", "severity" },
		{ "ARRAY", "array.name" },
		{ "DEVICE", "array.device" },
		{ "UUID", "array.uuid" },
		{ "HEALTH", "array.health" },
		{ "MEMBER", "member.device" },
		{ "SERIAL", "member.serial" },
		{ "MODEL", "member.model" },
		{ "STABLE_PATH", "member.stable_path" },
		{ "ADVICE", "advice" },
	};
	AUTO(strings_free) string_list fields = { 0 };
	AUTO_FREE char *line = json_event_summary(event);
	const enum severity severity = json_event_severity(event);

	array_each (fact, facts)
		if (*json_text_at(event, fact->path))
			strings_addf(&fields, "MDKEEP_%s=%s", fact->field,
				     printable(json_text_at(event, fact->path)).text);

	const bool is_in_journal = send_to_journal(severity, line, &fields);

	if (!is_in_journal)
		syslog(LOG_DAEMON | priorities[severity], "%s", line);
	if (!is_in_journal || !stderr_is_journal())
		print(STDERR_FILENO, strbuf("%s: ", severity_name(severity)).text, line);
}

void log_line(enum severity severity, const char *format, ...)
{
	AUTO(strings_free) string_list fields = { 0 };
	AUTO(text_free) struct text raw = { 0 };
	AUTO(text_free) struct text line = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_addv(&raw, format, arguments);
	va_end(arguments);
	text_add_printable(&line, text_string(&raw));
	if (!stderr_is_journal() || !send_to_journal(severity, text_string(&line), &fields))
		print(STDERR_FILENO, strbuf("%s: ", severity_name(severity)).text, text_string(&line));
}

static int mdadm_priority(const char *name)
{
	if (after_prefix(name, "Fail") || after_prefix(name, "Degrade") || streq(name, "DeviceDisappeared"))
		return LOG_CRIT;
	return after_prefix(name, "Rebuild") || streq(name, "MoveSpare") || streq(name, "SpareActive") ||
			       streq(name, "TestMessage")
		       ? LOG_WARNING
		       : LOG_INFO;
}

void log_event_like_mdadm(json_object *event, bool to_syslog)
{
	const char *name = json_text_at(event, "event");
	const struct strbuf array = printable(json_event_place(event));
	const struct strbuf subject = printable(json_text_at(event, "subject"));
	const char *lead = subject.text[0] == ' ' ? ":" : subject.text[0] ? ", component device " : "";

	if (to_syslog) {
		openlog("mdadm", LOG_PID, LOG_DAEMON);
		syslog(mdadm_priority(name), "%s event detected on md device %s%s%s", name, array.text, lead,
		       subject.text);
		return;
	}

	AUTO_FREE char *line =
		xasprintf("%s on %s %s", name, array.text, subject.text[0] ? subject.text : "unknown device");
	struct tm parts;
	char time[32] = "";

	if (localtime_r(&(time_t){ json_event_time(event) }, &parts))
		strftime(time, sizeof(time), "%b %e %H:%M:%S: ", &parts);
	print(STDOUT_FILENO, time, line);
}
