/* The one way from a plan to the disks: lock, check, show, ask, execute. */
#include "engine/context.h"

#include "block/integrity.h"
#include "engine/execute.h"
#include "engine/gather.h"
#include "engine/links.h"
#include "engine/owner.h"
#include "plan/cluster_check.h"
#include "plan/loss_check.h"
#include "state/guard_sweep.h"
#include "state/lock.h"

#define LOCK_TIMEOUT_MS 30000

static _Thread_local unsigned lock_depth;

static int take_lock(const struct context *context, struct error *err)
{
	return lock_take(context->lock_timeout_ms ?: LOCK_TIMEOUT_MS, err);
}

int lock_scope_begin(const struct context *context, struct lock_scope *scope, struct error *err)
{
	if (context->dry_run)
		return 0;
	if (!lock_depth) {
		TRY(take_lock(context, err));
		guard_sweep_all();
	}
	lock_depth++;
	scope->held = true;
	return 0;
}

void lock_scope_end(struct lock_scope *scope)
{
	if (!TAKE(scope->held) || --lock_depth)
		return;
	if (integrity_has_opened())
		integrity_close_unused();
	owner_settle();
	/* udev's rules may be waiting for the lock. */
	lock_release();
	links_settle();
}

static void show(struct context *context, const struct plan *plan)
{
	if (context->ui->show_plan && !context->plan_depth)
		context->ui->show_plan(context->ui, plan);
}

static void tell_done(struct context *context, const struct plan *plan)
{
	if (context->ui->done && !context->plan_depth)
		context->ui->done(context->ui, plan, &context->undo_ids);
}

void context_report(struct context *context, const struct plan *plan)
{
	list_clear(&context->undo_ids);
	show(context, plan);
	tell_done(context, plan);
}

/* Gives 1 if it was a person who agreed. */
static int ask(struct context *context, const struct plan *plan, struct error *err)
{
	struct ui *ui = context->ui;

	if (plan->risk == RISK_NONE || !ui->confirm || context->plan_depth)
		return 0;
	if (ui->interactive && lock_depth)
		lock_release();

	const int answer = ui->confirm(ui, plan, err);

	if (ui->interactive && lock_depth)
		TRY(take_lock(context, err));
	return answer < 0 ? answer : ui->interactive;
}

static int run_checked(struct context *context, const struct plan *plan, struct performer performer,
		       struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array now = { 0 };
	const bool only_delegates = plan_only_delegates(plan);

	if (!context->plan_depth)
		list_clear(&context->undo_ids);
	TRY(cluster_check_plan(plan, err));
	TRY(owner_check_plan(context, plan, err));
	show(context, plan);
	if (context->dry_run || !plan->steps.count)
		return 0;
	if (!only_delegates)
		TRY(lock_scope_begin(context, &scope, err));

	const int asked = ask(context, plan, err);

	TRY(asked);
	if (asked)
		TRY(owner_check_plan(context, plan, err));

	const int result = (asked && only_delegates ? array_ref_recheck(&plan->ref, &now, err) : 0)
				   ?: AS_AGREED(context, plan_execute(context, plan, performer, err));

	/* What a person agreed to is not planned anew behind their back. */
	TRY(asked && result == -ESTALE ? -EBUSY : result);
	tell_done(context, plan);
	return 0;
}

int context_run_with(struct context *context, const struct plan *plan, step_performer *perform,
		     void *argument, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	const struct performer performer = { perform, argument };
	struct plan checked = *plan;

	/* If the array is gone, the executor says so. */
	if (!loss_check_applies(plan) || gather_node(plan->ref.node, &array, IGNORED) < 0)
		return run_checked(context, plan, performer, err);
	checked.warnings = (finding_list){ 0 };
	list_each (warning, &plan->warnings)
		finding_add_copy(&checked.warnings, warning);

	const int result = loss_check_plan(&array, context->accepts_loss, &checked, err)
				   ?: run_checked(context, &checked, performer, err);

	findings_free(&checked.warnings);
	return result;
}

static int run_child(struct context *context, const struct step *step, UNUSED void *argument,
		     struct error *err)
{
	return context_run(context, step->child, err);
}

int context_run(struct context *context, const struct plan *plan, struct error *err)
{
	return context_run_with(context, plan, run_child, NULL, err);
}
