/* The report, with what the monitor, scrubs, grows and the tuner have to add. */
#pragma once

#include "engine/context.h"
#include "verdict/report.h"

/*
 * One array and its groups, or with NULL all. One that mdadm.conf expects and the kernel lacks is inactive,
 * with no node.
 */
int op_status(struct context *context, const char *word, struct report *report, struct error *err);
