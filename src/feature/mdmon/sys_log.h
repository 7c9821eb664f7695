#pragma once

#include "base/macros.h"

#include <syslog.h>

/* Writes a line to the kernel's log. A write to the journal or a file could wait for the monitor itself. */
void mdmon_log(int priority, const char *node, const char *format, ...) PRINTF(3, 4);
