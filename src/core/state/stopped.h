/* The arrays that a person has stopped since the machine started, or that are left to a cluster. Their
 * absence is no fault. */
#pragma once

#include "model/array.h"

/* Call these two under the lock. A failure is not reported: it costs only a needless alert. */
void stopped_mark(const struct array *array);
void stopped_unmark(const struct uuid *array);
bool stopped_is_marked(const struct uuid *array);
/* Inactive arrays with only their names and UUIDs. It reads only /run, and any user may. */
array_list stopped_list(void);
