/* Guards, in their place under /run. */
#pragma once

#include "md/guard.h"

/* Clears leftovers, then opens the guard. Does nothing if it is open. */
int guard_start(struct guard *guard, struct error *err);
/* Puts back what a killed mdkeep left set. With nothing to do, it costs one failed or empty listing. */
size_t guard_sweep_all(void);
