#include "cli/dialogue.h"

#include "cli/terminal.h"
#include "model/checksums.h"
#include "os/clock.h"
#include "os/file.h"
#include "view/array_json.h"
#include "view/plan.h"

#include <signal.h>
#include <strings.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
#define BETWEEN_LINES_MS 30000

#define DIALOGUE_OF(pointer, field) ((struct dialogue *)((char *)(pointer)-offsetof(struct dialogue, field)))

static void print_to_stderr(const char *string)
{
	(void)write_all(STDERR_FILENO, string, strlen(string));
}

static void erase_progress(struct dialogue *dialogue)
{
	if (TAKE(dialogue->progress_drawn))
		print_to_stderr(ERASE_LINE);
}

static int print_result(struct dialogue *dialogue, const char *string, struct error *err)
{
	if (*string)
		erase_progress(dialogue);

	const int result = write_all(STDOUT_FILENO, string, strlen(string));

	dialogue->reader_left |= result == -EPIPE;
	return result < 0 ? error_errno(err, result, "cannot write the output") : 0;
}

int call_flush(struct call *call, struct error *err)
{
	AUTO(text_free) struct text text = TAKE(call->out);

	return call->json ? 0 : print_result(DIALOGUE_OF(call, call), text_string(&text), err);
}

int call_print_line(struct call *call, json_object *object, struct error *err)
{
	AUTO_FREE char *line = xasprintf("%s\n", json_line(object));

	call->streams = true;
	return print_result(DIALOGUE_OF(call, call), line, err);
}

/* A lost reader must not stop an operation half-way. */
static void flush_regardless(struct dialogue *dialogue)
{
	(void)call_flush(&dialogue->call, IGNORED);
}

/* Prints on standard error, after the result so far, and empties the text. */
static void tell(struct dialogue *dialogue, struct text *text)
{
	flush_regardless(dialogue);
	erase_progress(dialogue);
	print_to_stderr(text_string(text));
	text_free(text);
}

void call_say(struct call *call, const char *format, ...)
{
	struct dialogue *dialogue = DIALOGUE_OF(call, call);
	AUTO(text_free) struct text prose = { 0 };
	struct text line = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_addv(&prose, format, arguments);
	va_end(arguments);
	show_prose(&line, &dialogue->error_style, text_string(&prose));
	tell(dialogue, &line);
}

/* Whether there is a person to ask: a terminal, and none of --yes, --dry-run and --json. */
static bool call_can_ask(const struct call *call)
{
	const struct dialogue *dialogue = (const struct dialogue *)call;

	return !dialogue->agreed && !call->context.dry_run && !call->json && isatty(STDIN_FILENO) &&
	       isatty(STDERR_FILENO);
}

static struct strbuf ask(struct dialogue *dialogue, const char *question)
{
	AUTO(text_free) struct text prompt = { 0 };

	tell(dialogue, &prompt);
	show(&prompt, &dialogue->error_style, TONE_STRONG, "%s", question);
	text_add(&prompt, " ");
	return terminal_ask(text_string(&prompt));
}

bool call_ask(struct call *call, const char *question)
{
	if (!call_can_ask(call))
		return false;

	const struct strbuf answer = ask(DIALOGUE_OF(call, call), strbuf("%s [y/N]", question).text);

	return strcasecmp(answer.text, "y") == 0 || strcasecmp(answer.text, "yes") == 0;
}

void call_progress(struct call *call, const struct progress *progress)
{
	struct dialogue *dialogue = DIALOGUE_OF(call, call);
	AUTO(text_free) struct text line = { 0 };

	if (!progress) {
		erase_progress(dialogue);
		dialogue->progress_ms = 0;
		return;
	}
	flush_regardless(dialogue);
	if (terminal_is_capable(STDERR_FILENO)) {
		/* With wrapping off, a line too long for the window is cut, and can still be redrawn. */
		text_add(&line, "\r\033[?7l");
		show_progress(&line, &dialogue->error_style, 0, progress);
		text_add(&line, "\033[K\033[?7h");
		dialogue->progress_drawn = true;
	} else if (!call->json && clock_ms() >= dialogue->progress_ms) {
		show_progress(&line, &dialogue->error_style, 0, progress);
		text_add(&line, "\n");
		dialogue->progress_ms = clock_ms() + BETWEEN_LINES_MS;
	}
	print_to_stderr(text_string(&line));
}

static struct strbuf interrupt_message;

static void on_interrupt(int number)
{
	const ssize_t ignored UNUSED =
		write(STDERR_FILENO, interrupt_message.text, strlen(interrupt_message.text));

	signal(number, SIG_DFL);
	raise(number);
}

/* A verb that handles Ctrl-C itself keeps it. */
static void explain_interrupts(struct dialogue *dialogue, const struct array *array)
{
	struct sigaction current;

	if (!array && TAKE(dialogue->catches_interrupt))
		signal(SIGINT, SIG_DFL);
	if (!array || sigaction(SIGINT, NULL, &current) < 0 || current.sa_handler != SIG_DFL)
		return;
	interrupt_message =
		strbuf("\nThe kernel continues with the %s. To watch it: mdkeep status %s --watch\n",
		       array_progress(array).label.text, array_word(array).text);
	signal(SIGINT, on_interrupt);
	dialogue->catches_interrupt = true;
}

static void on_progress(struct ui *ui, const struct array *array)
{
	struct dialogue *dialogue = DIALOGUE_OF(ui, ui);

	if (array && array->sync.action == SYNC_IDLE && !array_least_checked(array))
		return;

	const struct progress progress = array ? array_progress(array) : (struct progress){ 0 };

	explain_interrupts(dialogue, array);
	call_progress(&dialogue->call, array ? &progress : NULL);
}

static void on_plan(struct ui *ui, const struct plan *plan)
{
	struct dialogue *dialogue = DIALOGUE_OF(ui, ui);
	struct call *call = &dialogue->call;
	struct text warnings = { 0 };

	if (plan->ref.node[0])
		STRING_SET(call->subject, plan->ref.node);
	dialogue->planned |= plan->steps.count > 0;
	if (call->json) {
		dialogue->plan = json_append(json_list(call->json, "plans"), json_plan(plan));
		return;
	}
	show_plan(&call->out, &call->style, plan);
	list_each (warning, &plan->warnings)
		show_notice(&warnings, &dialogue->error_style, 0, TONE_WARNING, "Warning:", warning);
	tell(dialogue, &warnings);
}

static int on_confirm(struct ui *ui, const struct plan *plan, struct error *err)
{
	struct dialogue *dialogue = DIALOGUE_OF(ui, ui);
	const bool risks_data = plan->risk == RISK_DATA;

	if (dialogue->agreed)
		return 0;
	if (!call_can_ask(&dialogue->call))
		return with_hint(
			error_refuse(err, "needs-confirmation",
				     "this puts %s at risk, and there is nobody to ask; nothing was changed",
				     risks_data ? "data" : "redundancy"),
			err, "If the plan is what you want, run it again with --yes.");
	if (risks_data ? strcasecmp(ask(dialogue, "Data is at risk. To go on, type yes:").text, "yes") == 0
		       : call_ask(&dialogue->call, "Go on?"))
		return 0;
	return error_refuse(err, "declined", "not confirmed; nothing was changed");
}

static void note_attached(const struct plan *plan, const struct step *step, void *call)
{
	if (step->kind == STEP_ATTACH)
		*list_add(&((struct call *)call)->attached) = plan->targets.items[step->target].disk;
}

static void on_done(struct ui *ui, const struct plan *plan, const undo_id_list *undo_ids)
{
	struct dialogue *dialogue = DIALOGUE_OF(ui, ui);
	struct call *call = &dialogue->call;

	plan_walk(plan, note_attached, call);
	if (dialogue->plan) {
		if (plan->effect != EFFECT_NONE)
			json_set_bool(call->json, "changed", true);
		json_set_bool(dialogue->plan, "done", true);
		list_each (id, undo_ids) {
			json_set_u64(dialogue->plan, "undo_id", *id);
			json_append(json_at(dialogue->plan, "undo_ids"), json_object_new_int64(*id));
		}
	}
	if (plan->effect != EFFECT_DONE)
		return;
	show(&call->out, &call->style, TONE_GOOD, "Done.");
	if (undo_ids->count)
		text_addf(&call->out, " What it overwrote is in undo record%s", plural(undo_ids->count));
	list_each (id, undo_ids)
		text_addf(&call->out, " %" PRIu32 "%s", *id,
			  id + 1 < undo_ids->items + undo_ids->count ? "," : ".");
	text_add(&call->out, "\n");
	flush_regardless(dialogue);
}

static void on_notice(struct ui *ui, const struct finding *notice)
{
	struct dialogue *dialogue = DIALOGUE_OF(ui, ui);
	struct text text = { 0 };

	if (dialogue->call.json && !dialogue->call.streams) {
		json_append(json_list(dialogue->call.json, "notices"), json_notice(notice));
		return;
	}
	show_notice(&text, &dialogue->error_style, 0, TONE_STRONG, "Note:", notice);
	tell(dialogue, &text);
}

void dialogue_show_error(struct dialogue *dialogue, const struct error *err)
{
	struct text text = { 0 };

	show_error(&text, &dialogue->error_style, err);
	tell(dialogue, &text);
}

static void on_failure(struct ui *ui, const struct error *err)
{
	struct dialogue *dialogue = DIALOGUE_OF(ui, ui);

	if (dialogue->call.json && !dialogue->call.streams) {
		json_append(json_list(dialogue->call.json, "failures"), json_error(err));
		return;
	}
	dialogue_show_error(dialogue, err);
	dialogue->last_failure = strbuf("%s", err->message);
}

void dialogue_begin(struct dialogue *dialogue)
{
	struct call *call = &dialogue->call;
	const char *color = option_text(call, "color") ?: "auto";

	dialogue->ui = (struct ui){
		.show_plan = on_plan,
		.confirm = on_confirm,
		.done = on_done,
		.notice = on_notice,
		.failure = on_failure,
		.progress = on_progress,
	};
	dialogue->error_style = terminal_style(STDERR_FILENO, color);
	call->style = terminal_style(STDOUT_FILENO, color);
	call->context.ui = &dialogue->ui;
	call->context.config_source = option_text(call, "mdadm-conf");
	if (!call->verb || !call->verb->writes)
		return;
	dialogue->agreed = option_given(call, "yes");
	call->context.dry_run = option_given(call, "dry-run");
	dialogue->ui.interactive = call_can_ask(call);
	if (call->json) {
		json_set_bool(call->json, "dry_run", call->context.dry_run);
		json_set_bool(call->json, "changed", false);
		(void)json_list(call->json, "plans");
	}
}

static int end_document(struct dialogue *dialogue, const struct error *error, struct error *err)
{
	struct call *call = &dialogue->call;

	if (error)
		json_set(call->json, "error", json_error(error));
	if (call->streams)
		return error ? call_print_line(call, call->json, err) : 0;

	AUTO_FREE char *document = xasprintf("%s\n", json_indented(call->json));

	return print_result(dialogue, document, err);
}

int dialogue_end(struct dialogue *dialogue, const struct error *error, struct error *err)
{
	struct call *call = &dialogue->call;

	erase_progress(dialogue);
	if (call->json)
		return end_document(dialogue, error, err);
	if (!error && call->context.dry_run && dialogue->planned)
		text_add(&call->out, "This was a dry run: nothing was changed.\n");
	if (!error && call->verb && call->verb->paged && !option_given(call, "no-pager") &&
	    terminal_page(&call->out))
		return 0;

	const int result = call_flush(call, err);

	if (error && !streq(strbuf("%s", error->message).text, dialogue->last_failure.text))
		dialogue_show_error(dialogue, error);
	return result;
}

void dialogue_free(struct dialogue *dialogue)
{
	struct call *call = &dialogue->call;

	strings_free(&call->operands);
	strings_free(&call->paths);
	list_clear(&call->options);
	list_clear(&call->attached);
	context_free(&call->context);
	json_free(&call->json);
	text_free(&call->out);
}
