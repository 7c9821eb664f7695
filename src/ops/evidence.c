#include "ops/evidence.h"

void evidence_recall(UNUSED struct array *array, UNUSED bool may_wait)
{
}
