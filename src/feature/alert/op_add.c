/* Adding a destination, as a drop-in of its own. */
#include "alert/op.h"

#include "alert/plan.h"
#include "os/file.h"
#include "plan/naming.h"
#include "state/monitor.h"

struct drop_in {
	struct strbuf path;
	struct text text;
};

static void drop_in_free(struct drop_in *file)
{
	text_free(&file->text);
}

/* It may hold a secret, so it is for root alone, and stays out of the undo log. */
static int store(UNUSED struct context *context, UNUSED const struct step *step, void *argument,
		 struct error *err)
{
	const struct drop_in *file = argument;
	AUTO_FREE char *folder = path_parent(file->path.text);

	TRY(directory_make(folder, 0755, err));
	TRY(file_replace(file->path.text, file->text.data, file->text.length, 0600, err));
	monitor_reload();
	return 0;
}

static int check_not_elsewhere(const char *settings_path, const char *name, const char *file,
			       struct error *err)
{
	AUTO(settings_free) struct settings settings = { 0 };

	(void)settings_load(settings_path, &settings, IGNORED);
	list_each (block, &settings.blocks)
		if (block->section == &alert_section && streq(block->label, name) &&
		    !after_prefix(block->origin, file))
			return with_hint(error_refuse(err, "name-taken", "%s has an alert called %s",
						      printable(block->origin).text, name),
					 err, "Change it there, or choose another name.");
	return 0;
}

int op_alert_add(struct context *context, const char *settings_path, const char *name,
		 const string_list *lines, struct error *err)
{
	AUTO(drop_in_free)
	struct drop_in file = { strbuf("%s.d/alert-%s.conf", settings_path ?: SETTINGS_PATH, name), { 0 } };
	AUTO(settings_free) struct settings trial = { 0 };
	AUTO(text_free) struct text old = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(name_check_new(name, err));
	text_addf(&file.text, "[alert %s]\n", name);
	list_each (line, lines) {
		if (strpbrk(*line, "\r\n") || strstr(*line, " ;"))
			return error_usage(err,
					   "a value cannot hold a line break, or a blank and a semicolon");
		text_addf(&file.text, "%s\n", *line);
	}
	settings_parse(&trial, "options", file.text.data, file.text.length);
	if (settings_finish(&trial, IGNORED) < 0)
		return error_usage(err, "%s",
				   trial.problems.count ? strchr(trial.problems.items[0], ' ') + 1
							: "these options do not fit");
	TRY(check_not_elsewhere(settings_path, name, file.path.text, err));
	(void)file_read(file.path.text, SETTINGS_MAX_BYTES, &old, IGNORED);
	plan_alert_add(name, file.path.text, text_string(&old), text_string(&file.text), &plan);
	return context_run_with(context, &plan, store, &file, err);
}
