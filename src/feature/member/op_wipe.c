#include "member/op_wipe.h"

#include "engine/gather.h"

int op_wipe(struct context *context, const string_list *paths, const struct wipe_request *request,
	    struct error *err)
{
	AUTO(turn_end) struct turn turn = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(turn_begin(context, &turn, err));
	TRY(gather_devices(paths, PROBE_DEEP, &devices, err));
	TRY(plan_wipe(&devices, request, &plan, err));
	return context_run(context, &plan, err);
}
