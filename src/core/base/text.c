#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/sysmacros.h>

static char *reserve(struct text *text, size_t length)
{
	if (text->length + length >= text->capacity) {
		text->capacity = MAX(2 * text->capacity, text->length + length + 64);
		text->data = xresize(text->data, text->capacity, 1);
	}
	return text->data + text->length;
}

void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
	char *end = reserve(text, length);

	if (length)
		memcpy(end, bytes, length);
	end[length] = '\0';
	text->length += length;
}

void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

void text_addv(struct text *text, const char *format, va_list arguments)
{
	AUTO_FREE char *string = NULL;
	const int length = vasprintf(&string, format, arguments);

	if (length < 0)
		abort();
	text_add_bytes(text, string, (size_t)length);
}

void text_addf(struct text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_addv(text, format, arguments);
	va_end(arguments);
}

/* The length of the well-formed UTF-8 character at the start of the string, or 0. */
static size_t decode_utf8(const char *string, uint32_t *character)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t lead = (uint8_t)string[0];

	*character = lead;
	if (lead < 0x80)
		return 1;
	if (lead < 0xc0 || lead >= 0xf8)
		return 0;

	const size_t length = 2U + (lead >= 0xe0) + (lead >= 0xf0);

	*character &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if (((uint8_t)string[i] & 0xc0) != 0x80)
			return 0;
		*character = *character << 6 | ((uint8_t)string[i] & 0x3fU);
	}
	if (*character < smallest[length] || *character > 0x10ffff || (*character & ~0x7ffU) == 0xd800)
		return 0;
	return length;
}

static size_t printable_length(const char *string)
{
	uint32_t character;
	const size_t length = decode_utf8(string, &character);
	const bool is_control = character < 0x20 || (character >= 0x7f && character < 0xa0);
	const bool reorders_text =
		(character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);

	return is_control || reorders_text ? 0 : length;
}

void text_add_printable(struct text *text, const char *string)
{
	while (*string) {
		const size_t length = printable_length(string);

		if (length)
			text_add_bytes(text, string, length);
		else
			text_addf(text, "\\x%02x", (uint8_t)*string);
		string += MAX(length, 1);
	}
}

void text_add_utf8(struct text *text, const char *string)
{
	while (*string) {
		uint32_t character;
		const size_t length = decode_utf8(string, &character);

		if (length)
			text_add_bytes(text, string, length);
		else
			text_add(text, "\xef\xbf\xbd");
		string += MAX(length, 1);
	}
}

void text_add_shell_word(struct text *text, const char *string)
{
	bool is_plain = *string != '\0';
	bool needs_escapes = false;

	for (const char *c = string; *c; c += MAX(printable_length(c), 1)) {
		is_plain &= (uint8_t)*c < 0x80 && (isalnum((uint8_t)*c) || strchr("/._-:=+,@%", *c));
		needs_escapes |= printable_length(c) == 0;
	}
	if (is_plain) {
		text_add(text, string);
		return;
	}
	text_add(text, needs_escapes ? "$'" : "'");
	for (const char *c = string; *c; c++) {
		if (needs_escapes && (*c < ' ' || *c > '~' || *c == '\'' || *c == '\\'))
			text_addf(text, "\\x%02x", (uint8_t)*c);
		else if (*c == '\'')
			text_add(text, "'\\''");
		else
			text_add_bytes(text, c, 1);
	}
	text_add(text, "'");
}

const char *text_string(const struct text *text)
{
	return text->data ?: "";
}

char *text_take(struct text *text)
{
	return TAKE(*text).data ?: xstrdup("");
}

void text_free(struct text *text)
{
	free(TAKE(*text).data);
}

struct strbuf strbuf(const char *format, ...)
{
	struct strbuf result;
	va_list arguments;

	va_start(arguments, format);
	if ((size_t)vsnprintf(result.text, sizeof(result.text), format, arguments) >= sizeof(result.text)) {
		char *end = result.text + sizeof(result.text) - sizeof("...");

		while (((unsigned char)*end & 0xc0) == 0x80 && end > result.text)
			end--;
		memcpy(end, "...", sizeof("..."));
	}
	va_end(arguments);
	return result;
}

static struct strbuf filtered(const char *string, void (*add)(struct text *, const char *))
{
	AUTO(text_free) struct text text = { 0 };

	add(&text, string);
	return strbuf("%s", text_string(&text));
}

struct strbuf printable(const char *string)
{
	return filtered(string, text_add_printable);
}

struct strbuf shell_word(const char *string)
{
	return filtered(string, text_add_shell_word);
}

bool string_copy(char *buffer, size_t size, const char *string)
{
	const size_t length = strnlen(string, size - 1);
	const bool is_whole = string[length] == '\0';

	memmove(buffer, string, length);
	buffer[length] = '\0';
	return is_whole;
}

char *string_trim(char *string)
{
	size_t length = strlen(string);

	while (length && isspace((uint8_t)string[length - 1]))
		string[--length] = '\0';
	while (isspace((uint8_t)*string))
		string++;
	return string;
}

bool has_suffix(const char *string, const char *suffix)
{
	const size_t length = strlen(string);

	return length >= strlen(suffix) && streq(string + length - strlen(suffix), suffix);
}

uint64_t number_after(const char *text, const char *label)
{
	const char *found = text ? strstr(text, label) : NULL;

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

bool parse_u64(const char *string, uint64_t *value)
{
	uint64_t sum = 0;

	do {
		if (!isdigit((uint8_t)*string) || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, *string - '0', &sum))
			return false;
	} while (*++string);
	*value = sum;
	return true;
}

bool parse_u32(const char *string, uint32_t *value)
{
	uint64_t wide;

	if (!parse_u64(string, &wide) || wide > UINT32_MAX)
		return false;
	*value = (uint32_t)wide;
	return true;
}

bool parse_device_number(const char *string, dev_t *number)
{
	const char *colon = strchr(string, ':');
	uint32_t high, low;

	if (!colon || !parse_u32(strbuf("%.*s", (int)(colon - string), string).text, &high) ||
	    !parse_u32(colon + 1, &low))
		return false;
	*number = makedev(high, low);
	return true;
}
