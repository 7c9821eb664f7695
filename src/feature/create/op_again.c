/* The same create, a second time. */
#include "create/op.h"

#include "block/disk.h"
#include "container/plan_start.h"
#include "engine/gather.h"
#include "engine/volumes.h"

static bool has_member(const array_list *parts, const struct new_member *wanted)
{
	struct disk disk;

	if (!wanted->path || disk_by_path(wanted->path, &disk, IGNORED) < 0)
		return !wanted->path;
	list_each (part, parts) {
		const struct member *member = array_member_on(part, &disk);

		if ((member && !member_is_out(member)) || array_is_volume_in(part, disk.name))
			return true;
	}
	return false;
}

bool create_is_done(const struct create_request *request, uint32_t groups, struct array *array)
{
	AUTO(array_free) struct array found = { 0 };

	if (gather_array(request->target, &found, IGNORED) < 0 || found.state == ARRAY_INACTIVE)
		return false;

	AUTO(arrays_free) array_list parts = gather_group_arrays(found.device);

	if (parts.count != groups ||
	    (!uuid_is_null(&request->uuid) && !uuid_equal(&request->uuid, &found.uuid)))
		return false;
	if (!groups)
		*list_add(&parts) = array_copy(&found);
	if (list_any(part, &parts, !request_fits(request, (uint32_t)parts.count, part)) ||
	    list_any(member, &request->members, !has_member(&parts, member)))
		return false;
	*array = TAKE(found);
	return true;
}

int op_create_nothing(struct context *context, const struct array *array, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };

	plan_create_nothing(array, &plan);
	TRY(context_run(context, &plan, err));
	/* The first command may have been killed before it started the metadata monitor. */
	return !context->dry_run && array_needs_mdmon(array) ? volume_release(array->node, err) : 0;
}
