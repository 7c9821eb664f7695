/* The table of mdadm's options, which feeds the parser and --help. */
#pragma once

#include "mdadm/invocation.h"

#define IN(mode) (1U << MODE_##mode)
#define IN_ANY (~0U)

struct option_row;

typedef int option_setter(const struct option_row *row, const char *value, struct invocation *call,
			  struct error *err);

/* A name or a letter may have several rows, for different modes. Rows of one name agree on their value. */
struct option_row {
	const char *name;
	char letter;       /* or 0 */
	const char *value; /* what help calls it; NULL for none; in brackets if it may be left out */
	unsigned modes;
	enum mode implies; /* the mode that it chooses if none is chosen yet */
	option_setter *set;
	size_t datum; /* the setter's: a field's offset, an action or a mode */
	const char *help;
};

struct option_alias {
	const char *alias;
	const char *name;
};

/* Each ends with a zeroed row. */
extern const struct option_row option_rows[];
extern const struct option_alias option_aliases[];
