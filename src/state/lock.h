/* The lock that mdadm takes too, around any change to arrays or to the map file. */
#pragma once

#include "base/error.h"

/* Past the time limit the error is "busy". Where /run is read-only there is no lock, and that is no error. */
int lock_take(uint64_t patience_ms, struct error *err);
void lock_release(void);
