#include "config/settings.h"

#include "base/units.h"
#include "os/library.h"

#include <ctype.h>
#include <ini.h>
#include <strings.h>

#define INIH_SYMBOLS(F) F(ini_allow_inline_comments) F(ini_max_line) F(ini_parse_stream)
LIBRARY(inih, inih, INIH_SYMBOLS);

#define MAX_SECTIONS 16
#define MAX_PROBLEMS 20
#define MAX_KEY_BYTES 32
#define NO_BLOCK SIZE_MAX

static const struct settings_section *sections[MAX_SECTIONS];

void settings_register(const struct settings_section *section)
{
	array_each (place, sections)
		if (!*place) {
			*place = section;
			return;
		}
	abort();
}

static const struct settings_section *find_section(const char *name)
{
	array_each (section, sections)
		if (*section && strcasecmp((*section)->name, name) == 0)
			return *section;
	return NULL;
}

static const struct setting_key *find_key(const struct settings_section *section, const char *name)
{
	for (const struct setting_key *key = section->keys; key->name; key++)
		if (streq(key->name, name))
			return key;
	return NULL;
}

static void add_problem(struct settings *settings, const char *origin, const char *message)
{
	struct text problem = { 0 };

	if (settings->problems.count >= MAX_PROBLEMS)
		return;
	text_add_printable(&problem, origin);
	text_add(&problem, ": ");
	text_add_printable(&problem, message);
	*list_add(&settings->problems) = text_take(&problem);
}

struct reader {
	struct settings *settings;
	const char *file;
	const char *next, *end;
	uint32_t line;
	bool had_heading;
	size_t block;        /* NO_BLOCK under a bad heading */
	bool awaits_setting; /* inih was given a line that must turn out to be one */
};

PRINTF(2, 3) static void complain(struct reader *reader, const char *format, ...)
{
	AUTO(text_free) struct text message = { 0 };
	AUTO_FREE char *origin = xasprintf("%s:%" PRIu32, reader->file, reader->line);
	va_list arguments;

	va_start(arguments, format);
	text_addv(&message, format, arguments);
	va_end(arguments);
	add_problem(reader->settings, origin, text_string(&message));
}

static bool is_comment(const char *text)
{
	return *text == '\0' || *text == '#' || *text == ';';
}

/* Drops a comment at the end, and the quotes of a value that is quoted as a whole. */
static char *bare_value(char *value)
{
	char *close = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

	if (close && is_comment(close + 1 + strspn(close + 1, " \t"))) {
		*close = '\0';
		return value + 1;
	}
	for (char *at = value; *at; at++)
		if (is_comment(at) && (at == value || isblank((unsigned char)at[-1]))) {
			*at = '\0';
			break;
		}
	return string_trim(value);
}

static void open_block(struct reader *reader, const struct settings_section *section, const char *label)
{
	struct settings *settings = reader->settings;

	for (reader->block = 0; reader->block < settings->blocks.count; reader->block++)
		if (settings->blocks.items[reader->block].section == section &&
		    streq(settings->blocks.items[reader->block].label, label))
			return;
	*list_add(&settings->blocks) = (struct settings_block){
		.section = section,
		.label = xstrdup(label),
		.origin = xasprintf("%s:%" PRIu32, reader->file, reader->line),
	};
}

static void complain_of_section(struct reader *reader, const char *name)
{
	AUTO(strings_free) string_list names = { 0 };

	strings_add(&names, "array");
	array_each (section, sections)
		if (*section)
			strings_add(&names, (*section)->name);
	strings_sort(&names);

	AUTO_FREE char *known = strings_join(&names, ", ");

	complain(reader, "there is no section [%.60s]; the sections are %s", name, known);
}

/* inih cuts long headings short and does not report empty sections, so headings are read here. */
static void read_heading(struct reader *reader, char *line)
{
	char *close = strchr(line, ']');

	reader->had_heading = true;
	reader->block = NO_BLOCK;
	if (!close || !is_comment(string_trim(close + 1))) {
		complain(reader, "a heading ends with ], and stands alone on its line");
		return;
	}
	*close = '\0';

	char *name = string_trim(line + 1);
	char *rest = name + strcspn(name, " \t");

	if (*rest)
		*rest++ = '\0';

	const char *label = bare_value(string_trim(rest));
	const struct settings_section *section = find_section(name);

	if (!section && strcasecmp(name, "array") != 0)
		complain_of_section(reader, name);
	else if (!section && !*label)
		complain(reader, "the heading needs the array's name or UUID, as in [array data]");
	else if (section && !section->labelled && *label)
		complain(reader, "[%s] takes no name; settings for one array go under [array NAME]", name);
	else
		open_block(reader, section, section && section->labelled && !*label ? section->name : label);
}

/* Text that was copied from a web page has no-break spaces for blanks. */
static char *plain_line(char *line)
{
	for (char *at = line; (at = strstr(at, NO_BREAK_SPACE));) {
		*at = ' ';
		memmove(at + 1, at + 2, strlen(at + 2) + 1);
	}
	return string_trim(line + (after_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
}

/* Gives inih the next line that should be a setting, without its indentation. */
static char *read_line(char *buffer, int size, void *stream)
{
	struct reader *reader = stream;

	if (TAKE(reader->awaits_setting))
		complain(reader, "expected KEY = VALUE, a [heading] or a # comment");
	while (reader->next < reader->end) {
		const size_t length = strcspn(reader->next, "\r\n");
		AUTO_FREE char *copy = xstrndup(reader->next, length);
		char *line = plain_line(copy);

		reader->next += length + (after_prefix(reader->next + length, "\r\n") ? 2 : 1);
		reader->line++;
		if (is_comment(line))
			continue;
		if (length > SETTINGS_MAX_LINE_BYTES || length >= (size_t)size) {
			complain(reader, "the line is longer than %d bytes", SETTINGS_MAX_LINE_BYTES);
		} else if (*line == '[') {
			read_heading(reader, line);
		} else {
			reader->awaits_setting = true;
			string_copy(buffer, (size_t)size, line);
			return buffer;
		}
	}
	return NULL;
}

/* A mistyped line may be a secret, or end in one. */
static struct strbuf key_text(const char *name, const char *value)
{
	const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.-");

	if (!*value || *value == '=' || length > MAX_KEY_BYTES ||
	    (name[length] && !isblank((unsigned char)name[length])))
		return strbuf("...");
	return strbuf("%.*s%s", (int)length, name, name[length] ? " ..." : "");
}

static void complain_of_key(struct reader *reader, const struct settings_section *only, const char *name)
{
	AUTO(strings_free) string_list names = { 0 };

	array_each (section, sections) {
		if (!*section || (only && *section != only))
			continue;
		for (const struct setting_key *key = (*section)->keys; key->name; key++)
			if (only)
				strings_add(&names, key->name);
			else if (key->per_array)
				strings_addf(&names, "%s.%s", (*section)->name, key->name);
	}

	AUTO_FREE char *known = strings_join(&names, ", ");

	complain(reader, "[%s] has no key \"%.60s\"; its keys are %s", only ? only->name : "array", name,
		 known);
}

static struct setting find_setting(const struct settings_block *block, const char *typed)
{
	AUTO_FREE char *name = xstrdup(typed);
	char *dot = strchr(name, '.');
	struct setting setting = { .section = block->section };

	for (char *at = name; *at; at++)
		*at = *at == '-' ? '_' : (char)tolower((unsigned char)*at);
	if (block->section) {
		setting.key = find_key(block->section, name);
	} else if (dot) {
		*dot = '\0';
		setting.section = find_section(name);
		setting.key = setting.section ? find_key(setting.section, dot + 1) : NULL;
		if (setting.key && !setting.key->per_array)
			setting.key = NULL;
	}
	return setting;
}

static void add_setting(struct reader *reader, const char *name, const char *value)
{
	struct settings_block *block = &reader->settings->blocks.items[reader->block];
	struct setting setting = find_setting(block, name);
	struct error err = { 0 };

	if (!setting.key) {
		complain_of_key(reader, block->section, key_text(name, value).text);
		return;
	}

	AUTO_FREE void *trial = xmemdup(setting.section->defaults, setting.section->policy_size);

	if (!*value) {
		complain(reader, "%s has no value", name);
	} else if (setting.key->parse(value, trial, &err) < 0) {
		complain(reader, "%s = %.200s: %s", name, setting.key->secret ? "..." : value, err.message);
	} else {
		setting.value = xstrdup(value);
		setting.file = reader->settings->files.count - 1;
		*list_add(&block->settings) = setting;
	}
}

static int take_setting(void *user, UNUSED const char *section, const char *name, const char *value)
{
	struct reader *reader = user;
	AUTO_FREE char *copy = xstrdup(value);

	reader->awaits_setting = false;
	if (!reader->had_heading)
		complain(reader, "\"%s\" stands before the first [heading]", key_text(name, value).text);
	else if (reader->block != NO_BLOCK)
		add_setting(reader, name, bare_value(copy));
	return 1;
}

void settings_parse(struct settings *settings, const char *file, const char *text, size_t length)
{
	AUTO_FREE char *copy = xstrndup(text, length);
	struct reader reader = { .settings = settings, .file = file, .next = copy, .block = NO_BLOCK };
	struct error err;

	strings_add(&settings->files, file);
	settings->bytes += length;
	if (strlen(copy) != length) {
		add_problem(settings, file, "it is not plain text; if it is UTF-16, save it as UTF-8");
		return;
	}
	reader.end = copy + length;
	if (library_load(&inih_library, &err) < 0) {
		add_problem(settings, file, strbuf("%s. %s", err.message, err.hint).text);
		return;
	}
	/* inih's own comments would cut into quoted values. */
	*inih.ini_allow_inline_comments = false;
	*inih.ini_max_line = SETTINGS_MAX_LINE_BYTES + 3;
	inih.ini_parse_stream(read_line, &reader, take_setting, &reader);
}

void settings_apply(const struct settings_block *block, const struct settings_section *section, void *policy)
{
	list_each (setting, &block->settings)
		if (setting->section == section)
			setting->key->parse(setting->value, policy, IGNORED);
}

void settings_fill(const struct settings *settings, const struct settings_section *section,
		   const struct array *array, void *policy)
{
	memcpy(policy, section->defaults, section->policy_size);
	list_each (block, &settings->blocks)
		if (block->section == section && !section->labelled)
			settings_apply(block, section, policy);
	list_each (block, &settings->blocks)
		if (!block->section && array && array_is_called(array, block->label))
			settings_apply(block, section, policy);
}

/* Where a section's keys do not agree with each other, none of them counts. */
static void check_block(struct settings *settings, struct settings_block *block,
			const struct settings_section *section)
{
	AUTO_FREE void *policy = xalloc(1, section->policy_size);
	struct error err = { 0 };

	settings_fill(settings, section, NULL, policy);
	if (section->labelled || !block->section)
		settings_apply(block, section, policy);
	if (!section->check || section->check(policy, &err) >= 0)
		return;
	add_problem(settings, block->origin, err.message);
	for (size_t i = block->settings.count; i-- > 0;)
		if (block->settings.items[i].section == section) {
			free(block->settings.items[i].value);
			list_remove(&block->settings, i);
		}
}

int settings_finish(struct settings *settings, struct error *err)
{
	list_each (block, &settings->blocks)
		if (block->section)
			check_block(settings, block, block->section);
	list_each (block, &settings->blocks)
		array_each (section, sections)
			if (!block->section && *section && !(*section)->labelled)
				check_block(settings, block, *section);
	if (!settings->problems.count)
		return 0;
	error_set(err, ERROR_FAILED, "bad-config", "%s", settings->problems.items[0]);
	for (size_t i = 1; i < settings->problems.count; i++)
		error_add_line(err, "%s", settings->problems.items[i]);
	error_set_hint(err, "Fix the file; mdkeep.conf(5) describes it.");
	return -EINVAL;
}

struct settings settings_copy(const struct settings *settings)
{
	struct settings copy = { .bytes = settings->bytes, .blocks = settings->blocks };

	list_each (file, &settings->files)
		strings_add(&copy.files, *file);
	list_each (problem, &settings->problems)
		strings_add(&copy.problems, *problem);
	list_detach(&copy.blocks);
	list_each (block, &copy.blocks) {
		block->label = xstrdup(block->label);
		block->origin = xstrdup(block->origin);
		list_detach(&block->settings);
		list_each (setting, &block->settings)
			setting->value = xstrdup(setting->value);
	}
	return copy;
}

void settings_free(struct settings *settings)
{
	list_each (block, &settings->blocks) {
		list_each (setting, &block->settings)
			free(setting->value);
		list_clear(&block->settings);
		free(block->label);
		free(block->origin);
	}
	list_clear(&settings->blocks);
	strings_free(&settings->files);
	strings_free(&settings->problems);
	settings->bytes = 0;
}

int setting_bool(const char *value, bool *result, struct error *err)
{
	static const char *const words[] = { "no", "yes", "off", "on", "false", "true", "0", "1" };

	array_each (word, words)
		if (strcasecmp(*word, value) == 0) {
			*result = (word - words) % 2;
			return 0;
		}
	return error_usage(err, "expected yes or no");
}

int setting_interval(const char *value, uint64_t *seconds, struct error *err)
{
	static const struct {
		const char *word;
		uint64_t seconds;
	} words[] = {
		{ "never", 0 }, { "off", 0 }, { "hourly", HOUR }, { "daily", DAY }, { "weekly", WEEK }
	};

	array_each (known, words)
		if (strcasecmp(known->word, value) == 0) {
			*seconds = known->seconds;
			return 0;
		}
	if (!duration_parse(value, seconds) || *seconds > 520 * WEEK)
		return error_usage(err, "expected a duration such as 90s, 15min or 1d, or never");
	return 0;
}
