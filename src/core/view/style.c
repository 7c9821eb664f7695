#include "view/style.h"

#include "base/units.h"

#include <time.h>

#define RESET "\033[0m"
/* With less room than this beside a label, wrapping does more harm than good. */
#define NARROWEST_PROSE 24

const char *tone_sequence(enum tone tone)
{
	static const char *const sequences[] = {
		[TONE_PLAIN] = "",           [TONE_STRONG] = "\033[1m",     [TONE_FAINT] = "\033[2m",
		[TONE_GOOD] = "\033[32m",    [TONE_WARNING] = "\033[1;33m", [TONE_BAD] = "\033[1;31m",
		[TONE_COMMAND] = "\033[36m",
	};

	return sequences[tone];
}

void show(struct text *out, const struct style *style, enum tone tone, const char *format, ...)
{
	AUTO(text_free) struct text raw = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_addv(&raw, format, arguments);
	va_end(arguments);

	const bool colored = style->color && tone != TONE_PLAIN && raw.length;

	text_add(out, colored ? tone_sequence(tone) : "");
	text_add_printable(out, text_string(&raw));
	text_add(out, colored ? RESET : "");
}

/* Counts characters, but not our colour sequences. */
static size_t columns_of(const char *start, const char *end)
{
	size_t columns = 0;

	for (const char *c = start; c < end; c++) {
		if (*c == '\033')
			c += strcspn(c, "m");
		else
			columns += ((uint8_t)*c & 0xc0) != 0x80;
	}
	return columns;
}

static size_t current_column(const struct text *out)
{
	const char *all = text_string(out);
	const char *newline = memrchr(all, '\n', out->length);

	return columns_of(newline ? newline + 1 : all, all + out->length);
}

static void add_wrapped(struct text *out, const char *line, size_t margin, size_t width)
{
	size_t column = margin;

	while (*line) {
		const char *word = line + strspn(line, " ");
		const char *end = word + strcspn(word, " ");

		if (column > margin && column + columns_of(line, end) > width) {
			text_addf(out, "\n%*s", (int)margin, "");
			column = margin;
			line = word;
		}
		text_add_bytes(out, line, (size_t)(end - line));
		column += columns_of(line, end);
		line = end;
	}
}

void show_prose(struct text *out, const struct style *style, const char *prose)
{
	const size_t margin = current_column(out);
	const size_t width = style->width >= margin + NARROWEST_PROSE ? style->width : SIZE_MAX;
	AUTO_FREE char *copy = xstrdup(prose);

	for (char *rest = copy; rest;) {
		AUTO(text_free) struct text line = { 0 };

		text_add_printable(&line, strsep(&rest, "\n"));
		add_wrapped(out, text_string(&line), margin, width);
		text_addf(out, "\n%*s", rest ? (int)margin : 0, "");
	}
}

static void show_label(struct text *out, const struct style *style, unsigned indent, enum tone tone,
		       const char *label)
{
	text_addf(out, "%*s", (int)indent, "");
	show(out, style, tone, "%s", label);
	text_add(out, *label ? " " : "");
}

void show_labelled(struct text *out, const struct style *style, unsigned indent, enum tone tone,
		   const char *label, const char *prose)
{
	show_label(out, style, indent, tone, label);
	show_prose(out, style, prose);
}

void show_command(struct text *out, const struct style *style, unsigned indent, const char *label,
		  const char *command)
{
	show_label(out, style, indent, TONE_STRONG, label);
	show(out, style, TONE_COMMAND, "%s", command);
	text_add(out, "\n");
}

/* How many of the parts are done, rounded down. */
static unsigned share(uint64_t done, uint64_t total, unsigned parts)
{
	if (done >= total)
		return total ? parts : 0;
	if (total > UINT64_MAX / parts)
		return MIN((unsigned)(done / (total / parts)), parts - 1);
	return (unsigned)(done * parts / total);
}

void show_bar(struct text *out, const struct style *style, unsigned cells, uint64_t done, uint64_t total)
{
	const unsigned filled = share(done, total, cells);
	AUTO(text_free) struct text full = { 0 };
	AUTO(text_free) struct text empty = { 0 };

	for (unsigned i = 0; i < cells; i++) {
		if (i < filled)
			text_add(&full, style->unicode ? "█" : "#");
		else
			text_add(&empty, style->unicode ? "░" : "-");
	}
	text_add(out, style->unicode ? "" : "[");
	show(out, style, TONE_GOOD, "%s", text_string(&full));
	show(out, style, TONE_FAINT, "%s", text_string(&empty));
	text_add(out, style->unicode ? "" : "]");
}

struct strbuf percent_text(uint64_t done, uint64_t total)
{
	const unsigned tenths = share(done, total, 1000);

	return strbuf("%u.%u%%", tenths / 10, tenths % 10);
}

struct strbuf exact_size_text(uint64_t bytes)
{
	return strbuf("%s (%" PRIu64 " bytes)", size_text(bytes).text, bytes);
}

struct strbuf time_text(int64_t seconds)
{
	struct strbuf result = { "unknown" };
	struct tm parts;

	if (seconds && localtime_r(&(time_t){ seconds }, &parts))
		strftime(result.text, sizeof(result.text), "%Y-%m-%d %H:%M:%S", &parts);
	return result;
}
