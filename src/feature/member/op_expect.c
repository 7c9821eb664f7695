#include "member/op.h"

#include "engine/gather.h"
#include "member/plan.h"
#include "state/intent.h"
#include "state/monitor.h"

struct record {
	const struct uuid *array;
	struct intent intent;
};

static int store(UNUSED struct context *context, UNUSED const struct step *step, void *argument,
		 struct error *err)
{
	const struct record *record = argument;

	TRY(intent_store(record->array, &record->intent, err));
	monitor_wake();
	return 0;
}

int op_expect(struct context *context, const char *word, uint32_t members, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(gather_array(word, &array, err));

	struct intent intent = intent_read(&array.uuid);

	members = members == array_slots(&array) ? 0 : members;
	TRY(plan_expect(&array, intent.expected_members, members, &plan, err));
	intent.expected_members = members;
	return context_run_with(context, &plan, store, &(struct record){ &array.uuid, intent }, err);
}
