#include "base/finding.h"

#include <strings.h>

static const char *const severity_names[] = {
	[SEVERITY_INFO] = "info",
	[SEVERITY_WARNING] = "warning",
	[SEVERITY_CRITICAL] = "critical",
};

const char *severity_name(enum severity severity)
{
	return severity_names[severity];
}

bool severity_parse(const char *word, enum severity *severity)
{
	array_each (name, severity_names)
		if (strcasecmp(*name, word) == 0) {
			*severity = (enum severity)(name - severity_names);
			return true;
		}
	return false;
}

struct finding *finding_addv(finding_list *findings, const char *code, const char *command,
			     const char *format, va_list arguments)
{
	struct finding *finding = list_add(findings);
	struct text message = { 0 };

	text_addv(&message, format, arguments);
	*finding = (struct finding){
		.code = code,
		.message = text_take(&message),
		.command = command ? xstrdup(command) : NULL,
	};
	return finding;
}

struct finding *finding_add(finding_list *findings, const char *code, const char *command, const char *format,
			    ...)
{
	va_list arguments;

	va_start(arguments, format);

	struct finding *finding = finding_addv(findings, code, command, format, arguments);

	va_end(arguments);
	return finding;
}

void finding_add_copy(finding_list *findings, const struct finding *finding)
{
	finding_add(findings, finding->code, finding->command, "%s", finding->message)->severity =
		finding->severity;
}

bool findings_have(const finding_list *findings, enum code code)
{
	return list_any(finding, findings, code_is(finding->code, code));
}

void finding_free(struct finding *finding)
{
	free(TAKE(finding->message));
	free(TAKE(finding->command));
}

void findings_free(finding_list *findings)
{
	list_free(findings, finding_free);
}
