/* The report, with what the monitor, scrubs, grows and the tuner have to add. */
#pragma once

#include "model/report.h"
#include "ops/context.h"

/*
 * One array and its groups, or with NULL all. One that mdadm.conf expects and the kernel lacks is inactive,
 * with no node.
 */
int op_status(struct context *context, const char *word, struct report *report, struct error *err);
