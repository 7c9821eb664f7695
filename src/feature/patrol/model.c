#include "patrol/model.h"

#include "base/units.h"
#include "model/drive.h"

#define FORGET_SECONDS ((int64_t)(90 * DAY))

struct extent patrol_range(const struct member *member)
{
	if (member->state == MEMBER_SPARE)
		return (struct extent){ 0, disk_bare(&member->disk).sectors };
	return (struct extent){ member->data_offset, member->data_sectors };
}

static struct uuid owner_of(const struct array *array, const struct member *member)
{
	return member->state == MEMBER_SPARE ? (struct uuid){ 0 } : array->uuid;
}

struct patrol *patrol_find(const patrol_list *patrols, const struct array *array, const struct member *member)
{
	const struct uuid owner = owner_of(array, member);

	return list_find(patrol, patrols,
			 uuid_equal(&patrol->array, &owner) && disk_matches(&patrol->disk, &member->disk));
}

struct patrol *patrol_of(patrol_list *patrols, const struct array *array, const struct member *member,
			 int64_t now)
{
	struct patrol *patrol = patrol_find(patrols, array, member);

	if (!patrol) {
		patrol = list_add(patrols);
		*patrol = (struct patrol){ .array = owner_of(array, member), .known_since = now };
	}
	patrol->disk = disk_bare(&member->disk);
	patrol->seen = now;
	return patrol;
}

void patrols_prune(patrol_list *patrols, int64_t now)
{
	for (size_t i = patrols->count; i-- > 0;)
		if (patrols->items[i].seen < now - FORGET_SECONDS) {
			extents_free(&patrols->items[i].unreadable);
			list_remove(patrols, i);
		}
}

void patrols_free(patrol_list *patrols)
{
	list_each (patrol, patrols)
		extents_free(&patrol->unreadable);
	list_clear(patrols);
}

uint64_t patrol_wait_seconds(const struct scrub_policy *policy, int64_t last, int64_t known_since,
			     const struct timestamp *now)
{
	/* mdadm's checks read no spare. */
	const uint64_t every = policy->left_to_mdadm ? USUAL_SCRUB_SECONDS : policy->every_seconds;
	/* The clock may have been set back. */
	const int64_t due =
		last && last <= now->seconds ? last + (int64_t)every : MIN(known_since, now->seconds);

	if (!every)
		return PATROL_NEVER;
	if (due > now->seconds)
		return (uint64_t)(due - now->seconds);
	/* As with scrubs, a machine that is off at night does not wait for the default window for ever. */
	if (window_is_open(&policy->window, now) ||
	    (!policy->window_is_chosen && now->seconds - due > (int64_t)WEEK))
		return 0;
	return MAX((MINUTE * policy->window.opens + DAY - now->second_of_day) % DAY, 1);
}
