#include "member/op_expect.h"

#include "engine/gather.h"
#include "member/plan.h"
#include "state/intent.h"
#include "state/monitor.h"

int op_expect(struct context *context, const char *word, uint32_t members, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(gather_array(word, &array, err));

	struct intent intent = intent_read(&array.uuid);

	members = members == array_slots(&array) ? 0 : members;
	TRY(plan_expect(&array, intent.expected_members, members, &plan, err));
	context_show(context, &plan);
	if (context->dry_run || !plan.steps.count)
		return 0;
	TRY(context_agree(context, &plan, err));
	intent.expected_members = members;
	TRY(intent_store(&array.uuid, &intent, err));
	monitor_wake();
	context_done(context, &plan, 0);
	return 0;
}
