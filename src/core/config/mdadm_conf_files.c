/* Where mdadm.conf is: finding and reading its files. */
#include "config/mdadm_conf_edit.h"
#include "config/mdadm_conf_words.h"
#include "os/file.h"

#include <sys/stat.h>
#include <unistd.h>

#define DEBIAN_DIRECTORY "/etc/mdadm"
#define DEBIAN_FILE DEBIAN_DIRECTORY "/mdadm.conf"
#define UPSTREAM_FILE "/etc/mdadm.conf"
/* For new lines, where the source is a directory. */
#define DROP_IN_NAME "arrays.conf"

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

static bool names_no_file(const char *source)
{
	return source && (streq(source, "none") || streq(source, "partitions"));
}

static const char *usual_file(void)
{
	if (exists(DEBIAN_FILE))
		return DEBIAN_FILE;
	if (exists(UPSTREAM_FILE))
		return UPSTREAM_FILE;
	if (exists(DEBIAN_DIRECTORY) || (exists("/etc/debian_version") && !exists(UPSTREAM_FILE ".d")))
		return DEBIAN_FILE;
	return UPSTREAM_FILE;
}

static void add_drop_ins(const char *directory, string_list *files)
{
	AUTO(strings_free) string_list names = { 0 };

	/* Reading it as a file then reports the cause. */
	if (directory_list(directory, &names, IGNORED) < 0 && exists(directory))
		strings_add(files, directory);
	list_sort(&names, compare_bytewise);
	list_each (name, &names)
		if (has_suffix(*name, ".conf"))
			strings_addf(files, "%s%s%s", directory, has_suffix(directory, "/") ? "" : "/",
				     *name);
}

/* Those that exist, in the order of reading. */
static void conf_source_files(const char *source, string_list *files)
{
	if (names_no_file(source))
		return;
	if (source && is_directory(source)) {
		add_drop_ins(source, files);
		return;
	}

	const char *file = source ?: usual_file();

	if (exists(file))
		strings_add(files, file);
	if (!source)
		add_drop_ins(strbuf("%s.d", file).text, files);
}

int mdadm_conf_load(const char *source, struct mdadm_conf *conf, struct error *err)
{
	AUTO(strings_free) string_list files = { 0 };
	AUTO(text_free) struct text text = { 0 };

	*conf = (struct mdadm_conf){ 0 };
	mdadm_conf_parse_auto(conf, getenv("MDADM_CONF_AUTO") ?: "");
	if (source && streq(source, "partitions"))
		strings_add(&conf->devices, source);
	if (source && !names_no_file(source) && !is_directory(source)) {
		TRY(file_read_named(source, CONF_MAX_BYTES, &text, err));
		mdadm_conf_parse(conf, source, text_string(&text), text.length);
		return 0;
	}
	conf_source_files(source, &files);
	list_each (file, &files) {
		struct error trouble;
		const int result = file_read(*file, CONF_MAX_BYTES, &text, &trouble);

		mdadm_conf_parse(conf, *file, text_string(&text), text.length);
		if (result < 0)
			conf_complain(
				&(struct conf_reader){ .conf = conf,
						       .file = conf->files.items[conf->files.count - 1] },
				0, "%s; it is ignored", trouble.message);
	}
	return 0;
}

/* The file that new lines go to, for a source as mdadm_conf_load() takes it. It need not exist. */
static int mdadm_conf_target(const char *source, char **path, struct error *err)
{
	if (names_no_file(source))
		return error_usage(err, "'%s' is not a file that arrays can be saved in", source);
	if (source && is_directory(source))
		*path = xasprintf("%s%s" DROP_IN_NAME, source, has_suffix(source, "/") ? "" : "/");
	else
		*path = xstrdup(source ?: usual_file());
	return 0;
}

int mdadm_conf_plan_save(const char *source, const struct conf_wanted *wanted, size_t count,
			 conf_edit_list *edits, struct error *err)
{
	AUTO(conf_edits_free) conf_edit_list all = { 0 };
	AUTO(strings_free) string_list files = { 0 };
	AUTO_FREE char *target = NULL;
	size_t target_index = 0;

	TRY(mdadm_conf_target(source, &target, err));
	conf_source_files(source, &files);
	if (!strings_contain(&files, target))
		strings_add(&files, target);
	list_each (file, &files) {
		struct conf_edit *edit = list_add(&all);
		const int result = file_read(*file, CONF_MAX_BYTES, &edit->text, err);

		if (result < 0 && result != -ENOENT)
			return result;
		edit->file = xstrdup(*file);
		if (streq(*file, target))
			target_index = all.count - 1;
	}
	TRY(mdadm_conf_edit_files(&all, target_index, wanted, count, err));
	list_each (edit, &all)
		if (edit->changes.count)
			*list_add(edits) = TAKE(*edit);
	return 0;
}

void mdadm_conf_flatten(const struct mdadm_conf *conf, const char *homehost, struct text *text)
{
	AUTO(text_free) struct text content = { 0 };

	text_add(text, "HOMEHOST ");
	conf_add_word(text, homehost ?: "<none>");
	text_add(text, conf->ignore_homehost ? " <ignore>\n" : "\n");
	/* A file that cannot be read is among the problems already. */
	list_each (file, &conf->files)
		if (file_read(*file, CONF_MAX_BYTES, &content, IGNORED) == 0)
			conf_add_assembly_lines(&content, text);
}
