#pragma once

#include "status/op.h"

/* Says if no monitor runs, or if alerts are not getting out. It reads nothing but /run. */
void report_add_monitor_notices(struct report *report);
