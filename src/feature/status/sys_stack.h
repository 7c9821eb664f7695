/* What lies on each array, down to mount points. No disk is read. */
#pragma once

#include "verdict/report.h"

void report_add_stacks(struct report *report);
