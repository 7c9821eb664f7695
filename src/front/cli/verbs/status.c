#include "cli/terminal.h"
#include "cli/verb.h"
#include "status/sys_stack.h"
#include "status/view.h"
#include "status/view_nagios.h"
#include "view/array_json.h"

#include <time.h>
#include <unistd.h>

#define WATCH_INTERVAL_MS 1000
/* The clock, a blank line, and the cursor's. */
#define FRAME_LINES 3

static void add_report(json_object *document, const struct report *report)
{
	json_set_text(document, "health", health_name(report_worst(report)));
	json_add_arrays(document, report, DEPTH_STATUS);
	json_add_drives(document, report);
	json_add_notices(document, "notices", &report->notices);
}

static int outcome(const struct call *call, const struct report *report)
{
	return option_given(call, "check") && report_worst(report) != HEALTH_OK ? EXIT_TROUBLE : 0;
}

/* Whatever needs attention is at the end. */
static const char *last_lines(const char *text, size_t count)
{
	const char *start = text + strlen(text);

	for (size_t ends = 0; start > text; start--)
		if (start[-1] == '\n' && ends++ == count)
			break;
	return start;
}

/* Each line overwrites the old one, so nothing flickers. */
static void redraw(struct call *call, const char *frame)
{
	const unsigned height = terminal_height(STDOUT_FILENO);
	AUTO_FREE char *copy =
		xstrdup(height > FRAME_LINES ? last_lines(frame, height - FRAME_LINES) : frame);

	text_add(&call->out, CURSOR_HOME);
	show(&call->out, &call->style, TONE_FAINT, "%s   Ctrl-C stops the watching, and nothing else.",
	     time_text(time(NULL)).text);
	text_add(&call->out, ERASE_REST_OF_LINE "\n" ERASE_REST_OF_LINE "\n");
	for (char *rest = copy; rest && *rest;)
		text_addf(&call->out, "%s" ERASE_REST_OF_LINE "\n", strsep(&rest, "\n"));
	text_add(&call->out, ERASE_REST_OF_SCREEN);
}

/* Away from a terminal, a report is printed only if it differs from the last. */
static int print_frame(struct call *call, const struct report *report, struct text *last, struct error *err)
{
	AUTO(json_free) json_object *document = call->json ? json_new_document() : NULL;
	struct text frame = { 0 };

	if (document) {
		add_report(document, report);
		text_add(&frame, json_line(document));
	} else {
		show_report(&frame, &call->style, report);
	}

	const bool is_new = !streq(text_string(&frame), text_string(last));

	text_free(last);
	*last = frame;
	if (document)
		return is_new ? call_print_line(call, document, err) : 0;
	if (terminal_is_capable(STDOUT_FILENO))
		redraw(call, text_string(last));
	else if (is_new)
		text_addf(&call->out, "%s\n%s\n", time_text(time(NULL)).text, text_string(last));
	return call_flush(call, err);
}

static int watch(struct call *call, struct error *err)
{
	AUTO(text_free) struct text last = { 0 };

	for (;;) {
		AUTO(report_free) struct report report = { 0 };

		TRY(op_status(&call->context, call_operand(call, 0), &report, err));
		report_add_stacks(&report);
		TRY(print_frame(call, &report, &last, err));
		if (outcome(call, &report))
			return EXIT_TROUBLE;
		op_status_await(WATCH_INTERVAL_MS);
	}
}

static int run_status(struct call *call, struct error *err)
{
	AUTO(report_free) struct report report = { 0 };

	if (option_given(call, "nagios") && (call->json || option_given(call, "watch")))
		return error_usage(err, "--nagios goes with neither --json nor --watch");
	if (option_given(call, "watch"))
		return watch(call, err);
	TRY(op_status_once(&call->context, call_operand(call, 0), &report, err));
	if (option_given(call, "nagios"))
		return (int)show_nagios(&call->out, &report);
	report_add_stacks(&report);
	if (call->json)
		add_report(call->json, &report);
	else
		show_report(&call->out, &call->style, &report);
	return outcome(call, &report);
}

VERB(status) = {
	.name = "status",
	.summary = "say how the arrays are, and what to do next",
	.group = GROUP_LOOK,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY, .optional = true }),
	.options = OPTIONS({ "check", 'c', .help = "exit with status 4 unless every array is ok" },
			   { "watch", 'w',
			     .help = "keep it up to date; with --check, until there is trouble" },
			   { "nagios", .help = "one line, and the exit status of a Nagios check" }),
	.examples = "mdkeep status\nmdkeep status data --watch\nmdkeep status --check --json",
	.run = run_status,
};

static int run_detail(struct call *call, struct error *err)
{
	AUTO(report_free) struct report report = { 0 };

	TRY(op_status(&call->context, call_operand(call, 0), &report, err));
	report_add_stacks(&report);
	if (call->json)
		json_add_arrays(call->json, &report, DEPTH_DETAIL);
	else
		show_arrays(&call->out, &call->style, &report, DEPTH_DETAIL);
	return 0;
}

VERB(detail) = {
	.name = "detail",
	.summary = "show all that the kernel knows of an array",
	.group = GROUP_LOOK,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.examples = "mdkeep detail data\nmdkeep detail /dev/md0 --json",
	.paged = true,
	.run = run_detail,
};
