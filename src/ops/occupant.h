/* Measuring and growing what lies on an array. */
#pragma once

#include "model/array.h"
#include "model/occupant.h"

int occupant_measure(const struct array *array, struct occupant *occupant, struct error *err);
/* Has its own tool grow it to fill the array. */
int occupant_grow(const struct array *array, struct error *err);
