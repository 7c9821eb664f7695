#include "cli/common.h"

#include "ops/gather.h"
#include "ops/wait.h"
#include "view/array_json.h"
#include "view/status.h"

struct overwrite option_overwrite(const struct call *call)
{
	return (struct overwrite){ .wipe = option_given(call, "wipe"),
				   .destroy = option_list(call, "destroy") };
}

int call_show_array(struct call *call, const char *word, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };

	if (call->context.dry_run)
		return 0;
	TRY(gather_array(word, &array, err));

	AUTO(verdict_free) struct verdict verdict = array_verdict(&array);

	if (call->json) {
		json_append(json_list(call->json, "arrays"), json_array(&array, &verdict));
		return 0;
	}
	text_add(&call->out, call->verb->writes ? "\n" : "");
	show_status(&call->out, &call->style, &array, &verdict);
	return 0;
}

static bool lost_a_member(const struct array *before, const struct array *after)
{
	list_each (member, &before->members) {
		const struct member *now = array_member_on(after, &member->disk);
		const bool was_working = member->state != MEMBER_FAULTY && !member->disk.gone;

		if (was_working && (now ? now->state == MEMBER_FAULTY || now->disk.gone
					: array_empty_slots(after) && member->state != MEMBER_REPLACED))
			return true;
	}
	return false;
}

int call_wait(struct call *call, const char *word, uint64_t limit_seconds, struct error *err)
{
	AUTO(array_free) struct array before = { 0 };
	AUTO(array_free) struct array after = { 0 };

	TRY(gather_array(word, &before, err));

	const int waited = op_wait(&call->context, word, limit_seconds, &after, err);

	TRY(waited);
	if (call->json)
		json_set_bool(call->json, "waited", waited);

	AUTO(verdict_free) struct verdict verdict = array_verdict(&after);

	return verdict.health == HEALTH_FAILED || lost_a_member(&before, &after) ? EXIT_TROUBLE : 0;
}

int call_conclude(struct call *call, const char *word, struct error *err)
{
	const bool waits = option_given(call, "wait") && !call->context.dry_run;
	const int outcome = waits ? call_wait(call, word, 0, err) : 0;

	TRY(outcome);
	TRY(call_show_array(call, word, err));
	return outcome;
}
