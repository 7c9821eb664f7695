#include "member/op_freeze.h"

#include "engine/gather.h"
#include "md/md.h"
#include "state/guard_sweep.h"

void freeze_end(struct freeze *freeze)
{
	if (freeze->node[0])
		md_thaw(freeze->node);
	guard_forget(&freeze->guard, freeze->node, "sync_action");
	guard_end(&freeze->guard);
}

int freeze_begin(struct freeze *freeze, struct array *array, struct error *err)
{
	/* The kernel would wait for a copy that cannot end anyway. */
	list_each (member, &array->members)
		if (member->hung && member->state <= MEMBER_REBUILDING)
			return 0;
	TRY(guard_start(&freeze->guard, err));
	TRY(guard_defer(&freeze->guard, array->node, "sync_action", "idle", err));
	STRING_SET(freeze->node, array->node);

	const int result = md_freeze(array->node);

	if (result < 0)
		return error_errno(err, result, "cannot pause the copy in %s", printable(array->name).text);
	array_free(array);
	return gather_node(freeze->node, array, err);
}
