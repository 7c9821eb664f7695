#include "mdadm/session.h"

#include <stdio.h>

#define ASK_TRIES 5

PRINTF(2, 0) static void say(FILE *stream, const char *format, va_list arguments)
{
	AUTO(text_free) struct text raw = { 0 };
	AUTO(text_free) struct text line = { 0 };

	text_addv(&raw, format, arguments);
	text_add_printable(&line, text_string(&raw));
	fflush(stdout);
	fprintf(stream, "mdadm: %s\n", text_string(&line));
}

void complain(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(stderr, format, arguments);
	va_end(arguments);
}

void inform(const struct session *session, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (session->call->verbosity >= 0)
		say(stderr, format, arguments);
	va_end(arguments);
}

void announce(const struct session *session, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (session->call->verbosity >= 0)
		say(stdout, format, arguments);
	va_end(arguments);
}

void inform_verbosely(const struct session *session, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (session->call->verbosity > 0)
		say(stderr, format, arguments);
	va_end(arguments);
}

int report_error(const struct error *err)
{
	AUTO(strings_free) string_list lines = { 0 };

	strings_split(&lines, err->message, "\n");
	strings_split(&lines, err->hint, "\n");
	list_each (line, &lines)
		complain("%s", *line);
	return err->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}

bool ask_yes_no(const char *question)
{
	char answer[100];

	for (int try = 0; try < ASK_TRIES; try++) {
		fprintf(stderr, "%s%s", question, try > 0 ? "(y/n) " : "");
		if (!fgets(answer, sizeof(answer), stdin))
			return false;
		if (answer[0] == 'y' || answer[0] == 'Y')
			return true;
		if (answer[0] == 'n' || answer[0] == 'N')
			return false;
	}
	complain("assuming 'no'");
	return false;
}

/* What mdadm's user has asked for in so many words, or is told in mdadm's own. */
static bool is_routine(const struct finding *warning)
{
	static const enum code codes[] = { CODE_REDUNDANCY,   CODE_DEGRADED,  CODE_MISSING,
					   CODE_ASSUME_CLEAN, CODE_SAME_DISK, CODE_REBUILD };

	array_each (code, codes)
		if (code_is(warning->code, *code))
			return true;
	return after_prefix(warning->code, "holds-");
}

static void show_plan(struct ui *ui, const struct plan *plan)
{
	list_each (note, &plan->notes)
		inform_verbosely(session_of(ui), "%s", note->message);
	list_each (warning, &plan->warnings)
		(is_routine(warning) ? inform_verbosely : inform)(session_of(ui), "%s", warning->message);
}

static void count_plan(struct ui *ui, const struct plan *plan, const undo_id_list *undo_ids)
{
	session_of(ui)->plans_done += plan->steps.count > 0;
	list_each (id, undo_ids)
		inform_verbosely(session_of(ui), "what was overwritten is saved: mdkeep undo %" PRIu32, *id);
}

static void show_notice(struct ui *ui, const struct finding *notice)
{
	inform(session_of(ui), "%s", notice->message);
}

static void show_failure(struct ui *ui, const struct error *err)
{
	session_of(ui)->failures++;
	report_error(err);
}

void session_begin(struct session *session, const struct invocation *call)
{
	*session = (struct session){
		.ui = { .show_plan = show_plan,
			.done = count_plan,
			.notice = show_notice,
			.failure = show_failure },
		.context = { .ui = &session->ui, .config_source = call->config, .homehost = call->homehost },
		.call = call,
	};
}

void session_end(struct session *session)
{
	context_free(&session->context);
}
