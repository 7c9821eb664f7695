#include "ops/evidence.h"

#include "ops/blockage.h"
#include "ops/hung.h"
#include "ops/outsiders.h"
#include "ops/scrub_record.h"
#include "ops/standstill.h"
#include "state/intent.h"
#include "state/owed_rewrite.h"
#include "state/roster.h"
#include "state/smart.h"

void evidence_recall(struct array *array, bool may_wait)
{
	roster_recall(array, may_wait);
	outsiders_recall(array);
	standstill_recall(array);
	reshape_recall(array, may_wait);
	/* A kernel that spins on a stripe never sends the requests that it has queued. */
	if (array->blockage <= BLOCKAGE_BAD_SECTOR)
		hung_recall(array, may_wait);
	smart_recall(array, may_wait);
	intent_recall(array, may_wait);
	scrub_recall(array, may_wait);
	owed_rewrite_recall(array, may_wait);
}
