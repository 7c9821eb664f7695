#include "member/op.h"

#include "block/disk.h"
#include "container/op.h"
#include "engine/gather.h"
#include "member/plan.h"
#include "reshape/driver_halt.h"

static int set_writable(struct context *context, const char *word, bool writable, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(halt_end) struct halt halt = NO_HALT;
	struct disk disk;

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_array(word, &array, err));
	disk_by_name(array.node, &disk);
	TRY(plan_writable(&array, writable, disk_holder(&disk, NULL).text, &plan, err));
	if (!writable)
		TRY(halt_begin(context, &array, &halt, err));
	return array_is_volume(&array) ? op_volume_set_writable(context, &array, writable, err)
				       : context_run(context, &plan, err);
}

int op_set_writable(struct context *context, const char *word, bool writable, struct error *err)
{
	return REPLANNING(set_writable(context, word, writable, err));
}

static int set_sync_action(struct context *context, const char *word, const char *action, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(halt_end) struct halt halt = NO_HALT;

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_array(word, &array, err));
	TRY(plan_sync_action(&array, action, &plan, err));
	if (streq(action, "frozen") || streq(action, "idle"))
		TRY(halt_begin(context, &array, &halt, err));
	return context_run(context, &plan, err);
}

int op_set_sync_action(struct context *context, const char *word, const char *action, struct error *err)
{
	return REPLANNING(set_sync_action(context, word, action, err));
}

static int pause_once(struct context *context, const char *word, bool pauses, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_array(word, &array, err));
	TRY(plan_pause(&array, pauses, &plan, err));
	return context_run(context, &plan, err);
}

int op_pause(struct context *context, const char *word, bool pauses, struct error *err)
{
	return REPLANNING(pause_once(context, word, pauses, err));
}
