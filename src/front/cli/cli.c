#include "cli/cli.h"

#include "cli/dialogue.h"
#include "cli/parse.h"
#include "cli/verbs.h"
#include "engine/gather.h"
#include "status/view_nagios.h"

#include <signal.h>

/* Unlike an ignored signal, a handler is not passed on to the programs that we run. */
static void on_broken_pipe(UNUSED int number)
{
}

/* NULL unless the word is the serial number or the kernel's name of a disk. */
static char *path_for(const char *word)
{
	struct disk disk;

	return !strchr(word, '/') && gather_disk(word, &disk, IGNORED) == 0 && disk.number
		       ? xstrdup(disk.path)
		       : NULL;
}

static void find_disks(struct call *call)
{
	const struct operand_spec *spec = call->verb->operands;

	list_each (operand, &call->operands) {
		char *path =
			spec && spec->kind == VALUE_DEVICE && !spec->is_member ? path_for(*operand) : NULL;

		if (path) {
			free(*operand);
			*operand = path;
		}
		spec += spec && spec->name && !spec->repeats;
	}
	list_each (given, &call->options) {
		char *path = given->spec->kind == VALUE_DEVICE ? path_for(given->text) : NULL;

		if (path)
			given->text = *list_add(&call->paths) = path;
	}
}

int cli_main(char *const *words)
{
	AUTO(dialogue_free) struct dialogue dialogue = { 0 };
	struct call *call = &dialogue.call;
	struct error err = { 0 }, output_error = { 0 };

	signal(SIGPIPE, on_broken_pipe);
	if (words_hold_flag(words, "--json"))
		call->json = json_new_document();

	int result = call_parse(words, call, &err);

	if (result < 0)
		call->verb = NULL;
	dialogue_begin(&dialogue);
	if (call->verb) {
		find_disks(call);
		result = call->verb->run(call, &err);
	}
	/* A reader that has seen enough, such as head, is no failure of ours. */
	if (result == -EPIPE && dialogue.reader_left)
		return 0;
	if (result < 0 && err.kind == ERROR_NONE)
		(void)error_set_errno(&err, result, "%s failed", call->verb ? call->verb->name : "mdkeep");

	/* To Nagios, any other status or stream would mean something else. */
	if (result < 0 && !call->json && words_hold_flag(words, "--nagios"))
		result = (int)show_nagios_failure(&call->out, err.message);

	const int printed = dialogue_end(&dialogue, result < 0 ? &err : NULL, &output_error);

	if (printed < 0 && printed != -EPIPE) {
		dialogue_show_error(&dialogue, &output_error);
		result = result ?: ERROR_FAILED;
	}
	return result < 0 ? (int)err.kind : result;
}
