/*
 * A native verb. Its description feeds the parser, --help, the manual and the completions. To add one, define
 * it with VERB() in any file here, and write man/mdkeep-NAME.8.in (man/README.md has the form).
 */
#pragma once

#include "engine/context.h"
#include "view/json.h"
#include "view/progress.h"

/* What an option or an operand takes. The parser checks it, and the completions offer it. */
enum value_kind {
	VALUE_NONE, /* a flag */
	VALUE_TEXT,
	VALUE_ARRAY,
	VALUE_DEVICE,
	VALUE_FILE,
	VALUE_VERB,
	VALUE_CHOICE,   /* one of its choices */
	VALUE_SIZE,     /* needs a unit, so that nobody has to guess one */
	VALUE_DURATION, /* a bare number is seconds */
	VALUE_COUNT,    /* fits 32 bits */
	VALUE_LEVEL,
};

struct option_spec {
	const char *name; /* without dashes; NULL ends a list */
	char letter;      /* or 0 */
	enum value_kind kind;
	const char *value; /* its name in the help, where the kind's own ("SIZE", "DEV") will not do */
	const char *help;  /* one line, with no capital and no full stop */
	/* Words between blanks. With a kind other than VALUE_CHOICE they are allowed as well, like "max". */
	const char *choices;
	bool repeats;
	bool required;
	const char *required_unless; /* this other option is given */
	bool replaces_operands;      /* like --all: the operands may not be given with it */
};

struct operand_spec {
	const char *name; /* "ARRAY"; NULL ends a list */
	enum value_kind kind;
	bool optional;
	bool repeats;   /* the last only */
	bool is_member; /* its word is left as it is, as the disk may be gone */
};

/* The parts of `mdkeep --help`. */
enum verb_group {
	GROUP_LOOK,
	GROUP_ARRAYS,
	GROUP_MEMBERS,
	GROUP_UPKEEP,
	GROUP_MONITOR,
	GROUP_RECOVERY,
	GROUP_SYSTEM,
	VERB_GROUPS,
};

struct call;

/* The exit code of a verb that ran and found something wrong. */
#define EXIT_TROUBLE 4

struct verb {
	const char *name;    /* one word, or two: "config save" */
	const char *summary; /* one line, with no capital and no full stop */
	enum verb_group group;
	const struct operand_spec *operands; /* or NULL */
	const struct option_spec *options;   /* or NULL. One of these hides a common option of its name */
	const char *examples;                /* commands for --help, one a line; or NULL */
	bool writes;                         /* takes --dry-run and --yes */
	bool paged;                          /* a read-only listing that may be long */
	/* Returns 0, EXIT_TROUBLE, or a negative errno with the error filled. */
	int (*run)(struct call *call, struct error *err);
};

/* A spec gives its first fields by position, and leaves out the rest. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define OPERANDS(...) ((const struct operand_spec[]){ __VA_ARGS__, { 0 } })
#define OPTIONS(...) ((const struct option_spec[]){ __VA_ARGS__, { 0 } })

/*
 * Defines a verb and lists it, by way of a section that the linker gathers:
 * VERB(stop) = { .name = "stop", ... };
 */
#define VERB(id)                                                                                             \
	static const struct verb id##_verb;                                                                  \
	static const struct verb *const id##_entry __attribute__((used, section("verbs"))) = &id##_verb;     \
	static const struct verb id##_verb

struct given_option {
	const struct option_spec *spec;
	const char *text; /* NULL for a flag */
	uint64_t number;  /* bytes, seconds or a count */
};

/* One run of a verb. */
struct call {
	const struct verb *verb;
	string_list operands; /* as many as the verb allows */
	LIST(struct given_option) options;

	struct context context; /* for the operations; its UI shows plans, asks, and reports progress */
	char subject[DISK_NAME_BYTES]; /* the node of the array in the latest plan that had one */
	LIST(struct disk) attached;    /* the disks that its plans have attached */

	/* The result goes into one of these, and is printed when the verb returns, even if it fails. */
	json_object *json; /* the document, with --json; else NULL */
	struct text out;
	struct style style; /* of standard output */
	string_list paths;  /* of the disks that options name by serial number */
	bool streams;       /* set by call_print_line(): the document is not printed, unless for an error */
};

/* Options go by their long names; one that the verb does not take is a bug, and aborts. */
bool option_given(const struct call *call, const char *name);
/* NULL if it was not given. */
const char *option_text(const struct call *call, const char *name);
/* Whether it was given with this word. */
bool option_is(const struct call *call, const char *name, const char *word);
/* A size in bytes, a duration in seconds, or a count. */
uint64_t option_number(const struct call *call, const char *name, uint64_t fallback);
/* LEVEL_UNKNOWN if it was not given. */
enum level option_level(const struct call *call, const char *name);
/* Every value of an option that repeats, in order. The caller frees the list. */
string_list option_list(const struct call *call, const char *name);
/* NULL past the last. */
const char *call_operand(const struct call *call, size_t index);

/* Prints the text so far, for a verb that goes on. Fails if standard output does. */
int call_flush(struct call *call, struct error *err);
/* Prints an object as one line of a stream, at once. The caller keeps it. */
int call_print_line(struct call *call, json_object *object, struct error *err);
/* Asks a question to which the default is no; with nobody to ask, that is the answer. */
bool call_ask(struct call *call, const char *question);
/* Prints a line of prose at once on standard error, where it does not mix with the result. */
void call_say(struct call *call, const char *format, ...) PRINTF(2, 3);
/* Shows how far some work is, on standard error; call it about once a second. NULL ends the display. */
void call_progress(struct call *call, const struct progress *progress);
