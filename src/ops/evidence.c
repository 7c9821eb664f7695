#include "ops/evidence.h"

#include "ops/scrub.h"
#include "state/intent.h"

void evidence_recall(struct array *array, bool may_wait)
{
	scrub_recall(array, may_wait);
	intent_recall(array, may_wait);
}
