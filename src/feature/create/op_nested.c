#include "assemble/op_nested.h"

#include "create/plan_nested.h"
#include "engine/gather.h"

static int make_plan(struct context *context, const struct create_request *request, uint32_t groups,
		     struct nested_plan *plan, struct error *err)
{
	AUTO(create_findings_free) struct create_findings findings = { 0 };

	TRY(gather_for_create(context, request, &findings, err));
	TRY(plan_nested(request, groups, &findings.facts, plan, err));
	list_each (group, &plan->groups)
		create_adapt_plan(context, request, group);
	return 0;
}

static void request_free(struct create_request *request)
{
	list_clear(&request->members);
	strings_free(&request->overwrite.destroy);
}

/* Whatever shows through on a new group was on disks that have been given up. */
static int create_top(struct context *context, const struct create_request *request,
		      const struct nested_plan *plan, struct array *top, struct error *err)
{
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(devices_free) device_list groups = { 0 };
	AUTO(request_free)
	struct create_request stripe = {
		.target = request->target,
		.level = LEVEL_RAID0,
		.chunk_bytes = plan->top_chunk_bytes,
		.version = request->version,
		.uuid = plan->top_uuid,
		.saves = request->saves,
		.overwrite = { .wipe = true, .knows_unsigned = true },
	};

	list_each (group, &plan->groups)
		strings_addf(&paths, "/dev/%s", group->ref.node);
	list_each (path, &paths)
		list_add(&stripe.members)->path = *path;
	TRY(gather_devices(&paths, PROBE_DEEP, &groups, err));
	list_each (group, &groups)
		list_each (content, &group->contents)
			strings_add(&stripe.overwrite.destroy, uuid_text(&content->array).text);
	return op_create(context, &stripe, top, err);
}

static void abandon(struct context *context, const struct nested_plan *plan, size_t started,
		    struct error *err)
{
	struct error ignored;

	for (size_t i = 0; i < started; i++) {
		const struct array_ref *group = &plan->groups.items[i].ref;
		const bool stopped = op_stop(context, group->node, &ignored) == 0;

		err->kind = ERROR_FAILED;
		error_add_line(err, "%s was made, and %s.", printable(group->link).text,
			       stopped ? "is stopped again" : "still runs");
		error_set_hint(err, "To try again, add --destroy with the name of each group that was made.");
	}
}

/* The parts run unseen, as the outline stands for them. */
static int run_all(struct context *context, const struct create_request *request,
		   const struct nested_plan *plan, struct array *top, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	struct ui silence = { 0 };
	struct context quiet = *context;
	size_t started = 0;
	int result = 0;

	quiet.ui = &silence;
	TRY(lock_scope_begin(context, &scope, err));
	while (started < plan->groups.count &&
	       (result = create_run(&quiet, request, &plan->groups.items[started], err)) >= 0)
		started++;
	if (result >= 0)
		result = create_top(&quiet, request, plan, top, err);
	if (result < 0)
		abandon(&quiet, plan, started, err);
	return result;
}

int op_create_nested(struct context *context, const struct create_request *request, uint32_t groups,
		     struct array *top, struct error *err)
{
	AUTO(nested_plan_free) struct nested_plan plan = { 0 };

	/* No turn is held yet. The executor refuses a disk that has changed by then. */
	TRY(make_plan(context, request, groups, &plan, err));
	context_show(context, &plan.outline);
	if (context->dry_run)
		return 0;
	TRY(context_ask(context, &plan.outline, err));
	TRY(run_all(context, request, &plan, top, err));
	context_done(context, &plan.outline, 0);
	return 0;
}
