#include "scrub/op_follow.h"

#include "engine/foreign.h"
#include "engine/gather.h"
#include "os/process.h"
#include "scrub/config.h"
#include "state/monitor.h"

#include <unistd.h>

void scrub_run_free(struct scrub_run *run)
{
	settings_free(&run->settings);
	arrays_free(&run->arrays);
	scrub_statuses_free(&run->statuses);
}

/* A fault in the default file is the monitor's to complain of: its valid lines still count. */
int scrub_run_begin(struct scrub_run *run, const char *config, struct error *err)
{
	const int result = settings_load(config, &run->settings, err);

	if (result < 0 && config)
		return result;
	if (result < 0)
		context_notice(run->context, "config", "mdkeep config check", "%s.", err->message);
	if (geteuid() == 0 && !run->context->dry_run)
		settings_publish(&run->settings);
	return gather_arrays(&run->arrays, err);
}

static int command_one(struct scrub_run *run, const struct array *array, struct scrub_request request,
		       struct error *err)
{
	AUTO(scrub_status_free) struct scrub_status status = { 0 };

	request.policy = scrub_policy_for(&run->settings, array);
	TRY(op_scrub(run->context, array, &run->arrays, &request, &status, err));
	if (request.command != SCRUB_SCHEDULE || scrub_is_under_way(&status))
		*list_add(&run->statuses) = TAKE(status);
	return 0;
}

static int command_each(struct scrub_run *run, const struct scrub_request *request, struct error *err)
{
	struct context *context = run->context;
	int result = 0;

	list_each (array, &run->arrays) {
		const struct blocker blocker = scrub_own_blocker(array);
		struct error failure = { 0 };

		if (!scrub_applies_to(array) ||
		    (request->command == SCRUB_SCHEDULE &&
		     (array_is_foreign(context, array, NULL) || array_is_tended_elsewhere(array))))
			continue;
		if (request->command == SCRUB_START && blocker.kind != BLOCKER_NONE) {
			context_notice(context, "scrub-skipped", NULL, "%s is left out: %s.",
				       printable(array->name).text, blocker.why.text);
		} else if (command_one(run, array, *request, &failure) < 0) {
			context_failure(context, &failure);
			*err = failure;
			result = -EIO;
		}
	}
	return result;
}

static int command_named(struct scrub_run *run, const char *word, const struct scrub_request *request,
			 struct error *err)
{
	AUTO(strings_free) string_list groups = gather_groups_or_volumes(word);
	int result = 0;

	/* One degraded group of a RAID50 must not keep the others from being scrubbed. */
	list_each (group, &groups) {
		AUTO(array_free) struct array array = { 0 };
		struct error failure = { 0 };

		if (gather_array(*group, &array, &failure) == 0 &&
		    command_one(run, &array, *request, &failure) == 0)
			continue;
		if (result < 0)
			context_failure(run->context, err);
		*err = failure;
		result = -EIO;
	}
	return result;
}

int op_scrub_peek(struct scrub_run *run, const char *word, struct error *err)
{
	AUTO(strings_free) string_list groups = word ? gather_groups_or_volumes(word) : (string_list){ 0 };

	list_each (group, &groups) {
		AUTO(array_free) struct array array = { 0 };

		TRY(gather_array(*group, &array, err));
		TRY(scrub_peek(&array, &run->arrays, list_add(&run->statuses), err));
	}
	list_each (array, &run->arrays)
		if (!word && scrub_applies_to(array))
			TRY(scrub_peek(array, &run->arrays, list_add(&run->statuses), err));
	return 0;
}

/* A difference between mirrors counts until it is known to be harmless. */
static bool has_found_trouble(const struct array *array)
{
	list_each (member, &array->members)
		if (member->uncorrected_reads || (member_carries_data(member) && member->bad_blocks.count))
			return true;
	return array->damage.mismatch_sectors || !array->damage.is_located;
}

static int judge_end(const struct scrub_status *status, struct error *err)
{
	const struct pass *pass = &status->scrub.pass;
	const struct past_pass *last = scrub_last_pass(&status->scrub);
	const struct strbuf name = printable(status->array.name);

	if (pass->state == PASS_WANTED && status->blocker.kind != BLOCKER_WINDOW)
		return with_hint(error_fail(err, "scrub-interrupted", "the scrub of %s has stepped aside: %s",
					    name.text, status->blocker.why.text),
				 err, "Its place is kept. See the array: mdkeep status %s",
				 array_word(&status->array).text);
	if (pass->state == PASS_NONE && last && last->outcome != PASS_FINISHED)
		return error_fail(err, "scrub-interrupted", "the scrub of %s was %s", name.text,
				  pass_outcome_name(last->outcome));
	return has_found_trouble(&status->array);
}

int op_scrub_command(struct scrub_run *run, const char *word, const struct scrub_request *request,
		     struct error *err)
{
	if (!run->context->dry_run && request->command != SCRUB_PAUSE && request->command != SCRUB_CANCEL)
		signals_hold();

	const int result = word ? command_named(run, word, request, err) : command_each(run, request, err);

	if (!run->context->dry_run)
		monitor_wake();
	return result;
}

int scrub_run_judge(const struct scrub_run *run, struct error *err)
{
	int outcome = 0;

	list_each (status, &run->statuses) {
		const int result = judge_end(status, err);

		TRY(result);
		outcome |= result;
	}
	return outcome;
}
