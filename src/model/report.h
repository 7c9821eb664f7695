/* The verdicts on several arrays: everything that status and the metrics show. */
#pragma once

#include "model/health.h"

struct array_report {
	struct array array;
	struct verdict verdict;
};

struct report {
	LIST(struct array_report) arrays;
	finding_list notices; /* about the machine as a whole */
};

/* Takes the arrays over. One that lies on others of them is judged with those. */
struct report report_build(array_list *arrays);
enum health report_worst(const struct report *report);
void report_free(struct report *report);
