#include "alert/op.h"

#include "base/units.h"
#include "os/clock.h"
#include "state/monitor.h"
#include "state/mutes.h"

#define KEPT_SECONDS ((int64_t)(30 * DAY))

static bool set_mute(mute_list *mutes, const struct uuid *array, int64_t now, int64_t until)
{
	struct mute *mute = mute_of(mutes, array);

	if (uuid_is_null(array) || (until <= now && !mute_holds(mute, now)))
		return false;
	if (!mute_holds(mute, now)) {
		mute = mute ?: list_add(mutes);
		*mute = (struct mute){ .array = *array, .since = now };
	}
	mute->until = MAX(until, now);
	return true;
}

int op_alert_mute(struct context *context, const struct report *arrays, int64_t until, bool *has_changed,
		  struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };

	if (!list_any(entry, &arrays->arrays, !uuid_is_null(&entry->array.uuid)))
		return with_hint(error_refuse(err, "no-uuid", "only an array with a UUID can be muted"), err,
				 "To end the reminders of a fault instead: mdkeep alert ack");
	TRY(lock_scope_begin(context, &scope, err));

	AUTO(mutes_free) mute_list mutes = mutes_read(!context->dry_run);
	const int64_t now = clock_seconds();

	for (size_t i = mutes.count; i-- > 0;)
		if (mutes.items[i].until < now - KEPT_SECONDS)
			list_remove(&mutes, i);
	list_each (entry, &arrays->arrays)
		*has_changed |= set_mute(&mutes, &entry->array.uuid, now, until);
	if (context->dry_run || !*has_changed)
		return 0;
	TRY(mutes_store(&mutes, err));
	monitor_wake();
	return 0;
}
