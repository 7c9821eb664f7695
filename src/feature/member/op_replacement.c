/* Starting, cancelling and concluding the replacement of a working member. */
#include "member/op_replacement.h"

#include "engine/execute.h"
#include "engine/gather.h"
#include "engine/hooks.h"
#include "member/op.h"
#include "member/op_freeze.h"
#include "member/plan.h"
#include "model/drive.h"
#include "model/replacement.h"
#include "os/clock.h"
#include "state/slot_history.h"

/* The disk that a plan has added to a running array starts afresh. Gives it, or NULL. */
static const struct member *replacement_admit(const struct plan *plan, struct array *array)
{
	list_each (step, &plan->steps)
		list_each (member, &array->members)
			if (plan->ref.is_running && step->kind == STEP_ATTACH &&
			    disk_same(&member->disk, &plan->targets.items[step->target].disk)) {
				member->retiring = member->is_given_up = false;
				return member;
			}
	return NULL;
}

/* The history must know first: the copy can end at once, and the old member then shows as failed. */
static void replacement_record(const struct plan *plan, const struct step *step)
{
	AUTO(array_free) struct array array = { 0 };

	if (!step_sets_member_state(step, "want_replacement") ||
	    gather_node(plan->ref.node, &array, IGNORED) < 0)
		return;

	const struct member *successor = replacement_admit(plan, &array);

	list_each (member, &array.members) {
		if (!streq(step->name, strbuf("dev-%s/state", disk_md_name(&member->disk)).text))
			continue;
		member->retiring = member->wants_replacement = true;
		member->successor = successor ? successor->disk : (struct disk){ 0 };
	}
	slot_history_remember(&array);
}

static bool is_about_to_begin(const struct array *array)
{
	if (array->frozen || (array->sync.action != SYNC_IDLE && array->sync.phase != SYNC_STARTING))
		return false;
	list_each (member, &array->members)
		if (member->retiring && member_replacement(array, member) == REPLACEMENT_WANTED)
			return array_count(array, MEMBER_SPARE) > 0;
	return false;
}

/* At the thaw, the kernel would give any spare to any member that waits for one. */
static void bind_successors(const struct array *array)
{
	AUTO(plan_free) struct plan plan = { 0 };

	list_each (old, &array->members) {
		const struct member *successor = array_member_on(array, &old->successor);

		if (old->retiring && member_replacement(array, old) == REPLACEMENT_WANTED && successor &&
		    successor->state == MEMBER_SPARE)
			plan_attribute(&plan, strbuf("dev-%s/slot", disk_md_name(&successor->disk)).text,
				       "%d", old->slot);
	}
	plan_try_attributes(&plan, array->node);
}

void replacement_confirm(const struct plan *done, struct array *array)
{
	struct backoff backoff = backoff_for(REBUILD_START_TIMEOUT_MS);
	AUTO(plan_free) struct plan plan = { 0 };
	struct array later;

	replacement_admit(done, array);
	slot_history_remember(array);
	if (array->frozen)
		bind_successors(array);
	while (is_about_to_begin(array) && backoff_wait(&backoff) &&
	       gather_node(array->node, &later, IGNORED) == 0) {
		array_free(array);
		*array = later;
		slot_history_remember(array);
	}
	/* What fails here is left to the monitor, or to the next add. */
	plan_drop_requests(array, &plan);
	plan_try_attributes(&plan, array->node);
}

ARRAY_HOOKS(.before_step = replacement_record, .after_plan = replacement_confirm);

/* A freeze would also end a check, so there is none while a replacement only waits for one. */
static bool is_copying(const struct array *array)
{
	if (list_any(member, &array->members, member_replacement(array, member) == REPLACEMENT_BEGUN))
		return true;
	return is_about_to_begin(array);
}

/* The new disk goes on record first, as it is about to look as if it had failed. */
static void record_cancel(struct array *array, const struct member *named)
{
	list_each (old, &array->members) {
		if (!is_to_be_cancelled(array, old, named))
			continue;

		const struct member *successor = cancelled_successor(array, old);

		list_each (member, &array->members)
			member->is_given_up |= member == successor;
		old->retiring = old->wants_replacement = false;
	}
	slot_history_remember(array);
}

static int cancel_once(struct context *context, const char *word, const char *which, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(freeze_end) struct freeze freeze = { 0 };
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const struct member *named = NULL;

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_array(word, &array, err));
	TRY(array_check_changeable(&array, err));
	if (which)
		TRY(gather_member(&array, which, &named, err));
	if (which && !named)
		return error_refuse(err, "not-active", "%s has left %s, so no copy of it can be given up",
				    shell_word(which).text, printable(array.name).text);
	TRY(plan_cancel(&array, named, &plan, err));
	if (context->dry_run || !plan.steps.count)
		return context_run(context, &plan, err);
	if (is_copying(&array)) {
		TRY(freeze_begin(&freeze, &array, err));
		if (which)
			TRY(gather_member(&array, which, &named, err));
		plan_free(&plan);
		TRY(plan_cancel(&array, named, &plan, err));
	}
	record_cancel(&array, named);
	return context_run(context, &plan, err);
}

static int cancel_on_drive(struct context *context, const struct disk *partition, struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	TRY(gather_arrays(&arrays, err));
	list_each (array, &arrays)
		list_each (member, &array->members)
			if (disks_share_drive(&member->disk, partition) && member_carries_data(member))
				TRY(REPLANNING(cancel_once(context, array->node, member->disk.name, err)));
	return 0;
}

int op_cancel_replacement(struct context *context, const char *word, const char *old, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array array = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_array(word, &array, err));

	const struct disk *partition = old ? partition_named(&array, old) : NULL;
	const struct member *member = partition ? array_member_on(&array, partition) : NULL;

	if (member && member_carries_data(member))
		return cancel_on_drive(context, partition, err);
	return REPLANNING(cancel_once(context, array.node, old, err));
}

static int abort_bad_replacement(struct context *context, const char *word, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(freeze_end) struct freeze freeze = { 0 };
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_array(word, &array, err));
	if (!bad_replacement(&array))
		return 0;
	TRY(freeze_begin(&freeze, &array, err));
	plan_abort(&array, &plan);
	return plan.steps.count ? context_run(context, &plan, err) : 0;
}

static int tidy(struct context *context, const char *word, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(gather_array(word, &array, err));
	plan_tidy(&array, &plan);
	return plan.steps.count ? context_run(context, &plan, err) : 0;
}

bool replacement_needs_tending(const struct array *array)
{
	AUTO(plan_free) struct plan plan = { 0 };

	plan_tidy(array, &plan);
	return plan.steps.count || bad_replacement(array);
}

int op_tend_replacements(struct context *context, const char *word, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(REPLANNING(abort_bad_replacement(context, word, err)));
	return REPLANNING(tidy(context, word, err));
}

void replacements_watch(struct context *context)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	(void)gather_arrays(&arrays, IGNORED);
	list_each (array, &arrays)
		if (bad_replacement(array))
			(void)abort_bad_replacement(context, array->node, IGNORED);
}

/* The disk that comes back is still one that a person wants replaced. */
static void record_failure(const char *node, const struct disk *old, const struct disk *successor)
{
	AUTO(array_free) struct array array = { 0 };

	if (gather_node(node, &array, IGNORED) < 0)
		return;
	list_each (member, &array.members)
		if (disk_same(&member->disk, old)) {
			member->retiring = true;
			member->successor = *successor;
		}
	slot_history_remember(&array);
}

int op_take_back(struct context *context, const char *word, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array array = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_array(word, &array, err));
	list_each (old, &array.members) {
		const struct member *successor = lacking_successor(&array, old);

		if (!successor || !others_cover(&array, successor))
			continue;
		context_notice(context, "bad-replacement", NULL,
			       "%s could not take all the data, so %s comes back.",
			       disk_label(&successor->disk).text, disk_label(&old->disk).text);
		TRY(op_replace(context, array.node, successor->disk.name, old->disk.path,
			       &(struct add_options){ 0 }, err));
		record_failure(array.node, &old->disk, &successor->disk);
		return 1;
	}
	return 0;
}

bool replacement_went_wrong(const char *word)
{
	AUTO(array_free) struct array array = { 0 };

	if (gather_array(word, &array, IGNORED) < 0)
		return true;
	return list_any(member, &array.members,
			member_replacement(&array, member) >= REPLACEMENT_STOPPED ||
				lacking_successor(&array, member));
}
