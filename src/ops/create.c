#include "ops/create.h"

#include "config/mdadm_conf.h"
#include "ops/gather.h"
#include "sys/clock.h"
#include "sys/md.h"

static void warn_of_listed_name(struct context *context, struct plan *plan)
{
	const struct subject *subject = &plan->subject;
	const struct conf_array *line =
		mdadm_conf_find(context_conf(context), subject->link[0] ? subject->link : subject->node);

	if (line && line->has_uuid && !uuid_equal(&line->uuid, &subject->uuid))
		notice_add(&plan->notes, "name-listed", "mdkeep config save",
			   "%s gives this name to another array, with UUID %s.",
			   printable(line->origin.file).text, uuid_text(&line->uuid).text);
}

int op_create(struct context *context, const struct create_request *request, struct array *created,
	      struct error *err)
{
	AUTO(turn_end) struct turn turn = { 0 };
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO_FREE struct uuid *random = xalloc(request->members.count + 1, sizeof(*random));

	list_each (member, &request->members)
		if (member->role != NEW_MISSING)
			strings_add(&paths, member->path);
	TRY(random_fill(random, (request->members.count + 1) * sizeof(*random), err));
	TRY(turn_begin(context, &turn, err));
	TRY(gather_devices(&paths, PROBE_DEEP, &devices, err));
	TRY(gather_arrays(&arrays, err));

	AUTO(namespace_free) struct namespace names = gather_namespace(context, &arrays, NULL);
	const struct create_facts facts = { &devices, &names, random, clock_seconds() };

	TRY(plan_create(request, &facts, &plan, err));
	warn_of_listed_name(context, &plan);
	/* That setting is there for arrays that are found at boot; a new one should begin its first sync. */
	if (!request->read_only && md_parameter_is_set("md_mod", "start_ro"))
		plan_attribute(&plan, "array_state", "active");
	TRY(context_run(context, &plan, err));
	return context->dry_run ? 0 : gather_node(plan.subject.node, created, err);
}
