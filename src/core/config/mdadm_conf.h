/* mdadm.conf: what it says, and the questions that it answers. Only mdadm_conf_load() touches a file. */
#pragma once

#include "base/index.h"
#include "format/container.h"

/* The limit is for all files together. */
#define CONF_MAX_BYTES ((size_t)1 << 20)
#define CONF_MAX_ARRAYS 4096
#define CONF_MAX_WORD_BYTES 4096
#define CONF_MAX_MAIL_ADDRESSES 64
/* Further ones are summed up in one more. */
#define CONF_MAX_PROBLEMS 100

/* Throughout, a string that the file does not give is NULL. Strings are the file's bytes: show with care. */

struct conf_origin {
	const char *file; /* one of mdadm_conf.files */
	uint32_t line;    /* from 1; 0 for the file as a whole */
};

struct conf_problem {
	const char *file;
	uint32_t line;
	char *message; /* safe to print; says what was done about it */
	bool harmless; /* nothing that the line asks for is lost, as with a repeated line */
};

/* Sets of formats: bit N is enum super_version N. */
enum conf_metadata {
	CONF_METADATA_0_90 = 1 << SUPER_0_90,
	CONF_METADATA_1_X = 1 << SUPER_1_0 | 1 << SUPER_1_1 | 1 << SUPER_1_2,
	CONF_METADATA_IMSM = 1 << SUPER_VERSIONS,
	CONF_METADATA_DDF = 2 << SUPER_VERSIONS,
	CONF_METADATA_ALL = (4 << SUPER_VERSIONS) - 1,
};

struct conf_array {
	struct conf_origin origin;
	char *path;  /* absolute: a bare NAME is /dev/md/NAME, and md0 is /dev/md0 */
	bool ignore; /* <ignore>: never assembled unasked; it has no path */
	/* Another line contradicts it. Of two for one array the first is kept; of two for one path, both. */
	bool conflicted;

	/* All that are given must match; but beside a UUID the name is only a note, as since mdadm 4.3. */
	bool has_uuid;
	struct uuid uuid;
	char *name;
	bool has_super_minor;
	uint32_t super_minor;
	string_list devices; /* globs */
	uint32_t metadata;   /* enum conf_metadata; 0 if not given */

	enum level level;     /* or LEVEL_UNKNOWN */
	uint32_t num_devices; /* or 0 */
	uint32_t spares;
	char *spare_group;
	char *bitmap;
	char *auto_mode;
	char *container;
	char *member;
};

struct conf_create {
	char *owner; /* a name or a number */
	char *group;
	uint32_t mode; /* or 0 */
	bool has_version;
	enum super_version version;
	char *auto_mode;
	bool names; /* kernel names such as md_home */
	bool no_bad_block_log;
	bool no_symlinks;
};

struct conf_auto_rule {
	uint32_t metadata; /* enum conf_metadata */
	bool allow;
	bool local_only; /* the word homehost */
};

/* From the least to the most permissive. */
enum conf_action {
	CONF_ACTION_UNSET,
	CONF_ACTION_INCLUDE,
	CONF_ACTION_RE_ADD,
	CONF_ACTION_SPARE_SAME_SLOT,
	CONF_ACTION_SPARE,
	CONF_ACTION_FORCE_SPARE,
};

struct conf_policy {
	struct conf_origin origin;
	bool for_partitions; /* PART-POLICY */
	string_list domains;
	string_list paths; /* globs over the names in /dev/disk/by-path; none means any */
	char *type;        /* "disk" or "part" */
	uint32_t metadata; /* enum conf_metadata; 0 if not given */
	char *auto_mode;   /* "yes", "no" or "homehost" */
	enum conf_action action;
};

struct conf_attribute {
	char *name; /* relative to the array's md directory, and never outside it */
	char *value;
};

struct conf_sysfs {
	struct conf_origin origin;
	bool has_uuid;
	struct uuid uuid;
	char *name; /* counts only without a UUID; compare with conf_names_equal() */
	LIST(struct conf_attribute) attributes;
};

/* A zeroed one is an empty configuration. */
struct mdadm_conf {
	string_list files; /* in the order read */
	size_t bytes;
	LIST(struct conf_problem) problems;

	LIST(struct conf_array) arrays;
	struct index arrays_by_identity; /* the UUID, or else the other tags that identify an array */
	struct index arrays_by_path;
	LIST(size_t) arrays_without_uuid;
	string_list devices; /* globs, "partitions" and "containers"; none means the last two */
	string_list mail_addresses;
	char *mail_from;
	char *program;
	char *homehost; /* a name, "<system>" or "<none>" */
	bool ignore_homehost;
	char *home_cluster;
	uint32_t monitor_delay; /* seconds, or 0 */
	struct conf_create create;
	bool has_auto_line;
	LIST(struct conf_auto_rule) auto_rules;
	LIST(struct conf_policy) policies;
	LIST(struct conf_sysfs) sysfs;
};

/*
 * The source is a file, a directory, "partitions", "none", or NULL for the usual places. Fails only if a
 * source that was named cannot be read; any other trouble is among the problems. Free the result in either
 * case.
 */
int mdadm_conf_load(const char *source, struct mdadm_conf *conf, struct error *err);
/* Adds one file's text to a configuration. */
void mdadm_conf_parse(struct mdadm_conf *conf, const char *file, const char *text, size_t length);
/* Adds the words of MDADM_CONF_AUTO; call it before any file is parsed. */
void mdadm_conf_parse_auto(struct mdadm_conf *conf, const char *words);
void mdadm_conf_free(struct mdadm_conf *conf);
/* "FILE:LINE: MESSAGE", safe to print. */
NEVER_NULL char *conf_problem_text(const struct conf_problem *problem);

/* The first way in which a copy would assemble differently, as "it does not list /dev/md0"; or empty. */
struct strbuf mdadm_conf_lag(const struct mdadm_conf *conf, const struct mdadm_conf *copy);

struct conf_member {
	const struct super *super;
	const char *path; /* NULL for a whole array: devices= then rules nothing out, but proves nothing */
	const string_list *aliases; /* other paths to the device; or NULL */
	bool goes_by_uuid;          /* whatever metadata= says beside it, as in mdadm --incremental */
};

enum conf_match {
	CONF_MATCH_NONE,
	CONF_MATCH_ONE,
	CONF_MATCH_AMBIGUOUS,
	CONF_MATCH_IGNORED,
};

bool conf_array_matches(const struct conf_array *array, const struct conf_member *member);
/* A line that gives the UUID beats those that do not. array, unless NULL, gets the first that counts. */
enum conf_match mdadm_conf_match(const struct mdadm_conf *conf, const struct conf_member *member,
				 const struct conf_array **array);
/* By UUID, by path in any spelling, or by name= with or without its host. NULL if there is none. */
const struct conf_array *mdadm_conf_find(const struct mdadm_conf *conf, const char *word);
const struct conf_array *mdadm_conf_find_uuid(const struct mdadm_conf *conf, const struct uuid *uuid);
/* Whether it says that it describes IMSM or DDF. A line with only a UUID may do so too. */
bool conf_array_is_firmware(const struct conf_array *array);
/* Whether its absence is a fault. A container is expected only through its volumes. */
bool conf_array_is_expected(const struct conf_array *array);
/* mdadm lists IMSM's spares as a container with a UUID of zeros. */
bool conf_array_is_of_spares(const struct conf_array *array);
/* As enum conf_metadata. */
uint32_t conf_metadata_of(enum container_format format);
/* By UUID, or else by metadata= and devices=, for which the path is that of any of its disks. Or NULL. */
const struct conf_array *mdadm_conf_container(const struct mdadm_conf *conf,
					      const struct container *container, const char *path);
/* By UUID, or else by container= and member=. The container's path may be empty. */
const struct conf_array *mdadm_conf_volume(const struct mdadm_conf *conf, const struct container *container,
					   const char *container_path, const struct volume *volume);
/* The N of a line for /dev/mdN or /dev/md/N. */
bool conf_array_minor(const struct conf_array *array, uint32_t *minor);
/* "0" for /dev/md0, /dev/md/0 and md0; "data" for /dev/md/data and /dev/md_data. Points into the path. */
const char *conf_short_name(const char *path);
bool conf_names_equal(const char *a, const char *b);

/* Whether the DEVICE lines allow a device under any of its paths. aliases may be NULL. */
bool mdadm_conf_allows_device(const struct mdadm_conf *conf, const char *path, const string_list *aliases);
/* Whether AUTO allows an array that is on no ARRAY line. */
bool mdadm_conf_allows_auto(const struct mdadm_conf *conf, const struct super *super, const char *homehost);
/* The same for a container. */
bool mdadm_conf_allows_format(const struct mdadm_conf *conf, enum container_format format, bool is_local);

/* The override (or NULL), else HOMEHOST, else the system's name. NULL for none. Points into an argument. */
const char *mdadm_conf_homehost(const struct mdadm_conf *conf, const char *override, const char *system_name);
/* Whether the superblock says that it was made on this host, or on "any". homehost may be NULL. */
bool super_is_local(const struct super *super, const char *homehost);
/* Whether an array on no ARRAY line gets its plain name: it is local, or <ignore> holds and no line claims
 * it. */
bool mdadm_conf_names_as_local(const struct mdadm_conf *conf, const struct super *super, const char *override,
			       const char *system_name);

/* All the POLICY lines about one device, taken together. */
struct conf_treatment {
	enum conf_action action;
	string_list domains;
	const char *auto_mode; /* points into the configuration */
};

/* The links are the device's other paths; the metadata is enum conf_metadata. */
struct conf_treatment mdadm_conf_treatment(const struct mdadm_conf *conf, const string_list *links,
					   bool is_partition, uint32_t metadata);
void conf_treatment_free(struct conf_treatment *treatment);
/* The name in /dev/disk/by-path; NULL for any other link. */
const char *conf_bus_path(const char *link);
