/* A call that may never return, made on another thread so that the caller can give up on it. */
#pragma once

#include "base/macros.h"

struct worker;

/*
 * The argument belongs to the worker until the work has ended. Then the eventfd is raised, unless it is -1.
 * Threads are kept for the next work, and have small stacks, since they may be locked in memory.
 */
struct worker *worker_start(void (*work)(void *argument), void *argument, int event);
/* Whether the work has ended, within that time. */
bool worker_wait(struct worker *worker, uint64_t milliseconds);
/* Calls release with the argument as soon as the work has ended, which may be now. */
void worker_release(struct worker **worker, void (*release)(void *argument));
