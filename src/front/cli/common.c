#include "cli/common.h"

#include "engine/gather.h"
#include "model/nested.h"
#include "os/clock.h"
#include "pool/op.h"
#include "status/op.h"
#include "status/sys_stack.h"
#include "status/view.h"
#include "verdict/outcome.h"

enum level option_base_level(const struct call *call)
{
	const char *word = option_text(call, "level") ?: "";

	if (has_suffix(word, "50"))
		return LEVEL_RAID5;
	return has_suffix(word, "60") ? LEVEL_RAID6 : option_level(call, "level");
}

int option_groups(const struct call *call, uint32_t *groups, struct error *err)
{
	const bool is_nested = option_base_level(call) != option_level(call, "level");

	*groups = (uint32_t)option_number(call, "groups", is_nested ? 2 : 0);
	if (!is_nested && option_given(call, "groups"))
		return error_usage(err, "--groups goes with --level 50 or 60");
	if (is_nested && (*groups < 2 || *groups > MAX_GROUPS))
		return error_usage(err, "--groups takes a number from 2 to %d", MAX_GROUPS);
	return 0;
}

enum checksum_mode option_checksums(const struct call *call, bool is_on)
{
	return is_on ? checksum_mode_parse(option_text(call, "checksum-mode") ?: "bitmap") : CHECKSUMS_NONE;
}

struct overwrite option_overwrite(const struct call *call)
{
	return (struct overwrite){ .wipe = option_given(call, "wipe"),
				   .destroy = option_list(call, "destroy"),
				   .keeps_copies_apart = !option_given(call, "same-disk") };
}

int call_show_array(struct call *call, const char *word, struct error *err)
{
	AUTO(report_free) struct report report = { 0 };

	if (call->context.dry_run)
		return 0;
	TRY(op_status(&call->context, word, &report, err));
	if (call->json) {
		report_add_stacks(&report);
		json_add_arrays(call->json, &report, DEPTH_STATUS);
		return 0;
	}
	text_add(&call->out, call->verb->writes ? "\n" : "");
	show_arrays(&call->out, &call->style, &report, DEPTH_RESULT);
	return 0;
}

/* The time limit is for all groups together. */
static int wait_for(struct call *call, const struct array *before, uint64_t deadline_ms, struct error *err)
{
	AUTO(array_free) struct array after = { 0 };
	const uint64_t left_ms = deadline_ms - MIN(deadline_ms, clock_ms());
	const uint64_t limit_seconds = deadline_ms ? MAX(divide_up(left_ms, 1000), 1) : 0;

	TRY(op_wait(&call->context, before->device, limit_seconds, &after, err));

	/* A verb that writes was asked for its own change, and not for a complete array. */
	bool is_good = outcome_is_good(before, &after) && (call->verb->writes || outcome_is_complete(&after));

	list_each (disk, &call->attached)
		is_good &= outcome_has_taken(&after, disk);
	return is_good ? 0 : EXIT_TROUBLE;
}

int call_wait(struct call *call, const char *word, uint64_t limit_seconds, struct error *err)
{
	const uint64_t deadline_ms = limit_seconds ? clock_ms() + 1000 * MIN(limit_seconds, UINT32_MAX) : 0;

	TRY(op_pool_wait(&call->context, word, deadline_ms, err));

	AUTO(strings_free) string_list words = gather_groups_or_volumes(word);
	AUTO(arrays_free) array_list arrays = { 0 };
	int outcome = 0;

	list_each (each, &words)
		TRY(gather_array(*each, list_add(&arrays), err));
	list_each (array, &arrays) {
		const int result = wait_for(call, array, deadline_ms, err);

		TRY(result);
		outcome = outcome ?: result;
	}
	return outcome;
}

bool call_waits(const struct call *call)
{
	return option_given(call, "wait") && !call->context.dry_run;
}

int call_conclude(struct call *call, const char *word, struct error *err)
{
	const int outcome = call_waits(call) ? call_wait(call, word, 0, err) : 0;

	TRY(outcome);
	TRY(call_show_array(call, word, err));
	return outcome;
}

string_list member_paths(const string_list *words, size_t first)
{
	string_list paths = { 0 };

	for (size_t i = first; i < words->count; i++)
		gather_member_paths(words->items[i], &paths);
	return paths;
}
