/*
 * An IMSM reshape moves a volume in units, and its record counts those that are done. The data offset stays,
 * so a unit that overwrites its own source goes through the copy area first. See docs/internals/reshape.md.
 */
#pragma once

#include "format/imsm_reshape.h"
#include "reshape/plan_limits.h"

struct unit_reshape {
	struct reshape reshape; /* as the kernel runs it: a RAID0 has an empty parity slot */
	struct imsm_record record;
	uint64_t count; /* of units */
	uint64_t data_offset;
};

/* Refuses a reshape that cannot be continued. */
int unit_reshape_of(const struct container *container, const struct volume *volume,
		    struct unit_reshape *units, struct error *err);
/* Whether any data may have moved. */
bool units_have_begun(const struct unit_reshape *units);
/* Whether the slot lacks what the old shape would have there, which is parity. */
bool units_fill_slot(const struct volume *volume, uint32_t slot);

/* The sectors of each member before the unit. */
uint64_t unit_work(const struct unit_reshape *units, uint64_t unit);
/* The part of the volume from one unit up to another. */
struct extent unit_range(const struct unit_reshape *units, uint64_t unit, uint64_t end);
/* Up to which unit all can move without the copy area, once this one is on record. */
uint64_t unit_safe_limit(const struct unit_reshape *units, uint64_t unit);
/* The first unit, from this one on, before which no old stripe is partly moved. */
uint64_t unit_next_rest(const struct unit_reshape *units, uint64_t unit);
/* The first such unit at which the kernel also agrees to start the volume. */
uint64_t unit_next_start(const struct unit_reshape *units, uint64_t unit);

/* The bytes of a unit on each member. A slot's share of a buffer for all starts at slot * unit_stride(). */
size_t unit_bytes(const struct unit_reshape *units, uint64_t unit);
size_t unit_stride(const struct unit_reshape *units);
/* From the volume's data to what the members are to hold, with parity. */
void unit_lay_out(const struct unit_reshape *units, uint64_t unit, const uint8_t *data, uint8_t *members);

/* The units that must be moved on the members before the kernel can start the volume. */
struct catch_up {
	struct unit_reshape units;
	LIST(uint8_t *) members; /* for each unit from the record's on, as unit_lay_out() gives it */
};

void catch_up_free(struct catch_up *catch_up);
