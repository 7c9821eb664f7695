/*
 * A failure as a value: what went wrong and why, and what to do next. It is filled where the cause is known
 * and reported once, by a front end. Each function that fills one returns a negative errno.
 */
#pragma once

#include "base/code.h"
#include "base/list.h"

/* The values are the exit codes of the native verbs. */
enum error_kind {
	ERROR_NONE = 0,
	ERROR_FAILED = 1,
	ERROR_USAGE = 2,
	ERROR_REFUSED = 3, /* nothing was changed */
	ERROR_TROUBLE = 4, /* the command is not at fault: the array is */
	ERROR_BUSY = 5,
};

struct error {
	enum error_kind kind;
	const char *code;   /* a stable word for scripts, such as "holds-data"; never freed */
	char message[4096]; /* no final full stop; lines after the first give the evidence */
	char hint[1024];
};

/* In place of an error that nobody will read. */
#define IGNORED (&(struct error){ 0 })

/* Takes an errno of either sign. strerror() takes a lock, which a forked child may find held. */
const char *errno_text(int number);

int error_set(struct error *err, enum error_kind kind, const char *code, const char *format, ...)
	PRINTF(4, 5);
/* Appends the text of the errno (of either sign), and for a lack of permission the hint to use root. */
int error_set_errno(struct error *err, int number, const char *format, ...) PRINTF(3, 4);
void error_set_hint(struct error *err, const char *format, ...) PRINTF(2, 3);
/* Puts "subject: " before the message. */
void error_add_prefix(struct error *err, const char *format, ...) PRINTF(2, 3);
/* Adds an indented line of evidence to the message. */
void error_add_line(struct error *err, const char *format, ...) PRINTF(2, 3);

/* Macros, so that the compiler and the analyser see that the result is negative. */
#define error_fail(err, code, ...) (error_set(err, ERROR_FAILED, code, __VA_ARGS__), -EIO)
#define error_usage(err, ...) (error_set(err, ERROR_USAGE, "usage", __VA_ARGS__), -EINVAL)
#define error_refuse(err, code, ...) (error_set(err, ERROR_REFUSED, code, __VA_ARGS__), -EPERM)
#define error_busy(err, ...) (error_set(err, ERROR_BUSY, "busy", __VA_ARGS__), -EBUSY)
#define error_prefix(err, ...) (error_add_prefix(err, __VA_ARGS__), -EINVAL)
#define error_errno(err, number, ...) negative_errno(error_set_errno(err, number, __VA_ARGS__))

/* Passes a result through: return with_hint(error_refuse(err, ...), err, "Run ..."). */
#define with_hint(result, err, ...)                                                                          \
	({                                                                                                   \
		const int result_ = (result);                                                                \
		error_set_hint(err, __VA_ARGS__);                                                            \
		result_;                                                                                     \
	})

static inline int negative_errno(int number)
{
	if (number == 0)
		return -EIO;
	return number < 0 ? number : -number;
}

/* Returns the result of a call from the calling function if it is negative. */
#define TRY(call)                                                                                            \
	do {                                                                                                 \
		const int tried_ = (call);                                                                   \
		if (tried_ < 0)                                                                              \
			return tried_;                                                                       \
	} while (0)
