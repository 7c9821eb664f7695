/*
 * mdkeep.conf and its drop-ins. The reader knows no key: a feature declares its section in a file of its own,
 *
 *	const struct settings_section scrub_section = { .name = "scrub", POLICY(default_policy), .keys = ...
 *}; SETTINGS_SECTION(scrub_section);
 *
 * and gets its policy, a struct that owns no memory, from settings_fill().
 */
#pragma once

#include "model/array.h"

#define SETTINGS_PATH "/etc/mdkeep/mdkeep.conf"
/* The limit is for all files together. */
#define SETTINGS_MAX_BYTES ((size_t)256 << 10)
#define SETTINGS_MAX_LINE_BYTES 4000

struct setting_key {
	const char *name; /* NULL ends a list */
	/*
	 * Puts the value into the policy, or fails with what it should be: "expected auto or off". The reader
	 * adds file, line, key and value. The value lives as long as the settings do.
	 */
	int (*parse)(const char *value, void *policy, struct error *err);
	bool per_array; /* may also be given as SECTION.KEY in [array NAME] */
	bool secret;    /* its value is never quoted */
};

struct settings_section {
	const char *name;
	bool labelled; /* as [alert ops]: there can be several */
	const void *defaults;
	size_t policy_size;
	const struct setting_key *keys;
	/* Judges a whole policy, as in "the minimum is above the maximum"; or NULL. */
	int (*check)(const void *policy, struct error *err);
};

#define POLICY(variable) .defaults = &(variable), .policy_size = sizeof(variable)
#define SETTING_KEYS(...) ((const struct setting_key[]){ __VA_ARGS__, { 0 } })

void settings_register(const struct settings_section *section);

#define SETTINGS_SECTION(section)                                                                            \
	__attribute__((constructor)) static void register_##section(void)                                    \
	{                                                                                                    \
		settings_register(&(section));                                                               \
	}                                                                                                    \
	_Static_assert(true, "")

struct setting {
	const struct settings_section *section;
	const struct setting_key *key;
	char *value;
	size_t file; /* an index into the files */
};

/* All that stands under one heading, in any of the files. */
struct settings_block {
	const struct settings_section *section; /* NULL for [array NAME] */
	char *label;                            /* empty if it has none */
	char *origin;                           /* "FILE:LINE" of its first heading */
	LIST(struct setting) settings;
};

/* A zeroed one holds the defaults. */
struct settings {
	string_list files;    /* in the order read */
	string_list problems; /* "FILE:LINE: MESSAGE", safe to print; such a line has no effect */
	size_t bytes;
	bool is_default; /* they are from the usual place */
	bool is_partial; /* only root can read them all, so these are the ones that it has published */
	LIST(struct settings_block) blocks;
};

/*
 * Reads a file and then PATH.d; with NULL, /etc/mdkeep/mdkeep.conf, which need not exist. Fails with the code
 * "bad-config" if there is any problem, and the settings then hold the valid lines. Free them in every case.
 */
int settings_load(const char *path, struct settings *settings, struct error *err);
/* Adds one file's text. After the last, settings_finish() judges the whole, with settings_load()'s result. */
void settings_parse(struct settings *settings, const char *file, const char *text, size_t length);
int settings_finish(struct settings *settings, struct error *err);
/* Keeps, for those who cannot read the files, the settings that bear on arrays. None of these is secret. */
void settings_publish(const struct settings *settings);
/* A deep copy. */
struct settings settings_copy(const struct settings *settings);
void settings_free(struct settings *settings);

/* The defaults, then the section, then the overrides for the array, which may be NULL. */
void settings_fill(const struct settings *settings, const struct settings_section *section,
		   const struct array *array, void *policy);
/* Applies what a block says of a section on top of a policy. */
void settings_apply(const struct settings_block *block, const struct settings_section *section, void *policy);

/* For parse(): yes, on, true and 1, or their opposites, in any case. */
int setting_bool(const char *value, bool *result, struct error *err);
/* For parse(): a duration in seconds, or 0 for "never" and "off". */
int setting_interval(const char *value, uint64_t *seconds, struct error *err);
