#include "create/op.h"

#include "block/mounts.h"
#include "boot/op.h"
#include "config/mdadm_conf.h"
#include "engine/gather.h"
#include "md/md.h"
#include "os/clock.h"
#include "plan/metadata.h"
#include "rescue/op.h"
#include "state/intent.h"

#include <unistd.h>

/* The kernel has a PPL only with pages of this size. */
#define PPL_PAGE_BYTES 4096

static void warn_of_listed_name(struct context *context, struct plan *plan)
{
	const struct array_ref *ref = &plan->ref;
	const struct conf_array *line =
		mdadm_conf_find(context_conf(context), ref->link[0] ? ref->link : ref->node);

	if (line && line->has_uuid && !uuid_equal(&line->uuid, &ref->uuid))
		finding_add(&plan->notes, "name-listed", NULL,
			    "%s gives this name to another array, with UUID %s.",
			    printable(line->origin.file).text, uuid_text(&line->uuid).text);
}

static int expect_checksums(const struct create_request *request, device_list *devices, struct error *err)
{
	struct device *device = devices->items;
	uint64_t id;

	list_each (member, &request->members) {
		if (member->role == NEW_MISSING)
			continue;
		TRY(random_fill(&id, sizeof(id), err));
		TRY(device_expect_checksums(device++,
					    member->role == NEW_JOURNAL ? CHECKSUMS_NONE : request->checksums,
					    id, err));
	}
	return 0;
}

static bool is_for_boot(const char *target)
{
	const struct strbuf source = fstab_boot_source();

	return source.text[0] && conf_names_equal(source.text, target);
}

int gather_for_create(struct context *context, const struct create_request *request,
		      struct create_findings *findings, struct error *err)
{
	AUTO(strings_free) string_list paths = { 0 };
	const size_t uuids = request->members.count + 1;

	list_each (member, &request->members)
		if (member->role != NEW_MISSING)
			strings_add(&paths, member->path);
	findings->random = xalloc(uuids, sizeof(*findings->random));
	TRY(random_fill(findings->random, uuids * sizeof(*findings->random), err));
	if (request->logical_block_bytes != 0 && !md_records_block_size())
		return with_hint(error_refuse(err, code_name(CODE_KERNEL_TOO_OLD),
					      "this kernel cannot run an array with a recorded block size"),
				 err, "That takes Linux 6.19 or later. Leave --logical-block-size out.");
	TRY(gather_devices(&paths, request->overwrite.allow_overwrite ? PROBE_DEEP : PROBE_SAMPLES,
			   &findings->devices, err));
	TRY(expect_checksums(request, &findings->devices, err));
	TRY(gather_arrays(&findings->arrays, err));
	findings->names = gather_namespace(context, &findings->arrays, NULL);
	findings->facts = (struct create_facts){ &findings->devices,
						 &findings->names,
						 findings->random,
						 clock_seconds(),
						 sysconf(_SC_PAGESIZE) == PPL_PAGE_BYTES,
						 request->bitmap.is_lockless && md_has_lockless_bitmap(),
						 request->checksums && is_for_boot(request->target) };
	return 0;
}

void create_request_free(struct create_request *request)
{
	list_clear(&request->members);
	strings_free(&request->overwrite.destroy);
}

void create_findings_free(struct create_findings *findings)
{
	devices_free(&findings->devices);
	arrays_free(&findings->arrays);
	namespace_free(&findings->names);
	free(findings->random);
}

void create_adapt_plan(struct context *context, const struct create_request *request, struct plan *plan)
{
	warn_of_listed_name(context, plan);
	/* That setting is there for arrays that are found at boot; a new one should begin its first sync. */
	if (!request->read_only && md_parameter_is_set("md_mod", "start_ro"))
		plan_attribute(plan, "array_state", "active");
}

int create_run(struct context *context, const struct create_request *request, const struct plan *plan,
	       struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	struct error trouble = { 0 };

	TRY(context_run(context, plan, err));
	if (context->dry_run || request->is_bare)
		return 0;
	TRY(gather_node(plan->ref.node, &array, err));

	const struct intent intent = {
		.is_unlisted = request->saves == TOGGLE_OFF && !request->is_shared && !request->bitmap.nodes,
		.is_own = array.shape.level == LEVEL_RAID4 || array.shape.level == LEVEL_RAID5,
		.is_building = !findings_have(&plan->warnings, CODE_MISSING) && array_empty_slots(&array),
	};

	intent_store(&array.uuid, &intent, &trouble);
	if (op_copy_metadata(&array, &trouble) < 0)
		context_notice(context, "no-copy", NULL, "No copy of its superblocks is kept: %s.",
			       trouble.message);
	return 0;
}

int create_prepare(struct context *context, const struct create_request *request, struct plan *plan,
		   struct error *err)
{
	AUTO(create_findings_free) struct create_findings findings = { 0 };
	uint32_t spares = 0;

	if (request->is_firmware)
		return create_firmware(context, request, false, plan, err);
	TRY(gather_for_create(context, request, &findings, err));
	TRY(plan_create(request, &findings.facts, plan, err));
	create_adapt_plan(context, request, plan);
	list_each (member, &request->members)
		spares += member->role == NEW_SPARE;
	return request->is_bare || request->saves == TOGGLE_OFF
		       ? 0
		       : config_plan_new(context, spares, request->saves == TOGGLE_ON, plan, err);
}

int op_create(struct context *context, const struct create_request *request, struct array *created,
	      struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	if (request->is_firmware && request->bitmap.nodes)
		return error_usage(err, "a clustered array needs metadata 1.2");
	TRY(lock_scope_begin(context, &scope, err));
	TRY(request->is_firmware ? create_firmware(context, request, true, &plan, err)
				 : create_prepare(context, request, &plan, err) ?: create_run(context, request, &plan, err));
	return context->dry_run ? 0 : gather_node(plan.ref.node, created, err);
}
