#include "member/op.h"

#include "engine/gather.h"

int op_wipe(struct context *context, const string_list *paths, const struct wipe_request *request,
	    struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_devices(paths, PROBE_DEEP, &devices, err));
	TRY(plan_wipe(&devices, request, &plan, err));
	return context_run(context, &plan, err);
}
