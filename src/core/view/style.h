/* Text for people: colour, wrapping and progress bars. Views append to a text; only front ends print. */
#pragma once

#include "base/text.h"

/* What the reader's terminal can do. A zeroed one is a pipe. */
struct style {
	bool color;
	bool unicode;
	unsigned width; /* 0 leaves lines whole, for grep and for logs */
};

/* Colour only ever stresses what a word says. */
enum tone {
	TONE_PLAIN,
	TONE_STRONG,
	TONE_FAINT,
	TONE_GOOD,
	TONE_WARNING,
	TONE_BAD,
	TONE_COMMAND,
};

/* The escape sequence that begins a tone; empty for TONE_PLAIN. */
const char *tone_sequence(enum tone tone);

/* Appends in a tone. What the format gives is made printable, so it cannot hold a newline. */
void show(struct text *out, const struct style *style, enum tone tone, const char *format, ...) PRINTF(4, 5);

/*
 * Appends prose, made printable, and a newline. Its first line carries on from the end of out; the others,
 * whether it has them or the width makes them, start in the same column.
 */
void show_prose(struct text *out, const struct style *style, const char *prose);
/* The label in a tone, after some blanks, and then the prose. */
void show_labelled(struct text *out, const struct style *style, unsigned indent, enum tone tone,
		   const char *label, const char *prose);
/* A line with a command, which is never wrapped: it must survive a paste. */
void show_command(struct text *out, const struct style *style, unsigned indent, const char *label,
		  const char *command);
void show_bar(struct text *out, const struct style *style, unsigned cells, uint64_t done, uint64_t total);

/* "37.5%", rounded down, so that 100% means done. */
struct strbuf percent_text(uint64_t done, uint64_t total);
/* "1.5 GiB (1610612736 bytes)" */
struct strbuf exact_size_text(uint64_t bytes);
/* "2026-03-01 14:05:09", in local time. */
struct strbuf time_text(int64_t seconds);
