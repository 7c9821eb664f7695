/* Whether the work that a command waited for has ended as it was meant to. */
#pragma once

#include "model/array.h"

/* Before and after are from the start and the end of the wait. Empty slots and older faults may remain. */
bool outcome_is_good(const struct array *before, const struct array *after);
/* Whether a disk that was given to the array, if the array has it, is working and lacks nothing. */
bool outcome_has_taken(const struct array *after, const struct disk *added);
/* For a wait by itself, which was asked for nothing less than every member, complete and working. */
bool outcome_is_complete(const struct array *after);
