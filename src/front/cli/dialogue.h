/* The native front end's side of an operation: it shows plans, asks, and draws progress. */
#pragma once

#include "cli/verb.h"

struct dialogue {
	struct call call; /* first, so that a call leads back here */
	struct ui ui;
	struct style error_style;
	bool agreed;          /* --yes */
	json_object *plan;    /* the latest in the document */
	bool planned;         /* a plan with steps was shown */
	bool progress_drawn;  /* the cursor stands at the end of the progress line */
	uint64_t progress_ms; /* when the next whole line is due, away from a terminal */
	bool catches_interrupt;
	bool reader_left;           /* of standard output */
	struct strbuf last_failure; /* shown already, so not again as the result */
};

/* Makes the call ready to run, once its command line is parsed. */
void dialogue_begin(struct dialogue *dialogue);
/* Prints the result, or the error if there is one. Fails if standard output does. */
int dialogue_end(struct dialogue *dialogue, const struct error *error, struct error *err);
void dialogue_show_error(struct dialogue *dialogue, const struct error *err);
void dialogue_free(struct dialogue *dialogue);
