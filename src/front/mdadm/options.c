#include "mdadm/options.h"

#include "base/units.h"

#define FIELD(name) offsetof(struct invocation, name)
#define DEFAULT_WRITE_BEHIND 256

#define SETTER(name)                                                                                         \
	static int name(UNUSED const struct option_row *row, UNUSED const char *value,                       \
			UNUSED struct invocation *call, UNUSED struct error *err)

static void *field_of(const struct option_row *row, struct invocation *call)
{
	return (char *)call + row->datum;
}

static bool is_one_of(const char *word, const char *choices)
{
	AUTO(strings_free) string_list words = { 0 };

	strings_split(&words, choices, ", ");
	return strings_contain(&words, word);
}

static int given_twice(const struct option_row *row, const char *value, struct error *err)
{
	return error_usage(err, "--%s may only be given once. Second value is %s.", row->name, value);
}

static int invalid(const struct option_row *row, const char *value, struct error *err)
{
	return error_usage(err, "invalid value for --%s: %s", row->name, value);
}

SETTER(ignore)
{
	return 0;
}

SETTER(set_flag)
{
	*(bool *)field_of(row, call) = true;
	return 0;
}

SETTER(set_word)
{
	const char **word = field_of(row, call);

	if (*word)
		return given_twice(row, value, err);
	*word = value;
	return 0;
}

/* The last one given counts. */
SETTER(reset_word)
{
	*(const char **)field_of(row, call) = value;
	return 0;
}

SETTER(set_count)
{
	uint32_t *count = field_of(row, call);

	if (*count != 0)
		return given_twice(row, value, err);
	if (!parse_u32(value, count) || *count > INT32_MAX)
		return invalid(row, value, err);
	return *count == 0 && row->datum != FIELD(spare_devices) ? invalid(row, value, err) : 0;
}

static bool parse_kib(const char *value, uint64_t *bytes)
{
	return size_parse(value, KIB, bytes) && *bytes % SECTOR_BYTES == 0;
}

SETTER(set_chunk)
{
	if (call->chunk_bytes != 0)
		return given_twice(row, value, err);
	if (!parse_kib(value, &call->chunk_bytes) || call->chunk_bytes < 4 * KIB ||
	    call->chunk_bytes % KIB != 0)
		return error_usage(err, "invalid chunk/rounding value: %s", value);
	return 0;
}

SETTER(set_bitmap_chunk)
{
	if (!parse_kib(value, &call->bitmap_chunk_bytes) || !is_power_of_two(call->bitmap_chunk_bytes) ||
	    call->bitmap_chunk_bytes > 2 * GIB)
		return error_usage(err, "invalid bitmap chunksize: %s", value);
	return 0;
}

SETTER(set_size)
{
	uint64_t *sectors = field_of(row, call);
	uint64_t bytes;

	if (*sectors != 0)
		return given_twice(row, value, err);
	if (streq(value, "max"))
		*sectors = SECTORS_MAX;
	else if (parse_kib(value, &bytes) && bytes >= 4 * KIB)
		*sectors = round_down(SECTORS(bytes), 2);
	else
		return invalid(row, value, err);
	return 0;
}

SETTER(set_data_offset)
{
	uint64_t bytes;

	if (call->data_offset != OFFSET_AUTO)
		return given_twice(row, value, err);
	if (call->mode == MODE_CREATE && streq(value, "variable"))
		call->data_offset = OFFSET_VARIABLE;
	else if (parse_kib(value, &bytes))
		call->data_offset = SECTORS(bytes);
	else
		return invalid(row, value, err);
	return 0;
}

SETTER(set_write_behind)
{
	call->write_behind = DEFAULT_WRITE_BEHIND;
	if (value && (!parse_u32(value, &call->write_behind) || call->write_behind > MOST_WRITES_BEHIND))
		return with_hint(invalid(row, value, err), err, "It must be between 0 and %d.",
				 MOST_WRITES_BEHIND);
	return 0;
}

SETTER(set_increment)
{
	if (!parse_u32(value, &call->increment) || call->increment < 1 || call->increment > 99)
		return error_usage(err,
				   "please specify positive integer between 1 and 99 as rebuild increments.");
	return 0;
}

SETTER(set_level)
{
	if (call->level != LEVEL_UNKNOWN)
		return error_usage(err, "raid level may only be set once.  Second value is %s.", value);
	if (streq(value, "container"))
		call->is_container = true;
	else if (!level_parse(value, &call->level))
		return error_usage(err, "invalid raid level: %s", value);
	if (call->mode == MODE_BUILD && level_has_parity(call->level))
		return error_usage(err, "Raid level %s not permitted with --build.", value);
	return 0;
}

SETTER(set_layout)
{
	uint32_t layout;

	TRY(set_word(row, value, call, err));
	if (call->mode == MODE_GROW)
		return 0;
	if (call->level == LEVEL_UNKNOWN)
		return error_usage(err, "raid level must be given before layout.");
	return layout_parse(call->level, value, &layout, err);
}

SETTER(set_metadata)
{
	TRY(set_word(row, value, call, err));
	if (is_one_of(value, "imsm, ddf"))
		call->format = value;
	else if (!super_version_parse(value, &call->super_version))
		return error_usage(err, "unrecognised metadata identifier: %s", value);
	return 0;
}

SETTER(set_uuid)
{
	if (call->has_uuid)
		return given_twice(row, value, err);
	call->has_uuid = true;
	return uuid_parse(value, &call->uuid) ? 0 : error_usage(err, "Bad uuid: %s", value);
}

SETTER(set_name)
{
	if (strlen(value) > SUPER_NAME_BYTES)
		return error_usage(err, "name '%s' is too long, %d chars max.", value, SUPER_NAME_BYTES);
	return set_word(row, value, call, err);
}

SETTER(set_super_minor)
{
	uint32_t minor;

	if (!streq(value, "dev") && !parse_u32(value, &minor))
		return error_usage(err, "Bad super-minor number: %s.", value);
	return set_word(row, value, call, err);
}

SETTER(set_nodes)
{
	if (!parse_u32(value, &call->nodes) || call->nodes < 2)
		return error_usage(err, "clustered array needs two nodes at least: %s", value);
	return 0;
}

SETTER(set_subarray)
{
	if (call->subarray)
		return error_usage(err, "subarray can only be specified once");
	call->subarray = value;
	call->action = streq(row->name, "kill-subarray") ? ACTION_KILL_SUBARRAY : ACTION_UPDATE_SUBARRAY;
	return 0;
}

SETTER(set_bitmap)
{
	TRY(set_word(row, value, call, err));
	if (!is_one_of(value, "internal, none, lockless, clustered") && !strchr(value, '/'))
		return error_usage(
			err, "bitmap file must contain a '/', or be 'internal' or 'none', not '%s'", value);
	return 0;
}

SETTER(set_consistency)
{
	call->has_consistency = true;
	if (!consistency_parse(value, &call->consistency))
		return error_usage(err, "Invalid consistency policy: %s", value);
	return 0;
}

SETTER(set_update)
{
	const char *choices =
		call->mode == MODE_MANAGE
			? "devicesize, bbl, no-bbl, force-no-bbl"
			: "sparc2.2, super-minor, uuid, name, nodes, resync, summaries, homehost, "
			  "home-cluster, "
			  "byteorder, devicesize, bitmap, no-bitmap, metadata, revert-reshape, bbl, no-bbl, "
			  "force-no-bbl, ppl, no-ppl, layout-original, layout-alternate, layout-unspecified";

	if (call->mode == MODE_MANAGE && call->action != ACTION_RE_ADD)
		return error_usage(err, "--update in Manage mode only allowed with --re-add.");
	if (call->mode == MODE_MISC && call->action != ACTION_UPDATE_SUBARRAY)
		return error_usage(err, "Only subarrays can be updated in misc mode");
	if (call->mode == MODE_MISC)
		choices = "name, ppl, no-ppl, bitmap, no-bitmap";
	if (!is_one_of(value, choices))
		return with_hint(error_usage(err, "'--update=%s' is invalid.", value), err,
				 "Valid --update options are: %s", choices);
	return set_word(row, value, call, err);
}

SETTER(set_mode)
{
	if (call->mode != row->implies)
		return error_usage(err,
				   "--%s would set mdadm mode to \"%s\", but it is already set to \"%s\".",
				   row->name, mode_name(row->implies), mode_name(call->mode));
	return 0;
}

SETTER(set_action)
{
	const enum action action = (enum action)row->datum;
	const bool was_examine = call->action == ACTION_EXAMINE;

	if (call->action != ACTION_NONE && call->action != action &&
	    (was_examine || (action == ACTION_EXAMINE && call->action != ACTION_QUERY)))
		return error_usage(err, "--examine/-E cannot be given with %s",
				   was_examine ? strbuf("--%s", row->name).text : "other commands");
	if (action == ACTION_WITH && call->action != ACTION_REPLACE && call->action != ACTION_WITH)
		return error_usage(err, "--with must follow --replace");
	call->action = action;
	if (action == ACTION_SYNC && !is_one_of(value, "idle, frozen, check, repair"))
		return error_usage(err, "action must be one of idle, frozen, check, repair");
	if (action == ACTION_SYNC)
		call->sync_action = value;
	else if (action == ACTION_DUMP || action == ACTION_RESTORE)
		call->directory = value;
	else if (action == ACTION_UDEV_RULES)
		call->rules_file = value;
	return 0;
}

SETTER(turn_on)
{
	*(enum toggle *)field_of(row, call) = TOGGLE_ON;
	return 0;
}

SETTER(turn_off)
{
	*(enum toggle *)field_of(row, call) = TOGGLE_OFF;
	return 0;
}

SETTER(be_louder)
{
	call->verbosity++;
	return 0;
}

SETTER(be_quieter)
{
	call->verbosity--;
	return 0;
}

#define MAKING (IN(CREATE) | IN(BUILD))
#define SHAPING (MAKING | IN(GROW))
#define STARTING (MAKING | IN(ASSEMBLE))
#define READS_CONFIG (IN(ASSEMBLE) | IN(INCREMENTAL) | IN(MISC) | IN(MONITOR))

#define MODE(name, letter, mode, help)                                                                       \
	{                                                                                                    \
		name, letter, NULL, IN_ANY, MODE_##mode, set_mode, 0, help                                   \
	}
#define ACTION(name, letter, value, mode, action, help)                                                      \
	{                                                                                                    \
		name, letter, value, IN(mode), MODE_##mode, set_action, ACTION_##action, help                \
	}
#define FLAG(name, letter, modes, field, help)                                                               \
	{                                                                                                    \
		name, letter, NULL, modes, MODE_NONE, set_flag, FIELD(field), help                           \
	}
#define VALUE(name, letter, value, modes, set, field, help)                                                  \
	{                                                                                                    \
		name, letter, value, modes, MODE_NONE, set, FIELD(field), help                               \
	}
#define OTHER(name, letter, value, modes, set, help)                                                         \
	{                                                                                                    \
		name, letter, value, modes, MODE_NONE, set, 0, help                                          \
	}

/* clang-format off */
const struct option_row option_rows[] = {
	MODE("create", 'C', CREATE, "make a new array"),
	MODE("assemble", 'A', ASSEMBLE, "start an array that exists"),
	MODE("build", 'B', BUILD, "start an array that has no superblocks"),
	MODE("manage", 0, MANAGE, "change the members of an array"),
	MODE("misc", 0, MISC, "report on or act on arrays and members"),
	MODE("grow", 'G', GROW, "change the size or shape of an array"),
	MODE("incremental", 'I', INCREMENTAL, "attach one device to its array"),
	MODE("monitor", 'F', MONITOR, "watch arrays and report events"),
	MODE("auto-detect", 0, AUTO_DETECT, "have the kernel start arrays on partitions of type FD"),

	FLAG("help", 'h', IN_ANY, help, "this text; after a mode, that mode's options"),
	FLAG("help-options", 0, IN_ANY, help_options, "the same"),
	FLAG("version", 'V', IN_ANY, version, "print the version"),
	OTHER("verbose", 'v', NULL, IN_ANY, be_louder, "say more"),
	OTHER("quiet", 'q', NULL, IN_ANY, be_quieter, "say only what went wrong"),
	FLAG("export", 'Y', IN_ANY, export, "print KEY=VALUE lines"),
	FLAG("no-devices", 0, IN_ANY, no_devices, "leave the members out of --detail"),
	VALUE("homehost", 0, "HOST", IN_ANY, reset_word, homehost, "the host to which arrays belong"),
	VALUE("prefer", 0, "FOLDER", IN_ANY, reset_word, prefer, "name devices by links in this folder of /dev"),
	OTHER("offroot", 0, NULL, IN_ANY, ignore, "ignored"),

	ACTION("add", 'a', NULL, MANAGE, ADD, "add devices, into their old slots where that is safe"),
	ACTION("add-spare", 0, NULL, MANAGE, ADD_SPARE, "add devices as spares"),
	ACTION("add-journal", 0, NULL, MANAGE, ADD_JOURNAL, "add a write journal"),
	ACTION("re-add", 0, NULL, MANAGE, RE_ADD, "put devices, 'missing' or 'faulty' back in their slots"),
	ACTION("remove", 'r', NULL, MANAGE, REMOVE, "detach devices, 'failed', 'detached' or 'set-X'"),
	ACTION("fail", 'f', NULL, MANAGE, FAIL, "mark devices, 'detached' or 'set-X' faulty"),
	ACTION("replace", 0, NULL, MANAGE, REPLACE, "copy members to spares, then fail them"),
	ACTION("with", 0, NULL, MANAGE, WITH, "the spares for --replace"),
	ACTION("cluster-confirm", 0, NULL, MANAGE, CLUSTER_CONFIRM, "answer another node's add, with NUMBER:DEVICE or NUMBER:missing"),

	ACTION("query", 'Q', NULL, MISC, QUERY, "say what a device is"),
	ACTION("detail", 'D', NULL, MISC, DETAIL, "describe arrays"),
	ACTION("examine", 'E', NULL, MISC, EXAMINE, "print members' superblocks"),
	ACTION("examine-bitmap", 'X', NULL, MISC, EXAMINE_BITMAP, "print members' bitmaps"),
	ACTION("examine-badblocks", 0, NULL, MISC, EXAMINE_BAD_BLOCKS, "print members' bad-block logs"),
	ACTION("zero-superblock", 0, NULL, MISC, ZERO, "erase superblocks"),
	ACTION("run", 'R', NULL, MISC, RUN, "start inactive arrays"),
	ACTION("stop", 'S', NULL, MISC, STOP, "stop arrays"),
	ACTION("readonly", 'o', NULL, MISC, READ_ONLY, "make arrays read-only"),
	ACTION("readwrite", 'w', NULL, MISC, READ_WRITE, "make arrays writable"),
	ACTION("wait", 'W', NULL, MISC, WAIT, "wait for a sync, rebuild or reshape"),
	ACTION("wait-clean", 0, NULL, MISC, WAIT_CLEAN, "wait until a volume is recorded as clean"),
	ACTION("action", 0, "ACTION", MISC, SYNC, "idle, frozen, check or repair"),
	ACTION("dump", 0, "FOLDER", MISC, DUMP, "copy superblocks to sparse files"),
	ACTION("restore", 0, "FOLDER", MISC, RESTORE, "write such copies back"),
	ACTION("udev-rules", 0, "[FILE]", MISC, UDEV_RULES, "print the rules that POLICY lines need"),
	ACTION("detail-platform", 0, NULL, MISC, DETAIL_PLATFORM, "show what Intel's RAID firmware supports"),
	{ "kill-subarray", 0, "N", IN(MISC), MODE_MISC, set_subarray, 0, "delete a stopped volume of a container" },
	{ "update-subarray", 0, "N", IN(MISC), MODE_MISC, set_subarray, 0, "change a volume, as --update says" },
	FLAG("sparc2.2", 0, IN(MISC), sparc, "examine a 0.90 superblock from Linux 2.2 on SPARC"),

	VALUE("level", 'l', "LEVEL", SHAPING, set_level, level, "linear, 0, 1, 4, 5, 6, 10, multipath, faulty or container"),
	VALUE("raid-devices", 'n', "N", SHAPING, set_count, raid_devices, "the number of slots"),
	VALUE("spare-devices", 'x', "N", IN(CREATE), set_count, spare_devices, "the number of spares"),
	VALUE("chunk", 'c', "SIZE", SHAPING, set_chunk, chunk_bytes, "the chunk; KiB, or with K, M, G or T"),
	VALUE("layout", 'p', "LAYOUT", SHAPING, set_layout, layout, "where parity or copies go"),
	VALUE("size", 'z', "SIZE", SHAPING, set_size, size_sectors, "how much of each member to use, or max"),
	VALUE("array-size", 'Z', "SIZE", IN(GROW), set_size, array_size_sectors, "the size to show, or max"),
	VALUE("data-offset", 0, "SIZE", IN(CREATE) | IN(GROW), set_data_offset, data_offset,
	      "where the data starts on each member"),
	VALUE("logical-block-size", 0, "BYTES", IN(CREATE), set_count, logical_block_bytes,
	      "the array's block size (Linux 6.19)"),
	FLAG("assume-clean", 0, SHAPING, assume_clean, "skip the first sync"),
	FLAG("write-zeroes", 0, IN(CREATE), write_zeroes, "zero the data instead of a first sync"),
	VALUE("bitmap", 'b', "KIND", SHAPING | IN(ASSEMBLE), set_bitmap, bitmap, "internal or none"),
	FLAG("brief", 'b', IN_ANY, brief, "one ARRAY line for each array"),
	VALUE("bitmap-chunk", 0, "SIZE", SHAPING, set_bitmap_chunk, bitmap_chunk_bytes, "what one bit covers"),
	VALUE("delay", 'd', "SECONDS", SHAPING | IN(MONITOR), set_count, delay, "between bitmap updates, or looks"),
	VALUE("write-behind", 0, "[N]", SHAPING, set_write_behind, write_behind,
	      "let write-mostly members lag by N writes"),
	VALUE("write-journal", 0, "DEVICE", IN(CREATE), set_word, journal, "the write journal"),
	VALUE("consistency-policy", 'k', "POLICY", IN(CREATE) | IN(GROW), set_consistency, consistency,
	      "resync, bitmap, journal or ppl"),
	VALUE("write-mostly", 'W', NULL, MAKING | IN(MANAGE), turn_on, write_mostly,
	      "avoid reading the devices that follow"),
	VALUE("readwrite", 'w', NULL, IN(MANAGE), turn_off, write_mostly, "the opposite"),
	VALUE("failfast", 0, NULL, IN(CREATE) | IN(MANAGE), turn_on, failfast, "do not retry on those that follow"),
	VALUE("nofailfast", 0, NULL, IN(MANAGE), turn_off, failfast, "the opposite"),
	{ "add", 'a', NULL, IN(GROW), MODE_NONE, set_action, ACTION_ADD, "add the devices that follow" },
	FLAG("continue", 0, IN(GROW), continue_reshape, "continue a reshape"),

	VALUE("metadata", 'e', "VERSION", IN(CREATE) | IN(ASSEMBLE) | IN(MISC) | IN(INCREMENTAL), set_metadata,
	      metadata, "0.90, 1.0, 1.1, 1.2, imsm or ddf"),
	VALUE("uuid", 'u', "UUID", IN(CREATE) | IN(ASSEMBLE), set_uuid, uuid, "the array's UUID"),
	VALUE("name", 'N', "NAME", IN(CREATE) | IN(ASSEMBLE) | IN(MISC), set_name, name, "the superblock's name"),
	VALUE("super-minor", 'm', "N", IN(ASSEMBLE), set_super_minor, super_minor,
	      "the minor in a 0.90 superblock, or dev"),
	VALUE("update", 'U', "WHAT", IN(ASSEMBLE) | IN(MANAGE) | IN(MISC), set_update, update,
	      "change the superblocks on the way"),
	VALUE("backup-file", 0, "FILE", IN(ASSEMBLE) | IN(GROW), set_word, backup_file, "a reshape's backup"),
	FLAG("invalid-backup", 0, IN(ASSEMBLE), invalid_backup, "go on although the backup is lost"),
	FLAG("freeze-reshape", 0, IN(ASSEMBLE) | IN(INCREMENTAL), freeze_reshape, "leave a reshape paused"),
	FLAG("no-degraded", 0, IN(ASSEMBLE) | IN(INCREMENTAL), no_degraded, "start only with every expected member"),
	VALUE("auto", 'a', "[KIND]", STARTING | IN(INCREMENTAL), reset_word, auto_mode, "ignored"),
	OTHER("symlinks", 0, "[YES]", STARTING, ignore, "ignored"),
	OTHER("nodes", 0, "N", IN(CREATE) | IN(ASSEMBLE) | IN(GROW), set_nodes, "how many nodes may run a clustered array"),
	VALUE("home-cluster", 0, "NAME", IN(CREATE) | IN(ASSEMBLE), reset_word, home_cluster, "the cluster's name, in place of Corosync's"),

	VALUE("config", 'c', "FILE", READS_CONFIG | IN(CREATE), set_word, config,
	      "a file, a folder, partitions or none"),
	FLAG("scan", 's', READS_CONFIG, scan, "find the arrays or devices"),
	FLAG("force", 'f', STARTING | IN(GROW) | IN(MISC) | IN(MANAGE), force, "insist"),
	FLAG("run", 'R', STARTING | IN(MANAGE) | IN(INCREMENTAL), run, "start the array despite doubts"),
	FLAG("stop", 'S', IN(MANAGE), stop, "stop the array"),
	FLAG("readonly", 'o', IN(CREATE) | IN(ASSEMBLE) | IN(MANAGE), read_only, "make the array read-only"),
	FLAG("test", 't', IN(MISC) | IN(MANAGE) | IN(MONITOR), test, "report by exit status, or send a test event"),

	FLAG("rebuild-map", 'r', IN(INCREMENTAL), rebuild_map, "write /run/mdadm/map afresh"),
	{ "fail", 'f', NULL, IN(INCREMENTAL), MODE_NONE, set_action, ACTION_FAIL, "take a device out of its array" },
	{ "remove", 0, NULL, IN(INCREMENTAL), MODE_NONE, set_action, ACTION_FAIL, "the same" },
	VALUE("path", 0, "ID_PATH", IN(INCREMENTAL), reset_word, path, "where the device was plugged in"),

	VALUE("mail", 'm', "ADDRESS", IN(MONITOR), reset_word, mail, "mail alerts here"),
	VALUE("program", 'p', "PATH", IN(MONITOR), reset_word, program, "run this for each event"),
	FLAG("syslog", 'y', IN(MONITOR), syslog, "log events"),
	VALUE("increment", 'r', "PERCENT", IN(MONITOR), set_increment, increment, "between RebuildNN events"),
	FLAG("daemonise", 'f', IN(MONITOR), daemonise, "run in the background"),
	VALUE("pid-file", 'i', "FILE", IN(MONITOR), reset_word, pid_file, "write the daemon's ID here"),
	FLAG("oneshot", '1', IN(MONITOR), oneshot, "look once"),
	FLAG("no-sharing", 0, IN(MONITOR), no_sharing, "move no spares"),
	{ 0 },
};

const struct option_alias option_aliases[] = {
	{ "alert", "program" },
	{ "daemonize", "daemonise" },
	{ "follow", "monitor" },
	{ "parity", "layout" },
	{ "raid-disks", "raid-devices" },
	{ "rounding", "chunk" },
	{ "set-faulty", "fail" },
	{ "spare-disks", "spare-devices" },
	{ 0 },
};
/* clang-format on */

const char *mode_name(enum mode mode)
{
	for (const struct option_row *row = option_rows; row->name; row++)
		if (row->modes == IN_ANY && row->implies == mode && mode != MODE_NONE)
			return row->name;
	return "none";
}
