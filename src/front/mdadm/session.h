/* What each of mdadm's modes runs in, and how it talks. A mode's function gives the exit status. */
#pragma once

#include "engine/context.h"
#include "mdadm/invocation.h"

enum {
	EXIT_USAGE = 2,
};

struct session {
	/*
	 * First, so that a callback can get from it to the session. As set up, it agrees to every plan and
	 * prints warnings, notices and failures on stderr. A mode may replace entries.
	 */
	struct ui ui;
	struct context context; /* has --config and --homehost */
	const struct invocation *call;
	size_t plans_done; /* those that had steps */
	size_t failures;   /* that were reported through the UI */
	int status;        /* for a mode whose callbacks decide it */
};

static inline struct session *session_of(struct ui *ui)
{
	return (struct session *)ui;
}

/* "mdadm: TEXT" on stderr, made printable. */
void complain(const char *format, ...) PRINTF(1, 2);
/* The same, unless --quiet; and only with --verbose. */
void inform(const struct session *session, const char *format, ...) PRINTF(2, 3);
void inform_verbosely(const struct session *session, const char *format, ...) PRINTF(2, 3);
/* As inform(), on stdout: for the successes that mdadm 4.6 tells there. */
void announce(const struct session *session, const char *format, ...) PRINTF(2, 3);
/* Prints the error and its hint. Gives 2 for a usage error, else 1. */
int report_error(const struct error *err);
/* As 4.2 asks: on stderr, the first letter of a line on stdin, five tries. */
bool ask_yes_no(const char *question);

void session_begin(struct session *session, const struct invocation *call);
void session_end(struct session *session);

/* --run, --stop, --readonly, --readwrite or --action. */
int act_on_array(struct session *session, enum action action, const char *word);

int compat_assemble(struct session *session);
int compat_auto_detect(struct session *session);
int compat_build(struct session *session);
int compat_create(struct session *session);
int compat_grow(struct session *session);
int compat_incremental(struct session *session);
int compat_manage(struct session *session);
int compat_misc(struct session *session);
int compat_monitor(struct session *session);
