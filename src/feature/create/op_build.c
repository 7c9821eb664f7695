#include "create/op.h"

#include "engine/gather.h"

int op_build(struct context *context, const struct create_request *request, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	list_each (member, &request->members)
		if (member->role == NEW_ACTIVE)
			TRY(gather_device(member->path, PROBE_DEEP, list_add(&devices), err));
	TRY(gather_arrays(&arrays, err));

	AUTO(namespace_free) struct namespace names = gather_namespace(context, &arrays, NULL);

	TRY(plan_build(request, &devices, &names, &plan, err));
	return context_run(context, &plan, err);
}

int op_add_to_built(struct context *context, const char *word, const char *path, unsigned attach_flags,
		    struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(device_free) struct device device = { 0 };
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_array(word, &array, err));
	TRY(gather_device(path, PROBE_DEEP, &device, err));
	TRY(plan_add_to_built(&array, &device, attach_flags, &plan, err));
	return context_run(context, &plan, err);
}
