#include "base/units.h"
#include "cli/common.h"
#include "engine/gather.h"
#include "grow/op.h"
#include "pool/op.h"
#include "sharing/op.h"

static const char *const CHANGES[] = { "add",    "devices",      "level", "chunk",   "layout",   "size",
				       "bitmap", "bitmap-chunk", "ppl",   "journal", "resize-fs" };
static const char *const MODES[] = { "checksums", "shared", "revert", "continue", "foreground", "cancel" };

static void request_free(struct grow_request *request)
{
	strings_free(&request->add);
	strings_free(&request->overwrite.destroy);
}

static enum toggle option_toggle(const struct call *call, const char *name)
{
	if (!option_given(call, name))
		return TOGGLE_KEEP;
	return option_is(call, name, "none") || option_is(call, name, "off") ? TOGGLE_OFF : TOGGLE_ON;
}

static int read_request(const struct call *call, struct grow_request *request, struct error *err)
{
	const bool is_max = option_is(call, "size", "max");

	*request = (struct grow_request){
		.level = option_level(call, "level"),
		.disks = (uint32_t)option_number(call, "devices", 0),
		.layout = option_text(call, "layout"),
		.chunk_bytes = option_number(call, "chunk", 0),
		.used_sectors = is_max ? GROW_SIZE_MAX : SECTORS(option_number(call, "size", 0)),
		.data_offset = OFFSET_AUTO,
		.add = option_list(call, "add"),
		.overwrite = option_overwrite(call),
		.logs = { [CONSISTENCY_BITMAP] = option_toggle(call, "bitmap"),
			  [CONSISTENCY_PPL] = option_toggle(call, "ppl"),
			  [CONSISTENCY_JOURNAL] = option_toggle(call, "journal") },
		.bitmap = { .chunk_bytes =
				    (uint32_t)MIN(option_number(call, "bitmap-chunk", 0), UINT32_MAX) },
		.backup_file = option_text(call, "backup-file"),
		.resize_fs = option_given(call, "resize-fs"),
		.key_file = option_text(call, "key-file"),
		.degraded = option_given(call, "degraded"),
		.despite_faults = option_given(call, "despite-faults"),
		.accepts_loss = option_given(call, "accept-loss"),
		.despite_initramfs = option_given(call, "despite-initramfs"),
		.despite_mdadm = option_given(call, "despite-mdadm"),
		.truncate = option_given(call, "truncate"),
	};
	if (request->logs[CONSISTENCY_JOURNAL] == TOGGLE_ON)
		request->journal = option_text(call, "journal");
	if (option_is(call, "bitmap", "ppl")) {
		request->logs[CONSISTENCY_BITMAP] = TOGGLE_KEEP;
		request->logs[CONSISTENCY_PPL] = TOGGLE_ON;
	}
	if ((option_given(call, "devices") && !request->disks) ||
	    (option_given(call, "chunk") && !request->chunk_bytes) ||
	    (option_given(call, "size") && !request->used_sectors))
		return error_usage(err, "--devices, --chunk and --size cannot be zero");
	if (option_given(call, "bitmap-chunk") && request->logs[CONSISTENCY_BITMAP] != TOGGLE_ON)
		return error_usage(err, "--bitmap-chunk goes with --bitmap internal");
	return 0;
}

static int check_options(const struct call *call, struct error *err)
{
	const char *first = NULL;

	array_each (name, CHANGES)
		first = first ?: option_given(call, *name) ? *name : NULL;
	array_each (name, MODES) {
		if (first && option_given(call, *name))
			return error_usage(err, "--%s cannot go with --%s", *name, first);
		first = first ?: option_given(call, *name) ? *name : NULL;
	}
	if (option_given(call, "spare") && !option_given(call, "checksums"))
		return error_usage(err, "--spare goes with --checksums; to add a spare, use mdkeep add");
	if (option_given(call, "key-file") && !option_given(call, "resize-fs"))
		return error_usage(err, "--key-file goes with --resize-fs");
	if (option_given(call, "checksum-mode") && !option_is(call, "checksums", "on"))
		return error_usage(err, "--checksum-mode goes with --checksums on");
	if (first || option_given(call, "wait"))
		return 0;
	return with_hint(error_usage(err, "say what the array is to become"), err,
			 "For example: mdkeep grow %s --add DEVICE", shell_word(call_operand(call, 0)).text);
}

/* A disk in the stripe of a RAID50 or RAID60 would take all of it down with one failure. */
static int check_not_top(const char *word, const struct grow_request *request, struct error *err)
{
	AUTO(strings_free) string_list groups = request->add.count ? gather_groups(word) : (string_list){ 0 };

	if (groups.count < 2)
		return 0;
	return with_hint(error_refuse(err, "nested", "a disk in the stripe of %s would have no redundancy",
				      shell_word(word).text),
			 err, "Add it to one of the groups: mdkeep grow %s --add DEVICE", groups.items[0]);
}

static void tell_outcome(struct call *call, enum grow_outcome outcome)
{
	static const char *const words[] = { "nothing", "done", "moving", "queued" };

	if (call->json)
		json_set_text(call->json, "outcome", words[outcome]);
	else if (outcome == GROW_MOVING || (outcome == GROW_QUEUED && option_given(call, "checksums")))
		text_add(&call->out, "Data is moving. It goes on by itself, also after a restart.\n");
	else if (outcome == GROW_QUEUED)
		text_add(&call->out, "It is queued, and starts by itself once the array is writable and its "
				     "disks are free.\n");
	else if (outcome == GROW_NOTHING && option_given(call, "continue") && !call->context.dry_run)
		text_add(&call->out, "There is nothing to resume.\n");
}

static int grow_pool(struct call *call, const char *word, const struct grow_request *request,
		     struct error *err)
{
	static const char *const by_tier[] = { "devices", "level",   "chunk",     "layout", "bitmap",
					       "ppl",     "journal", "checksums", "revert", "backup-file" };
	enum grow_outcome outcome = GROW_NOTHING;

	array_each (name, by_tier)
		if (option_given(call, *name))
			return with_hint(error_refuse(err, "pool",
						      "%s is a pool, whose tiers take --%s one by one",
						      shell_word(word).text, *name),
					 err, "To see them: mdkeep status %s", shell_word(word).text);
	if (request->used_sectors && request->used_sectors != GROW_SIZE_MAX)
		return error_usage(err, "a pool takes only --size max");
	if (option_given(call, "foreground"))
		return op_pool_run(&call->context, word, err);
	if (option_given(call, "cancel"))
		return op_pool_cancel(&call->context, word, err);
	if (request->add.count || request->used_sectors || request->resize_fs)
		TRY(op_pool_grow(&call->context, word, request, &outcome, err));
	else if (!call->context.dry_run)
		outcome = pool_resume(word) ? GROW_MOVING : GROW_NOTHING;
	tell_outcome(call, option_given(call, "wait") ? MIN(outcome, GROW_DONE) : outcome);
	return call_conclude(call, word, err);
}

static int run_grow(struct call *call, struct error *err)
{
	AUTO(request_free) struct grow_request request = { 0 };
	struct context *context = &call->context;
	const char *word = call_operand(call, 0);
	enum grow_outcome outcome = GROW_NOTHING;

	TRY(check_options(call, err));
	TRY(read_request(call, &request, err));
	if (option_given(call, "shared"))
		return op_share(context, word, option_is(call, "shared", "on"), err)
			       ?: call_conclude(call, word, err);
	if (word_is_pool(word))
		return grow_pool(call, word, &request, err);
	TRY(check_not_top(word, &request, err));
	if (option_given(call, "foreground"))
		return op_grow_run(context, word, request.backup_file, err);
	if (option_given(call, "cancel"))
		return op_grow_cancel(context, word, err);
	if (option_given(call, "checksums"))
		TRY(op_convert(context, word,
			       &(struct conversion_request){
				       option_checksums(call, option_is(call, "checksums", "on")),
				       option_text(call, "spare"), request.overwrite,
				       request.despite_initramfs },
			       &outcome, err));
	else if (option_given(call, "revert"))
		TRY(op_grow_revert(context, word, &outcome, err));
	else if (option_given(call, "continue"))
		TRY(op_grow_continue(context, word, request.backup_file, &outcome, err));
	else
		TRY(op_grow(context, word, &request, &outcome, err));
	if (call_waits(call)) {
		TRY(call_flush(call, err));
		TRY(op_grow_wait(context, word, err));
		outcome = MIN(outcome, GROW_DONE);
	}
	tell_outcome(call, outcome);
	return call_conclude(call, word, err);
}

VERB(grow) = {
	.name = "grow",
	.summary = "change an array's disks, level, chunk, layout, size, bitmap or checksums",
	.group = GROUP_ARRAYS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.options = OPTIONS(
		{ "add", 'a', VALUE_DEVICE, .help = "a new member, which gets a slot of its own",
		  .repeats = true },
		{ "devices", .kind = VALUE_COUNT, .help = "how many slots it is to have" },
		{ "level", 'l', VALUE_LEVEL, .help = "the level that it is to have" },
		{ "chunk", .kind = VALUE_SIZE, .help = "the chunk that it is to have" },
		{ "layout", .kind = VALUE_TEXT, .value = "LAYOUT",
		  .help = "as for create; or preserve, across levels" },
		{ "size", .kind = VALUE_SIZE, .choices = "max",
		  .help = "how much of each member to use, or max" },
		{ "bitmap", .kind = VALUE_CHOICE, .value = "KIND", .choices = "internal none ppl on off",
		  .help = "internal or none: the write-intent bitmap" },
		{ "bitmap-chunk", .kind = VALUE_SIZE, .help = "how much each bit of a new bitmap covers" },
		{ "ppl", .kind = VALUE_CHOICE, .value = "STATE", .choices = "on off",
		  .help = "on or off: the partial parity log of a raid5" },
		{ "journal", .kind = VALUE_DEVICE, .choices = "none",
		  .help = "a device for a write journal, or none" },
		{ "checksums", .kind = VALUE_CHOICE, .value = "STATE", .choices = "on off",
		  .help = "on or off: convert the members one by one, through a spare" },
		CHECKSUM_MODE_OPTION,
		{ "spare", .kind = VALUE_DEVICE, .help = "a disk to add as that spare" },
		{ "shared", .kind = VALUE_CHOICE, .value = "STATE", .choices = "on off",
		  .help = "on or off: several hosts see the disks, and only one may run it" },
		{ "resize-fs", .help = "afterwards grow what is on it, through partitions, LUKS and LVM" },
		{ "key-file", .kind = VALUE_FILE, .help = "the key of a LUKS volume on the way" },
		{ "wait", 'w', .help = "return only when every step is done" },
		{ "revert", .help = "reverse the reshape that is under way" },
		{ "continue", .help = "resume a grow that has stalled" },
		{ "foreground", .help = "run it in this process instead of a helper" },
		{ "cancel", .help = "forget the steps that have not begun" },
		{ "backup-file", .kind = VALUE_FILE,
		  .help = "where to save stripes, if the members have no reshape headroom" },
		{ "degraded", .help = "accept empty slots, before or after" },
		{ "despite-faults", .help = "reshape though a member has bad blocks or is failing" },
		ACCEPT_LOSS_OPTION,
		{ "despite-mdadm",
		  .help = "reshape although mdadm could not resume it safely after a crash" },
		{ "despite-initramfs",
		  .help = "reshape a root array in a way that its initramfs cannot resume" },
		{ "truncate", .help = "shrink though what the array holds cannot be measured" },
		OVERWRITE_OPTIONS),
	.examples = "mdkeep grow data --add /dev/sde --resize-fs\nmdkeep grow data --level 6 --add /dev/sdf\n"
		    "mdkeep grow data --size max --resize-fs\nmdkeep grow data --chunk 128K --dry-run",
	.writes = true,
	.run = run_grow,
};
