/* The process that tells other hosts, once a second and on every member, that this one has a shared array. */
#pragma once

#include "base/error.h"
#include "base/uuid.h"

/*
 * Runs until the array has left the kernel, and then releases it. SIGUSR1 has it look at once; SIGTERM ends
 * it and releases nothing that still runs.
 */
int heartbeat_run(const struct uuid *array, struct error *err);
