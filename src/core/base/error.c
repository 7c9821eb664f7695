#include "base/error.h"

#include "base/text.h"

static void format_into(char *buffer, size_t size, const char *format, va_list arguments) PRINTF(3, 0);

/* Goes by way of a copy, so that an argument may be the error's own old text. */
static void format_into(char *buffer, size_t size, const char *format, va_list arguments)
{
	AUTO(text_free) struct text text = { 0 };

	text_addv(&text, format, arguments);
	string_copy(buffer, size, text_string(&text));
}

const char *errno_text(int number)
{
	return strerrordesc_np(abs(number)) ?: "Unknown error";
}

int error_set(struct error *err, enum error_kind kind, const char *code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	format_into(err->message, sizeof(err->message), format, arguments);
	va_end(arguments);
	err->kind = kind;
	err->code = code;
	err->hint[0] = '\0';
	return -EIO;
}

int error_set_errno(struct error *err, int number, const char *format, ...)
{
	char what[sizeof(err->message)];
	va_list arguments;

	number = -negative_errno(number);
	va_start(arguments, format);
	format_into(what, sizeof(what), format, arguments);
	va_end(arguments);
	if (number == EBUSY) {
		error_set(err, ERROR_BUSY, "busy", "%s: %s", what, errno_text(number));
	} else if (number == EACCES || number == EPERM) {
		error_set(err, ERROR_FAILED, "permission", "%s: %s", what, errno_text(number));
		error_set_hint(err, "This needs root: run it again with sudo.");
	} else {
		error_set(err, ERROR_FAILED, "system", "%s: %s", what, errno_text(number));
	}
	return -number;
}

void error_set_hint(struct error *err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	format_into(err->hint, sizeof(err->hint), format, arguments);
	va_end(arguments);
}

void error_add_line(struct error *err, const char *format, ...)
{
	AUTO(text_free) struct text text = { 0 };
	va_list arguments;

	text_addf(&text, "%s\n  ", err->message);
	va_start(arguments, format);
	text_addv(&text, format, arguments);
	va_end(arguments);
	STRING_SET(err->message, text_string(&text));
}

void error_add_prefix(struct error *err, const char *format, ...)
{
	AUTO(text_free) struct text text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_addv(&text, format, arguments);
	va_end(arguments);
	text_addf(&text, ": %s", err->message);
	STRING_SET(err->message, text_string(&text));
}
