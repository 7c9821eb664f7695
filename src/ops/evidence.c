#include "ops/evidence.h"

#include "ops/scrub.h"

void evidence_recall(struct array *array, bool may_wait)
{
	scrub_recall(array, may_wait);
}
