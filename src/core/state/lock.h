/* The lock that mdadm takes too, around any change to arrays or to the map file. */
#pragma once

#include "base/error.h"

/* Past the time limit the error is "busy". Where /run is read-only there is no lock, and that is no error. */
int lock_take(uint64_t timeout_ms, struct error *err);
void lock_release(void);

/*
 * Keeps a second plan off one array while the first hangs in it and has lost the lock above: see
 * os/lock_file.h. Error code "busy". AUTO(array_lock_release) struct array_lock lock = NO_ARRAY_LOCK;
 */
struct array_lock {
	int fd;
};

#define NO_ARRAY_LOCK ((struct array_lock){ .fd = -1 })

int array_lock_take(struct array_lock *lock, const char *node, struct error *err);
void array_lock_release(struct array_lock *lock);
