#include "config/mdadm_conf_words.h"

#include <strings.h>

#define SHORTEST_KEYWORD 3

/* An abbreviation means the first that it fits. */
static const struct {
	const char *name;
	enum conf_keyword keyword;
} keywords[] = {
	{ "DEVICE", KEYWORD_DEVICE },
	{ "DEVICES", KEYWORD_DEVICE },
	{ "ARRAY", KEYWORD_ARRAY },
	{ "MAILADDR", KEYWORD_MAILADDR },
	{ "MAILFROM", KEYWORD_MAILFROM },
	{ "PROGRAM", KEYWORD_PROGRAM },
	{ "CREATE", KEYWORD_CREATE },
	{ "HOMEHOST", KEYWORD_HOMEHOST },
	{ "HOMECLUSTER", KEYWORD_HOMECLUSTER },
	{ "AUTO", KEYWORD_AUTO },
	{ "POLICY", KEYWORD_POLICY },
	{ "PART-POLICY", KEYWORD_PART_POLICY },
	{ "SYSFS", KEYWORD_SYSFS },
	{ "MONITORDELAY", KEYWORD_MONITORDELAY },
	{ "ENCRYPTION_NO_VERIFY", KEYWORD_FIRMWARE_ONLY },
	{ "PROBING", KEYWORD_FIRMWARE_ONLY },
	{ "IMSM_DISABLE_OROM", KEYWORD_FIRMWARE_ONLY },
};

enum conf_keyword conf_keyword(const char *word)
{
	const size_t length = strlen(word);

	array_each (known, keywords)
		if (length >= SHORTEST_KEYWORD && strncasecmp(word, known->name, length) == 0)
			return known->keyword;
	return KEYWORD_UNKNOWN;
}

const char *conf_tag(const char *word, const char *tag)
{
	const size_t length = strlen(tag);

	return strncasecmp(word, tag, length) == 0 && word[length] == '=' ? word + length + 1 : NULL;
}

uint32_t conf_metadata_parse(const char *word)
{
	/* The padded numbers are what mdadm 2.6 wrote into files that are still in use. */
	static const struct {
		const char *name;
		uint32_t formats;
	} names[] = {
		{ "1", CONF_METADATA_1_X },   { "1.x", CONF_METADATA_1_X },    { "imsm", CONF_METADATA_IMSM },
		{ "ddf", CONF_METADATA_DDF }, { "00.90", CONF_METADATA_0_90 }, { "01.00", 1 << SUPER_1_0 },
		{ "01.01", 1 << SUPER_1_1 },  { "01.02", 1 << SUPER_1_2 },     { "1.00", 1 << SUPER_1_0 },
		{ "1.01", 1 << SUPER_1_1 },   { "1.02", 1 << SUPER_1_2 },
	};
	enum super_version version;

	array_each (known, names)
		if (strcasecmp(word, known->name) == 0)
			return known->formats;
	return super_version_parse(word, &version) ? 1U << version : 0;
}

PRINTF(4, 0)
static void add_problem(const struct conf_reader *reader, uint32_t line, bool harmless, const char *format,
			va_list arguments)
{
	struct mdadm_conf *conf = reader->conf;
	AUTO(text_free) struct text raw = { 0 };
	struct text message = { 0 };

	if (conf->problems.count > CONF_MAX_PROBLEMS) {
		conf->problems.items[CONF_MAX_PROBLEMS].harmless &= harmless;
		return;
	}
	if (conf->problems.count == CONF_MAX_PROBLEMS)
		text_add(&raw, "there are more problems from here on, which are not listed");
	else
		text_addv(&raw, format, arguments);
	text_add_printable(&message, text_string(&raw));
	*list_add(&conf->problems) =
		(struct conf_problem){ reader->file, line, text_take(&message), harmless };
}

void conf_complain(const struct conf_reader *reader, uint32_t line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_problem(reader, line, false, format, arguments);
	va_end(arguments);
}

void conf_remark(const struct conf_reader *reader, uint32_t line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_problem(reader, line, true, format, arguments);
	va_end(arguments);
}

void conf_reject(const struct conf_reader *reader, const struct conf_word *word, const char *why)
{
	conf_complain(reader, word->line, "'%.100s' %s; it is ignored", word->text, why);
}

static bool looking_at(const struct conf_reader *reader, const char *bytes)
{
	const size_t length = strlen(bytes);

	return reader->length - reader->at >= length && memcmp(reader->text + reader->at, bytes, length) == 0;
}

static bool at_line_end(const struct conf_reader *reader)
{
	return reader->at == reader->length || reader->text[reader->at] == '\n' ||
	       reader->text[reader->at] == '\r';
}

/* Text pasted from a web page has no-break spaces, and a crash leaves runs of zero bytes. */
static size_t blank_length(const struct conf_reader *reader)
{
	if (at_line_end(reader))
		return 0;
	if (strchr(" \t\f\v", reader->text[reader->at]))
		return 1;
	return looking_at(reader, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE) : 0;
}

/* Moves to the next word, and tells whether that is the first of its line and whether blanks precede it. */
static bool skip_to_word(struct conf_reader *reader, bool *first, bool *indented)
{
	*first = *indented = false;
	while (reader->at < reader->length) {
		const size_t blank = blank_length(reader);

		if (blank) {
			*indented |= reader->text[reader->at] != '\0';
			reader->at += blank;
		} else if (at_line_end(reader)) {
			reader->at += looking_at(reader, "\r\n") ? 2 : 1;
			reader->line++;
			*first = true;
			*indented = false;
		} else if (looking_at(reader, BYTE_ORDER_MARK)) {
			reader->at += strlen(BYTE_ORDER_MARK);
		} else if (reader->text[reader->at] == '#') {
			while (!at_line_end(reader))
				reader->at++;
		} else {
			return true;
		}
	}
	return false;
}

static bool at_whole_keyword(const struct conf_reader *reader)
{
	array_each (known, keywords) {
		struct conf_reader after = *reader;

		after.at += strlen(known->name);
		if (looking_at(reader, known->name) && blank_length(&after))
			return true;
	}
	return false;
}

static struct conf_word read_word(struct conf_reader *reader)
{
	struct conf_word word = { .line = reader->line, .start = reader->at };
	struct text text = { 0 };
	char quote = 0;

	for (; !at_line_end(reader) && (quote || !blank_length(reader)); reader->at++) {
		const char byte = reader->text[reader->at];

		if (quote && byte == quote)
			quote = 0;
		else if (!quote && (byte == '"' || byte == '\''))
			quote = byte;
		else if (byte && text.length <= CONF_MAX_WORD_BYTES)
			text_add_bytes(&text, &byte, 1);
	}
	if (quote)
		conf_complain(reader, word.line,
			      "the quote %c is not closed; it is taken to end with the line", quote);
	if (text.length > CONF_MAX_WORD_BYTES) {
		conf_complain(reader, word.line, "a word is longer than the limit of %d bytes; it is ignored",
			      CONF_MAX_WORD_BYTES);
		text_free(&text);
	}
	word.end = reader->at;
	word.open_quote = quote;
	word.text = text_take(&text);
	return word;
}

bool conf_read_entry(struct conf_reader *reader, struct conf_entry *entry)
{
	bool first, indented;

	conf_entry_free(entry);
	while (skip_to_word(reader, &first, &indented)) {
		if (entry->keyword.text && first && !indented)
			break;
		if (entry->keyword.text && first && at_whole_keyword(reader)) {
			conf_remark(reader, reader->line,
				    "this line is indented; it is read as a line of its own, but mdadm would "
				    "take "
				    "it for a part of line %" PRIu32,
				    entry->keyword.line);
			break;
		}

		const struct conf_word word = read_word(reader);

		if (!*word.text)
			free(word.text);
		else if (entry->keyword.text)
			*list_add(&entry->words) = word;
		else
			entry->keyword = word;
	}
	return entry->keyword.text != NULL;
}

void conf_entry_free(struct conf_entry *entry)
{
	list_each (word, &entry->words)
		free(word->text);
	list_clear(&entry->words);
	free(TAKE(entry->keyword.text));
}

bool conf_is_utf16(const char *text, size_t length)
{
	if (length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
		return true;
	return length >= 4 &&
	       ((text[0] && !text[1] && text[2] && !text[3]) || (!text[0] && text[1] && !text[2] && text[3]));
}

struct conf_reader conf_reader_start(struct mdadm_conf *conf, const char *file, const char *text,
				     size_t length)
{
	struct conf_reader reader = { conf, file, text, length, .line = 1 };

	if (conf_is_utf16(text, length)) {
		conf_complain(&reader, 0, "it is in UTF-16 and is ignored; save it as UTF-8");
		reader.length = 0;
	}
	return reader;
}

void conf_add_word(struct text *text, const char *word)
{
	if (*word != '#' && !strpbrk(word, " \t\f\v'\"") && !strstr(word, NO_BREAK_SPACE)) {
		text_add(text, word);
		return;
	}
	text_add(text, "\"");
	for (; *word; word++)
		text_addf(text, *word == '"' ? "\"'%c'\"" : "%c", *word);
	text_add(text, "\"");
}
