#include "mdadm/words.h"

#include "base/units.h"

#include <stdio.h>
#include <time.h>

#define SMALLEST_SHOWN (5000 * KIB)

/* Both scales change unit at the same size, which goes by the binary one. */
static struct strbuf scaled(uint64_t bytes, bool decimal, const char *gap)
{
	const int step = bytes < 2 * GIB ? 0 : bytes < 2 * TIB ? 1 : 2;
	uint64_t unit = decimal ? 1000 * 1000 : MIB;

	for (int i = 0; i < step; i++)
		unit *= decimal ? 1000 : KIB;

	const uint64_t hundredths = bytes / unit * 100 + (bytes % unit * 200 / unit + 1) / 2;

	return strbuf("%" PRIu64 ".%02" PRIu64 "%s%c%s", hundredths / 100, hundredths % 100, gap, "MGT"[step],
		      decimal ? "B" : "iB");
}

struct strbuf size_in_brackets(uint64_t bytes)
{
	if (bytes < SMALLEST_SHOWN)
		return (struct strbuf){ 0 };
	return strbuf(" (%s %s)", scaled(bytes, false, " ").text, scaled(bytes, true, " ").text);
}

struct strbuf size_in_brief(uint64_t bytes, bool decimal)
{
	return bytes < SMALLEST_SHOWN ? (struct strbuf){ 0 } : scaled(bytes, decimal, "");
}

struct strbuf ctime_text(int64_t seconds)
{
	const time_t when = seconds;
	struct strbuf text = { 0 };
	struct tm local;

	if (localtime_r(&when, &local))
		strftime(text.text, sizeof(text.text), "%a %b %e %H:%M:%S %Y", &local);
	return text;
}

struct strbuf layout_text(enum level level, uint32_t layout)
{
	struct strbuf name = layout_name(level, layout);
	const char *far = strchr(name.text, ',');

	if (far)
		return strbuf("%.*s, %s", (int)(far - name.text), name.text, far + 1);
	return name.text[0] ? name : strbuf("-unknown-");
}

struct strbuf conf_word(const char *word)
{
	struct strbuf safe = printable(word);
	const char quote = strchr(safe.text, '"') ? '\'' : '"';

	if (!strpbrk(safe.text, " \"'#"))
		return safe;
	for (char *c = strchr(safe.text, quote); c; c = strchr(c, quote))
		*c = '?';
	return strbuf("%c%s%c", quote, safe.text, quote);
}

struct strbuf name_text(struct session *session, const struct super *super)
{
	const char *host = context_host(&session->context);
	const char *rest = host ? after_prefix(super->name, host) : NULL;

	if (!rest || *rest != ':')
		return printable(super->name);
	return strbuf("%s  (local to host %s)", printable(super->name).text, printable(host).text);
}

struct strbuf array_uuid_text(struct session *session, const struct super *super)
{
	const char *host = super->version == SUPER_0_90 ? context_host(&session->context) : NULL;

	if (!host || !super_uuid_has_host(&super->uuid, host))
		return uuid_text(&super->uuid);
	return strbuf("%s (local to host %s)", uuid_text(&super->uuid).text, printable(host).text);
}

void print_field(int width, const char *label, const char *format, ...)
{
	va_list arguments;

	printf("%*s : ", width, label);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

void print_new_shape(int width, const struct shape *old, const struct shape *new)
{
	if (new->level != old->level)
		print_field(width, "New Level", "%s", level_name(new->level));
	if (new->layout != old->layout)
		print_field(width, "New Layout", "%s", layout_text(new->level, new->layout).text);
	if (new->chunk_sectors != old->chunk_sectors)
		print_field(width, "New Chunksize", "%" PRIu32 "K", new->chunk_sectors / 2);
}

void print_chunk(int width, const struct shape *shape)
{
	if (level_is_striped(shape->level) || shape->level == LEVEL_LINEAR)
		print_field(width, shape->level == LEVEL_LINEAR ? "Rounding" : "Chunk Size", "%" PRIu32 "K",
			    shape->chunk_sectors / 2);
}

struct strbuf target_path(const char *word)
{
	return strbuf("%s%s", strchr(word, '/') ? "" : "/dev/md/", word);
}
