/* Strings: building, comparing, and making untrusted text safe to show. */
#pragma once

#include "base/alloc.h"

#include <stdarg.h>
#include <string.h>
#include <sys/types.h>

/* A growing string. A zeroed one is empty. */
struct text {
	char *data;
	size_t length;
	size_t capacity;
};

void text_add_bytes(struct text *text, const void *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_addf(struct text *text, const char *format, ...) PRINTF(2, 3);
void text_addv(struct text *text, const char *format, va_list arguments) PRINTF(2, 0);
/* Control characters and bytes that are not UTF-8 become \xNN: safe for a terminal, log or header. */
void text_add_printable(struct text *text, const char *string);
/* Bytes that are not UTF-8 become U+FFFD; all else stays. For formats that do their own escaping. */
void text_add_utf8(struct text *text, const char *string);
/* One word that a shell reads back as the string, quoted only if it must be. */
void text_add_shell_word(struct text *text, const char *string);
const char *text_string(const struct text *text);
/* Hands the string to the caller and leaves the text empty. */
NEVER_NULL char *text_take(struct text *text);
void text_free(struct text *text);

/*
 * A short string by value, so that it can be made inside an argument list: printable(name).text. One that is
 * cut ends with "...".
 */
struct strbuf {
	char text[320];
};

struct strbuf strbuf(const char *format, ...) PRINTF(1, 2);
struct strbuf printable(const char *string);
struct strbuf shell_word(const char *string);

/* Copies as much as fits, and terminates. False if the string was cut. */
bool string_copy(char *buffer, size_t size, const char *string);
#define STRING_SET(array, string) string_copy((array), sizeof(array), (string))

/* Editors and web pages leave these in files. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* Cuts white space off both ends, in place. */
char *string_trim(char *string);

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* What follows the prefix, or NULL. */
static inline const char *after_prefix(const char *string, const char *prefix)
{
	const size_t length = strlen(prefix);

	return strncmp(string, prefix, length) == 0 ? string + length : NULL;
}

bool has_suffix(const char *string, const char *suffix);

static inline bool bytes_are_all(const uint8_t *bytes, size_t length, uint8_t value)
{
	return !length || (bytes[0] == value && memcmp(bytes, bytes + 1, length - 1) == 0);
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Decimal digits and nothing else. */
bool parse_u64(const char *string, uint64_t *value);
bool parse_u32(const char *string, uint32_t *value);
/* The decimal number that follows the label in the text, which may be NULL; 0 if there is none. */
uint64_t number_after(const char *text, const char *label);
/* "MAJOR:MINOR", as the kernel writes it. */
bool parse_device_number(const char *string, dev_t *number);
