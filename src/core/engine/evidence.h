/* What the risk model needs to know of an array, and md's own attributes do not show. */
#pragma once

#include "model/array.h"

/* Reads no member disk. Without may_wait it stays off the lasting place too, which may hang. */
void evidence_recall(struct array *array, bool may_wait);
