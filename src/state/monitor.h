/* The running monitor, as other processes see it. */
#pragma once

#include "base/error.h"

/* Makes the caller the one monitor for as long as it keeps the descriptor. Busy if there is another. */
int monitor_claim(struct error *err);
/* Whether a monitor holds the claim. `monitor --once` does, while it runs. */
bool monitor_is_running(void);
/* Has a running monitor look again, and call its tasks' poked(). Never waits or fails. */
void monitor_poke(void);
/* For the monitor: a descriptor that becomes readable at a poke, and must then be drained. */
int monitor_open_pokes(struct error *err);
