/* What the running tuner has set, for `status` and `tune` to tell. It does not outlast a boot. */
#pragma once

#include "tune/model.h"

struct tuning_note {
	uint64_t values[KNOBS]; /* 0 where the tuner has set nothing */
	bool held_back;
	bool by_other_work; /* on its disks, rather than on the array */
};

void tuning_note_store(const struct array *array, const struct tuning_note *note);
/* A zeroed note if there is none. Compare its values with the kernel's: the tuner may have died since. */
struct tuning_note tuning_note_read(const struct array *array);
