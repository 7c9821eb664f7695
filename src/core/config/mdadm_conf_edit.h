/* Recording arrays in mdadm.conf, and leaving the rest of it as the admin wrote it. */
#pragma once

#include "config/mdadm_conf.h"

struct conf_wanted {
	const char *path; /* "/dev/md/data" */
	struct uuid uuid;
	enum super_version version;
	const char *format;    /* "imsm" or "ddf", in place of the version; or NULL */
	struct uuid container; /* of a volume; else null */
	uint32_t member;
	bool has_spares; /* without it, spares= stays as it is */
	uint32_t spares;
	const char *name; /* the superblock's, or NULL; never written, but a name= that differs is dropped */
	const char *spare_group; /* "" for none; NULL leaves it as it is */
	bool moves;              /* its line gets the path, in place of the admin's */
	bool is_unwanted;        /* its lines are deleted */
};

struct conf_edit {
	char *file; /* set by mdadm_conf_plan_save() */
	struct text text;
	string_list changes; /* a phrase for each, safe to print; none if the text is as it was */
};

typedef LIST(struct conf_edit) conf_edit_list;

/*
 * Pure. An array's line is the one with its UUID, or else one with its path or name= and no UUID. That line
 * keeps the admin's path and tags, and loses those that go stale, such as devices=. Repeats of it, and lines
 * that give its path to another UUID, become comments. An array on an <ignore> line is left alone. Fails for
 * a path that no quoting can hold.
 */
int mdadm_conf_edit(const char *text, size_t length, const struct conf_wanted *wanted, size_t count,
		    struct conf_edit *edit, struct error *err);
/* The same for several files' texts, in place. New lines go to the one at the index. */
int mdadm_conf_edit_files(conf_edit_list *files, size_t target, const struct conf_wanted *wanted,
			  size_t count, struct error *err);
void conf_edit_free(struct conf_edit *edit);

/* Gives each file that must change, and writes nothing. An array is updated in the file that has it. */
int mdadm_conf_plan_save(const char *source, const struct conf_wanted *wanted, size_t count,
			 conf_edit_list *edits, struct error *err);
void conf_edits_free(conf_edit_list *edits);

/* All that assembly needs of its files as one text, with the host's name fixed: early boot has none. */
void mdadm_conf_flatten(const struct mdadm_conf *conf, const char *homehost, struct text *text);
