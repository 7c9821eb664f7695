#include "base/units.h"
#include "cli/terminal.h"
#include "cli/verb.h"
#include "os/clock.h"
#include "status/view_top.h"

#include <unistd.h>

/* The first picture need not wait for a long interval. */
#define FIRST_SAMPLE_MS 300
#define USUAL_HEIGHT 24
/* The clock and the heading. */
#define FIXED_LINES 2

enum listing {
	MEMBERS_IF_THEY_FIT,
	MEMBERS_ALL,
	MEMBERS_TROUBLED,
};

struct view {
	struct screen screen;
	size_t first_line;
	enum listing members;
	bool shows_all;
	size_t rows;
};

static void view_end(struct view *view)
{
	screen_leave(&view->screen);
}

static string_list lines_of(const struct style *style, const struct top *top, bool all_members)
{
	AUTO(text_free) struct text frame = { 0 };
	string_list lines = { 0 };

	show_top(&frame, style, top, all_members);
	strings_split(&lines, text_string(&frame), "\n");
	return lines;
}

static int draw(struct call *call, struct view *view, const struct top *top, struct error *err)
{
	struct style style = call->style;

	style.width = terminal_width(STDOUT_FILENO) ?: style.width;
	view->rows = MAX(terminal_height(STDOUT_FILENO) ?: USUAL_HEIGHT, FIXED_LINES + 1) - FIXED_LINES;

	AUTO(strings_free) string_list lines = lines_of(&style, top, true);

	view->shows_all = view->members == MEMBERS_IF_THEY_FIT ? lines.count - 1 <= view->rows
							       : view->members == MEMBERS_ALL;
	if (!view->shows_all) {
		strings_free(&lines);
		lines = lines_of(&style, top, false);
	}

	const size_t count = lines.count - 1, shown = MIN(count, view->rows);

	view->first_line = MIN(view->first_line, count - shown);

	const struct strbuf range =
		strbuf("%zu-%zu of %zu  ", view->first_line + 1, view->first_line + shown, count);
	const struct strbuf title =
		strbuf("%s  %sq quits, m %s members%s", strchr(time_text(top->time).text, ' ') + 1,
		       shown < count ? range.text : "", view->shows_all ? "hides" : "shows",
		       shown < count ? ", arrows scroll" : "");

	text_add(&call->out, CURSOR_HOME ERASE_REST_OF_LINE);
	show(&call->out, &style, TONE_FAINT, "%.*s", (int)(style.width ?: sizeof(title.text)), title.text);
	text_addf(&call->out, "\n" ERASE_REST_OF_LINE "%s", lines.items[0]);
	for (size_t i = 1; i <= shown; i++)
		text_addf(&call->out, "\n" ERASE_REST_OF_LINE "%s", lines.items[view->first_line + i]);
	text_add(&call->out, shown < view->rows ? "\n" ERASE_REST_OF_SCREEN : "");
	return call_flush(call, err);
}

static void handle_key(struct view *view, enum key key)
{
	const size_t step = key == KEY_UP || key == KEY_DOWN ? 1 : view->rows;

	if (key == KEY_UP || key == KEY_PAGE_UP)
		view->first_line -= MIN(view->first_line, step);
	else if (key == KEY_DOWN || key == KEY_PAGE_DOWN)
		view->first_line += step;
	else if (key == KEY_MEMBERS)
		view->members = view->shows_all ? MEMBERS_TROUBLED : MEMBERS_ALL;
}

/* Until the next sample is due. Gives 1 if the person has had enough. */
static int follow_keys(struct call *call, struct view *view, const struct top *top, uint64_t due_ms,
		       struct error *err)
{
	for (enum key key = KEY_OTHER; key != KEY_NONE;) {
		TRY(draw(call, view, top, err));
		key = screen_await_key(&view->screen, due_ms - MIN(due_ms, clock_ms()));
		if (key == KEY_QUIT)
			return 1;
		handle_key(view, key);
	}
	return 0;
}

static int print_sample(struct call *call, const struct top *top, struct error *err)
{
	if (!call->json) {
		text_addf(&call->out, "%s\n", time_text(top->time).text);
		show_top(&call->out, &call->style, top, true);
		text_add(&call->out, "\n");
		return call_flush(call, err);
	}

	AUTO(json_free) json_object *document = json_new_document();

	json_add_top(document, top);
	return call_print_line(call, document, err);
}

static int run_top(struct call *call, struct error *err)
{
	AUTO(top_free) struct top top = { 0 };
	AUTO(view_end) struct view view = { 0 };
	const uint64_t seconds = option_number(call, "interval", 1);
	const uint64_t count = option_number(call, "count", UINT64_MAX);
	const bool is_live =
		!call->json && !option_given(call, "count") && terminal_is_capable(STDOUT_FILENO);

	if (!seconds || seconds > HOUR)
		return error_usage(err, "--interval must be from one second to one hour");
	if (!count)
		return error_usage(err, "--count must be more than 0");
	TRY(op_top_sample(&call->context, call_operand(call, 0), &top, err));

	uint64_t due_ms = clock_ms() + (is_live ? FIRST_SAMPLE_MS : 1000 * seconds);

	for (uint64_t done = 0; done < count; done++) {
		sleep_ms(due_ms - MIN(due_ms, clock_ms()));
		due_ms = clock_ms() + 1000 * seconds;
		TRY(op_top_sample(&call->context, call_operand(call, 0), &top, err));
		if (is_live && !done)
			screen_enter(&view.screen);

		const int outcome =
			is_live ? follow_keys(call, &view, &top, due_ms, err) : print_sample(call, &top, err);

		if (outcome)
			return MIN(outcome, 0);
	}
	return 0;
}

VERB(top) = {
	.name = "top",
	.summary = "watch the throughput and latency of arrays and members",
	.group = GROUP_LOOK,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY, .optional = true }),
	.options = OPTIONS({ "interval", 'i', VALUE_DURATION,
			     .help = "between samples; 1 second by default" },
			   { "count", .kind = VALUE_COUNT, .help = "print so many samples, and end" }),
	.examples = "mdkeep top\nmdkeep top data --json --count 10",
	.run = run_top,
};
