#include "pool/sys.h"

#include "pool/plan.h"
#include "state/guard_sweep.h"

/* In KiB/s. A sync that is frozen instead would count as given up. */
#define WAITING_SPEED "1"

int tiers_take_turns(struct guard *guard, const array_list *tiers, struct error *err)
{
	const struct array *first = NULL;

	list_each (tier, tiers)
		if (array_is_syncing(tier) &&
		    (!first || array_redundancy(tier, NULL) < array_redundancy(first, NULL)))
			first = tier;
	list_each (tier, tiers) {
		if (tier == first || !array_is_syncing(tier) || !tiers_contend(tiers)) {
			guard_restore(guard, tier->node, NULL);
			continue;
		}
		TRY(guard_start(guard, err));
		(void)guard_set(guard, tier->node, "sync_speed_min", WAITING_SPEED, "system", IGNORED);
		(void)guard_set(guard, tier->node, "sync_speed_max", WAITING_SPEED, "system", IGNORED);
	}
	return 0;
}
