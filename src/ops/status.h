/* Everything that status shows. */
#pragma once

#include "ops/context.h"

struct array_report {
	struct array array;
	struct verdict verdict;
};

struct report {
	LIST(struct array_report) arrays;
	finding_list notices; /* about the machine as a whole */
};

/* One array, or with NULL all; one that mdadm.conf expects and the kernel lacks is inactive, with no node. */
int op_status(struct context *context, const char *word, struct report *report, struct error *err);
enum health report_worst(const struct report *report);
void report_free(struct report *report);
