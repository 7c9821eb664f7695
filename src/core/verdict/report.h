/* The verdicts on several arrays: everything that status and the metrics show. */
#pragma once

#include "verdict/health.h"

struct array_report {
	struct array array;
	struct verdict verdict;
};

/* What is wrong with one disk under several arrays. */
struct drive_fault {
	struct finding finding;
	string_list arrays; /* their names; any bytes */
};

struct report {
	LIST(struct array_report) arrays;
	LIST(struct drive_fault) drives;
	finding_list notices; /* about the machine as a whole */
};

/* Takes the arrays over. One that lies on others of them is judged with those. */
struct report report_build(array_list *arrays);
/* The last step of that: fills in the drives, and gives the arrays on each the same command. */
void report_merge_drives(struct report *report);
enum health report_worst(const struct report *report);
void report_free(struct report *report);
