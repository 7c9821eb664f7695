#include "create/op.h"

#include "assemble/op.h"
#include "create/plan_nested.h"
#include "engine/gather.h"

/* Whatever shows through on a new group was on disks that have been given up. */
static int create_top(struct context *context, const struct create_request *request, const struct plan *plan,
		      struct array *top, struct error *err)
{
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(devices_free) device_list groups = { 0 };
	AUTO(create_request_free)
	struct create_request stripe = {
		.target = request->target,
		.level = LEVEL_RAID0,
		.chunk_bytes = *(const uint64_t *)plan->detail,
		.version = request->version,
		.uuid = plan->ref.uuid,
		.saves = request->saves,
		.overwrite = { .wipe = true, .knows_unsigned = true },
	};

	list_each (step, &plan->steps)
		if (step->child)
			strings_addf(&paths, "/dev/%s", step->child->ref.node);
	list_each (path, &paths)
		list_add(&stripe.members)->path = *path;
	TRY(gather_devices(&paths, PROBE_DEEP, &groups, err));
	list_each (group, &groups)
		list_each (content, &group->contents)
			strings_add(&stripe.overwrite.destroy, uuid_text(&content->array).text);
	return op_create(context, &stripe, top, err);
}

static void abandon(struct context *context, const struct plan *plan, size_t started, struct error *err)
{
	for (size_t i = 0; i < started; i++) {
		const struct array_ref *group = &plan->steps.items[i].child->ref;
		const bool stopped = op_stop(context, group->node, IGNORED) == 0;

		err->kind = ERROR_FAILED;
		error_add_line(err, "%s was made, and %s.", printable(group->link).text,
			       stopped ? "is stopped again" : "still runs");
		error_set_hint(err, "To try again, add --destroy with the name of each group that was made.");
	}
}

struct creation {
	const struct create_request *request;
	struct plan plan;
	struct array *top;
};

static void creation_free(struct creation *creation)
{
	plan_free(&creation->plan);
}

static int create_part(struct context *context, const struct step *step, void *argument, struct error *err)
{
	const struct creation *creation = argument;
	const struct plan *plan = &creation->plan;
	const int result = step->child ? create_run(context, creation->request, step->child, err)
				       : create_top(context, creation->request, plan, creation->top, err);

	if (result < 0)
		abandon(context, plan, (size_t)(step - plan->steps.items), err);
	return result;
}

int op_create_nested(struct context *context, const struct create_request *request, uint32_t groups,
		     struct array *top, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(create_findings_free) struct create_findings findings = { 0 };
	AUTO(creation_free) struct creation creation = { .request = request, .top = top };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_for_create(context, request, &findings, err));
	TRY(plan_nested(request, groups, &findings.facts, &creation.plan, err));
	list_each (step, &creation.plan.steps)
		if (step->child)
			create_adapt_plan(context, request, step->child);
	return context_run_with(context, &creation.plan, create_part, &creation, err);
}
