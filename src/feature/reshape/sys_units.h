/* Reading the units of an IMSM reshape from the members. */
#pragma once

#include "md/stripe_reader.h"
#include "model/container_set.h"
#include "reshape/plan_units.h"

/* Room for one unit, aligned for direct I/O: on every member, or in the volume's order. */
NEVER_NULL uint8_t *unit_buffer(const struct unit_reshape *units);
/* Reads a unit from its old place into data, and lays it out for the members. */
int unit_read(const struct stripe_reader *reader, const struct unit_reshape *units, uint64_t unit,
	      uint8_t *data, uint8_t *members, struct error *err);

/* For a volume that does not run. A reshape that has not begun has nothing to catch up on. */
int catch_up_read(const struct container_set *set, const struct volume *volume, struct catch_up *catch_up,
		  struct error *err);
