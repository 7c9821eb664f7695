#include "base/units.h"
#include "cli/common.h"
#include "cli/verbs.h"
#include "cli/verbs/config.h"
#include "create/op.h"
#include "engine/gather.h"
#include "lifecycle/op.h"
#include "pool/op.h"
#include "sharing/op.h"

#define LARGEST_BITMAP_CHUNK (2 * GIB)

static void add_member(const struct call *call, struct create_request *request, const char *word,
		       enum new_role role)
{
	const bool is_missing = role == NEW_ACTIVE && streq(word, "missing");

	*list_add(&request->members) = (struct new_member){
		.path = is_missing ? NULL : word,
		.role = is_missing ? NEW_MISSING : role,
		.failfast = option_given(call, "failfast"),
	};
}

static int mark_write_mostly(struct create_request *request, const char *path, struct error *err)
{
	list_each (member, &request->members) {
		if (member->path && streq(member->path, path)) {
			member->write_mostly = true;
			return 0;
		}
	}
	return with_hint(error_usage(err, "--write-mostly names %s, which is not among the members",
				     shell_word(path).text),
			 err, "Name it in both places, in the same way.");
}

static int read_members(const struct call *call, struct create_request *request, struct error *err)
{
	for (size_t i = 1; i < call->operands.count; i++)
		add_member(call, request, call_operand(call, i), NEW_ACTIVE);
	list_each (given, &call->options)
		if (streq(given->spec->name, "spare"))
			add_member(call, request, given->text, NEW_SPARE);
	if (option_given(call, "journal"))
		add_member(call, request, option_text(call, "journal"), NEW_JOURNAL);
	list_each (given, &call->options)
		if (streq(given->spec->name, "write-mostly"))
			TRY(mark_write_mostly(request, given->text, err));
	return 0;
}

/* To the planner, 0 means the default. */
static int read_size(const struct call *call, const char *name, uint64_t *bytes, struct error *err)
{
	*bytes = option_number(call, name, 0);
	if (option_given(call, name) && (!*bytes || *bytes % SECTOR_BYTES))
		return error_usage(err, "--%s must be a multiple of 512 bytes, and more than 0", name);
	return 0;
}

static int read_geometry(const struct call *call, struct create_request *request, struct error *err)
{
	uint64_t used_bytes, offset_bytes;

	TRY(read_size(call, "chunk", &request->chunk_bytes, err));
	TRY(read_size(call, "size", &used_bytes, err));
	TRY(read_size(call, "data-offset", &offset_bytes, err));
	request->used_sectors = SECTORS(used_bytes);
	request->data_offset = SECTORS(offset_bytes);
	if (!super_version_parse(option_text(call, "metadata") ?: "1.2", &request->version))
		request->format = option_text(call, "metadata");
	request->has_layout = option_given(call, "layout");
	if (request->has_layout)
		TRY(layout_parse(request->level, option_text(call, "layout"), &request->layout, err));
	return 0;
}

static int read_consistency(const struct call *call, struct create_request *request, struct error *err)
{
	const uint64_t writes_behind = option_number(call, "write-behind", 0);
	const char *policy = option_text(call, "consistency");
	uint64_t chunk_bytes;

	TRY(read_size(call, "bitmap-chunk", &chunk_bytes, err));
	if (chunk_bytes > LARGEST_BITMAP_CHUNK)
		return error_usage(err, "--bitmap-chunk can be at most %s",
				   size_text(LARGEST_BITMAP_CHUNK).text);
	if (writes_behind > MOST_WRITES_BEHIND)
		return error_usage(err, "--write-behind can be at most %d", MOST_WRITES_BEHIND);
	request->bitmap.chunk_bytes = (uint32_t)chunk_bytes;
	request->bitmap.write_behind = (uint32_t)writes_behind;
	request->bitmap.is_lockless = option_is(call, "bitmap", "lockless");

	const bool wants_bitmap = option_is(call, "bitmap", "internal") || request->bitmap.is_lockless ||
				  chunk_bytes || writes_behind;
	const bool wants_none = option_is(call, "bitmap", "none");

	if (!policy && wants_bitmap)
		policy = "bitmap";
	if (!policy && wants_none && !option_given(call, "journal"))
		policy = "resync";
	request->has_consistency = policy && consistency_parse(policy, &request->consistency);

	const bool has_bitmap = request->has_consistency && request->consistency == CONSISTENCY_BITMAP;

	if (has_bitmap ? wants_none : wants_bitmap)
		return with_hint(error_usage(err, "the options ask for a bitmap, and also for none"), err,
				 "--bitmap-chunk and --write-behind need one; --consistency ppl and resync "
				 "have none.");
	return 0;
}

static int read_request(const struct call *call, struct create_request *request, struct error *err)
{
	const char *uuid = option_text(call, "uuid");

	*request = (struct create_request){
		.target = call_operand(call, 0),
		.level = option_base_level(call),
		.no_bad_block_log = option_given(call, "no-bad-block-log"),
		.checksums = option_checksums(call, option_given(call, "checksums") ||
							    option_given(call, "checksum-mode")),
		.assume_clean = option_given(call, "assume-clean"),
		.saves = option_given(call, "save")      ? TOGGLE_ON
			 : option_given(call, "no-save") ? TOGGLE_OFF
							 : TOGGLE_KEEP,
		.overwrite = option_overwrite(call),
	};
	if (option_given(call, "save") && option_given(call, "no-save"))
		return error_usage(err, "give --save or --no-save, not both");
	if (uuid && (!uuid_parse(uuid, &request->uuid) || uuid_is_null(&request->uuid)))
		return error_usage(err, "--uuid takes 32 hex digits, not all zero; %s is not that",
				   shell_word(uuid).text);
	TRY(read_members(call, request, err));
	TRY(read_geometry(call, request, err));
	return read_consistency(call, request, err);
}

static int read_sharing(struct call *call, struct create_request *request, struct error *err)
{
	const bool is_clustered = option_given(call, "clustered");

	request->is_shared = option_given(call, "shared");
	if (option_given(call, "nodes") && !is_clustered)
		return error_usage(err, "--nodes goes with --clustered");
	if (!request->is_shared && !is_clustered)
		return 0;
	if (request->saves == TOGGLE_ON)
		return error_usage(err, "no host starts such an array at boot, so --save does not apply");
	request->saves = TOGGLE_OFF;
	if (!is_clustered)
		return 0;
	if (request->has_consistency && request->consistency != CONSISTENCY_BITMAP)
		return error_usage(err, "a clustered array always has a bitmap");
	request->has_consistency = true;
	request->consistency = CONSISTENCY_BITMAP;
	request->bitmap.nodes = (uint32_t)option_number(call, "nodes", USUAL_NODES) ?: 1;
	if (request->is_shared)
		return error_usage(err, "give --shared or --clustered, not both");
	return cluster_complete_request(&call->context, NULL, &request->bitmap, err);
}

static int settle_boot(struct call *call, const struct array *array, struct error *err)
{
	text_add(&call->out, "\n");
	context_forget_conf(&call->context);
	return show_boot_outlook(call, array, err);
}

/* The list is of the verb's own options that are allowed, between blanks. */
static int check_only(const struct call *call, const char *what, const char *allowed, struct error *err)
{
	spec_each (spec, call->verb->options)
		if (option_given(call, spec->name) && !strstr(allowed, strbuf(" %s ", spec->name).text))
			return error_usage(err, "--%s cannot go with %s", spec->name, what);
	return 0;
}

static int create_pool(struct call *call, const struct create_request *request, struct error *err)
{
	TRY(check_only(call, "--level mixed",
		       " level redundancy chunk spare checksums checksum-mode wipe destroy save no-save wait "
		       "assume-clean shared ",
		       err));
	TRY(op_pool_create(&call->context, request, (uint32_t)option_number(call, "redundancy", 1), err));
	context_forget_conf(&call->context);
	return call_conclude(call, request->target, err);
}

static int create_from(struct call *call, struct create_request *request, struct array *created,
		       struct error *err)
{
	const char *path = option_text(call, "from");

	TRY(check_only(call, "--from",
		       " from level spare wipe destroy same-disk save no-save wait uuid write-mostly ", err));
	if (option_given(call, "level") && request->level != LEVEL_RAID1)
		return error_usage(err,
				   "--from makes a raid1; change its level afterwards, with mdkeep grow");
	list_remove_if(member, &request->members, streq(member->path ?: "", path));
	if (!request->members.count)
		return error_usage(err, "name a second disk, or give the word missing");
	TRY(op_create_from(&call->context, request, path, err));
	return call->context.dry_run ? 0 : gather_array(request->target, created, err);
}

static int create_anew(struct call *call, struct create_request *request, uint32_t groups,
		       struct array *created, struct error *err)
{
	request->may_zero = true;
	for (;;) {
		const int result = groups ? op_create_nested(&call->context, request, groups, created, err)
					  : op_create(&call->context, request, created, err);

		if (result >= 0 || !TAKE(request->may_zero) || !code_is(err->code, CODE_SLOW_ZEROING))
			return result;
		context_notice(&call->context, "first-sync", NULL,
			       "%.*s, so there is a first sync after all.", (int)strcspn(err->message, "\n"),
			       err->message);
		*err = (struct error){ 0 };
	}
}

static int run_create(struct call *call, struct error *err)
{
	AUTO(create_request_free) struct create_request request = { 0 };
	AUTO(array_free) struct array created = { 0 };
	uint32_t groups;

	TRY(read_request(call, &request, err));
	TRY(read_sharing(call, &request, err));
	TRY(option_groups(call, &groups, err));
	if (option_is(call, "level", POOL_LEVEL))
		return create_pool(call, &request, err);
	if (option_given(call, "redundancy"))
		return error_usage(err, "--redundancy goes with --level mixed");
	if (word_is_pool(request.target))
		return with_hint(error_refuse(err, "name-taken", "a pool is called %s",
					      shell_word(request.target).text),
				 err, "Choose another name.");
	request.is_firmware =
		(request.format || !option_given(call, "metadata")) && create_is_firmware(&request, false);
	if (request.is_firmware && groups)
		return error_usage(err, "firmware RAID has no raid50 or raid60");
	if (request.is_firmware)
		TRY(check_only(call, "firmware RAID",
			       " level metadata chunk layout spare wipe destroy same-disk save no-save wait "
			       "size bitmap "
			       "consistency assume-clean ",
			       err));
	if (option_given(call, "from"))
		TRY(create_from(call, &request, &created, err));
	else if (create_is_done(&request, groups, &created))
		TRY(op_create_nothing(&call->context, &created, err));
	else
		TRY(create_anew(call, &request, groups, &created, err));
	if (call->context.dry_run)
		return 0;
	if (option_given(call, "wait")) {
		TRY(settle_boot(call, &created, err));
		return call_conclude(call, created.device, err);
	}
	TRY(call_show_array(call, created.device, err));
	return settle_boot(call, &created, err);
}

VERB(create) = {
	.name = "create",
	.summary = "make a new array, as /dev/md/NAME",
	.group = GROUP_ARRAYS,
	.operands = OPERANDS({ "NAME", VALUE_TEXT }, { "DEV", VALUE_DEVICE, .repeats = true }),
	.options = OPTIONS(
		{ "level", 'l', VALUE_LEVEL, .value = "LEVEL", .choices = NESTED_LEVELS,
		  .help = "linear, 0, 1, 4, 5, 6, 10, 50, 60, or mixed for a pool", .required = true,
		  .required_unless = "from" },
		GROUPS_OPTION, REDUNDANCY_OPTION,
		{ "from", .kind = VALUE_DEVICE,
		  .help = "make a mirror of this unmounted device, keeping its data" },
		{ "chunk", 'c', VALUE_SIZE,
		  .help = "what goes to one disk before the next; by default it suits the disks" },
		{ "layout", 'p', VALUE_TEXT, .value = "LAYOUT",
		  .choices = "left-symmetric left-asymmetric right-symmetric right-asymmetric n2 f2 o2",
		  .help = "where parity or copies lie, such as left-symmetric, n2 or f2" },
		{ "metadata", 'e', VALUE_CHOICE, .value = "VERSION",
		  .choices = "1.2 1.1 1.0 0.90 0.9 imsm ddf",
		  .help = "1.2 (the default), 1.1, 1.0 or 0.90; imsm or ddf for firmware RAID" },
		{ "spare", .kind = VALUE_DEVICE, .repeats = true, .help = "a disk that stands by" },
		{ "checksums", .help = "verify every read, and repair corruption from the other members" },
		CHECKSUM_MODE_OPTION,
		{ "shared", .help = "several hosts see the disks: let only one at a time run it" },
		{ "clustered", .help = "the nodes of a cluster run it together (raid1, raid10)" },
		{ "nodes", .kind = VALUE_COUNT, .help = "how many nodes may do so; by default 4" },
		OVERWRITE_OPTIONS,
		{ "save",
		  .help = "record it in mdadm.conf even under AUTO -all, or in another array's place" },
		{ "no-save", .help = "keep it out of mdadm.conf" },
		{ "wait", 'w', .help = "return only when the first sync is done" },
		{ "size", .kind = VALUE_SIZE, .help = "use only this much of each member" },
		{ "data-offset", .kind = VALUE_SIZE, .help = "where the data starts on each member" },
		{ "bitmap", .kind = VALUE_CHOICE, .choices = "internal lockless none",
		  .help = "keep a write-intent bitmap, a lockless one (Linux 6.18), or none" },
		{ "bitmap-chunk", .kind = VALUE_SIZE, .help = "what one bit of the bitmap covers" },
		{ "consistency", .kind = VALUE_CHOICE, .value = "POLICY",
		  .choices = "resync bitmap ppl journal",
		  .help = "how to recover from a crash: ppl (for raid5), bitmap (for the rest), resync or "
			  "journal" },
		{ "journal", .kind = VALUE_DEVICE,
		  .help = "a write journal, which closes the write hole (raid4, 5, 6)" },
		{ "write-mostly", .kind = VALUE_DEVICE, .repeats = true,
		  .help = "a member to read only as a last resort (raid1)" },
		{ "write-behind", .kind = VALUE_COUNT,
		  .help = "how many writes a write-mostly member may lag" },
		{ "failfast", .help = "let members fail quickly instead of retrying" },
		{ "assume-clean", .help = "skip the first sync; safe only for mirrors or zeroed disks" },
		{ "no-bad-block-log", .help = "fail a member at its first bad block" },
		{ "uuid", .kind = VALUE_TEXT, .value = "UUID",
		  .help = "use this UUID instead of a random one" }),
	.examples = "mdkeep create data --level 1 /dev/sdb /dev/sdc\n"
		    "mdkeep create safe --level 5 --checksums /dev/sd[b-d]\n"
		    "mdkeep create tank --level mixed --redundancy 1 /dev/sd[b-e]\n"
		    "mdkeep create home --from /dev/sdb1 /dev/sdc1\n"
		    "mdkeep create system --metadata imsm --level 1 /dev/sda /dev/sdb\n"
		    "mdkeep create big --level 6 /dev/sd[b-g] --spare /dev/sdh --dry-run\n"
		    "mdkeep create fast --level 10 --layout f2 /dev/sdb /dev/sdc missing /dev/sde",
	.writes = true,
	.run = run_create,
};
