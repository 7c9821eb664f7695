#include "alert/login.h"

#include "os/file.h"
#include "state/paths.h"
#include "view/event.h"

char *login_text(json_object *event)
{
	const struct style style = { .width = 76 };
	struct text text = { 0 };

	text_addf(&text, "mdkeep: %s: %s, %s\n", printable(json_text_at(event, "severity")).text,
		  printable(json_text_at(event, "event")).text, printable(json_text_at(event, "time")).text);
	show_labelled(&text, &style, 2, TONE_PLAIN, "", json_text_at(event, "message"));
	if (*json_text_at(event, "advice"))
		show_command(&text, &style, 2, "Next:", json_text_at(event, "advice"));
	return text_take(&text);
}

char *login_faults_text(const struct router *router)
{
	struct text text = { 0 };

	list_each (fault, &router->faults) {
		if (!fault->told || fault->is_acknowledged ||
		    !monitor_config_destination(router->config, LOCAL_DESTINATION))
			continue;

		AUTO(json_free) json_object *event = json_event_copy(fault->event);

		json_set_time(event, "time", fault->told > TOLD_LONG_AGO ? fault->told : router->now);

		AUTO_FREE char *one = login_text(event);

		text_add(&text, one);
	}
	return text_take(&text);
}

int login_show(enum login_message message, const char *text, struct error *err)
{
	AUTO_FREE char *runtime = state_dir_path(STATE_RUNTIME, NULL);
	AUTO_FREE char *run = path_parent(runtime);
	const struct strbuf folder = strbuf("%s/motd.d", run);
	const struct strbuf path = strbuf("%s/mdkeep%s", folder.text, message == LOGIN_FAULTS ? "" : "-last");

	if (!*text)
		return file_remove(path.text, err);
	TRY(directory_make(folder.text, 0755, err));
	return file_replace(path.text, text, strlen(text), 0644, err);
}
