/* Which files the settings come from: mdkeep.conf, its drop-ins, and the copy that any user can read. */
#include "config/settings.h"

#include "os/file.h"
#include "state/paths.h"

#define PUBLIC_FOLDER "settings"
#define PUBLIC_NAME "public.conf"
#define PUBLIC_VERSION "# version 1\n"

static int load_file(const char *path, bool named, struct settings *settings, struct error *err)
{
	AUTO(text_free) struct text content = { 0 };

	TRY((named ? file_read_named : file_read)(path, SETTINGS_MAX_BYTES - settings->bytes, &content, err));
	settings_parse(settings, path, text_string(&content), content.length);
	return 0;
}

static void note_unreadable(struct settings *settings, int result, const struct error *err)
{
	if (result == -EACCES && settings->is_default)
		settings->is_partial = true;
	else if (result < 0 && result != -ENOENT && result != -ENOTDIR)
		strings_add(&settings->problems, err->message);
}

static void load_published(struct settings *settings)
{
	AUTO(text_free) struct text text = { 0 };

	if (state_read_shared(PUBLIC_FOLDER, PUBLIC_NAME, SETTINGS_MAX_BYTES, true, &text, NULL, IGNORED) <
		    0 ||
	    !after_prefix(text_string(&text), PUBLIC_VERSION))
		return;
	settings_free(settings);
	settings_parse(settings, PUBLIC_NAME, text_string(&text), text.length);
}

void settings_publish(const struct settings *settings)
{
	AUTO(text_free) struct text text = { 0 };
	AUTO(text_free) struct text old = { 0 };

	list_each (block, &settings->blocks)
		list_each (setting, &block->settings) {
			if (!setting->key->per_array)
				continue;
			if (!text.length)
				text_addf(&text, PUBLIC_VERSION);
			if (block->section)
				text_addf(&text, "[%s]\n", block->section->name);
			else
				text_addf(&text, "[array \"%s\"]\n%s.", block->label, setting->section->name);
			text_addf(&text, "%s = %s\n", setting->key->name, setting->value);
		}
	state_read_shared(PUBLIC_FOLDER, PUBLIC_NAME, SETTINGS_MAX_BYTES, true, &old, NULL, IGNORED);
	if (settings->is_default && !streq(text_string(&old), text_string(&text)))
		state_share(PUBLIC_FOLDER, PUBLIC_NAME, text_string(&text), COPY_PERSISTENT, NULL, IGNORED);
}

int settings_load(const char *path, struct settings *settings, struct error *err)
{
	AUTO_FREE char *folder = xasprintf("%s.d", path ?: SETTINGS_PATH);
	AUTO(strings_free) string_list names = { 0 };
	struct error trouble = { 0 };

	*settings = (struct settings){ .is_default = !path };
	if (path)
		TRY(load_file(path, true, settings, err));
	else
		note_unreadable(settings, load_file(SETTINGS_PATH, false, settings, &trouble), &trouble);
	note_unreadable(settings, directory_list(folder, &names, &trouble), &trouble);
	list_each (name, &names) {
		AUTO_FREE char *file = xasprintf("%s/%s", folder, *name);

		if (has_suffix(*name, ".conf"))
			note_unreadable(settings, load_file(file, false, settings, &trouble), &trouble);
	}
	if (settings->is_partial)
		load_published(settings);
	return settings_finish(settings, err);
}
