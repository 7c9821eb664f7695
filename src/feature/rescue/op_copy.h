/* Copies of the superblocks, from which rescue can restore them. */
#pragma once

#include "model/array.h"

/* Of all that an array's superblocks must get right. It is the same from boot to boot. */
uint64_t metadata_copy_stamp(const struct array *array);
/*
 * Renews the monitor's copy of a running array's superblocks. It reads no disk if the copy is up to date. The
 * result is 1 if it should be called again later.
 */
int op_copy_metadata(const struct array *array, struct error *err);
