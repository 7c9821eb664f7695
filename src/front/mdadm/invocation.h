/* One mdadm command line, parsed. Strings point into argv, and are NULL where the option was not given. */
#pragma once

#include "format/geometry.h"
#include "member/plan.h"

enum mode {
	MODE_NONE,
	MODE_ASSEMBLE,
	MODE_BUILD,
	MODE_CREATE,
	MODE_MANAGE,
	MODE_MISC,
	MODE_MONITOR,
	MODE_GROW,
	MODE_INCREMENTAL,
	MODE_AUTO_DETECT,
};

/* What to do with a device. It holds for all that follow, until the next. */
enum action {
	ACTION_NONE,

	ACTION_ADD, /* also in grow mode */
	ACTION_ADD_SPARE,
	ACTION_ADD_JOURNAL,
	ACTION_RE_ADD,
	ACTION_REMOVE,
	ACTION_FAIL, /* also in incremental mode, for --fail and --remove alike */
	ACTION_REPLACE,
	ACTION_WITH,
	ACTION_CLUSTER_CONFIRM,

	ACTION_QUERY,
	ACTION_DETAIL,
	ACTION_EXAMINE,
	ACTION_EXAMINE_BITMAP,
	ACTION_EXAMINE_BAD_BLOCKS,
	ACTION_ZERO,
	ACTION_RUN,
	ACTION_STOP,
	ACTION_READ_ONLY,
	ACTION_READ_WRITE,
	ACTION_WAIT,
	ACTION_WAIT_CLEAN,
	ACTION_SYNC,
	ACTION_DUMP,
	ACTION_RESTORE,
	ACTION_UDEV_RULES,
	ACTION_DETAIL_PLATFORM,
	ACTION_KILL_SUBARRAY,
	ACTION_UPDATE_SUBARRAY,
	ACTION_COUNT,
};

struct operand {
	const char *word;
	enum action action;
	enum toggle write_mostly;
	enum toggle failfast;
};

/* --size=max and --array-size=max. */
#define SECTORS_MAX UINT64_MAX
/* --data-offset=variable: each member's word ends in ":OFFSET". */
#define OFFSET_VARIABLE (UINT64_MAX - 1)

struct invocation {
	enum mode mode;
	/* In order. In create, build, manage and grow mode the first is the array, and it is there. */
	LIST(struct operand) operands;
	enum action action; /* the last one given */
	enum toggle write_mostly;
	enum toggle failfast;

	bool help;
	bool help_options;
	bool version;
	int verbosity; /* up for each -v, down for each -q */
	bool brief;
	bool export;
	bool no_devices;
	bool scan;
	bool force;
	bool run;
	bool stop; /* in manage mode, like the next two */
	bool read_only;
	bool test;
	const char *config;
	const char *homehost;
	const char *prefer;
	const char *metadata;             /* as typed */
	enum super_version super_version; /* if metadata is set, and format is not */
	const char *format;               /* the metadata, if it is "imsm" or "ddf" */

	/* Shape. Numbers are 0 where not given. */
	enum level level; /* or LEVEL_UNKNOWN */
	/* As typed. Checked against the level in create and build mode; in grow mode not at all. */
	const char *layout;
	uint32_t raid_devices;
	uint32_t spare_devices;
	uint64_t chunk_bytes;
	uint64_t size_sectors;       /* or SECTORS_MAX */
	uint64_t array_size_sectors; /* or SECTORS_MAX */
	uint64_t data_offset;        /* sectors, OFFSET_VARIABLE, or OFFSET_AUTO where not given */
	uint32_t logical_block_bytes;
	bool assume_clean;
	bool write_zeroes;

	const char *bitmap; /* "internal", "none", "lockless", or a path with a slash */
	uint64_t bitmap_chunk_bytes;
	uint32_t write_behind;
	uint32_t delay; /* seconds: of the bitmap, or between the monitor's looks */
	const char *journal;
	bool has_consistency;
	enum consistency consistency;

	/* Identity. */
	const char *name;
	bool has_uuid;
	struct uuid uuid;
	const char *super_minor; /* a number or "dev" */

	const char *auto_mode;
	const char *update; /* a word that mdadm knows */
	const char *backup_file;
	bool invalid_backup;
	bool no_degraded;
	bool freeze_reshape;
	bool continue_reshape;
	bool sparc;
	const char *sync_action;
	const char *directory; /* of --dump and --restore */
	const char *rules_file;
	uint32_t nodes;
	const char *home_cluster;
	const char *subarray; /* the index after --kill-subarray or --update-subarray */
	bool is_container;    /* --level=container */

	bool rebuild_map;
	const char *path;

	const char *mail;
	const char *program;
	const char *pid_file;
	uint32_t increment;
	bool syslog;
	bool daemonise;
	bool oneshot;
	bool no_sharing;
};

/* A failure is a usage error; its message is empty if getopt has already complained. */
int invocation_parse(int argc, char **argv, struct invocation *call, struct error *err);
void invocation_free(struct invocation *call);
/* "assemble", "misc". */
const char *mode_name(enum mode mode);
/* One line for each option of the mode, or with MODE_NONE for each that needs none. */
void options_describe(enum mode mode, struct text *out);
