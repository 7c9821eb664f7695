/* The one verdict on an array. Status, alerts and metrics all show this. */
#pragma once

#include "model/array.h"
#include "model/finding.h"

/* From best to worst. */
enum health {
	HEALTH_OK,
	HEALTH_WARNING, /* every slot is in sync, but the array or one of its disks has a fault */
	HEALTH_DEGRADED,
	HEALTH_INACTIVE,
	HEALTH_FAILED,
};

struct verdict {
	enum health health;
	int redundancy;        /* how many more members can fail in the worst case; never negative */
	struct phrase meaning; /* what the health means for the data, in a sentence or two */
	struct phrase command; /* the next thing to type, or empty */
	finding_list faults;   /* each thing that is wrong */
	finding_list notices;  /* what is worth knowing, and leaves the health alone */
};

const char *health_name(enum health health);
struct verdict array_verdict(const struct array *array);
/* Words the verdict again, after faults have been added to it. */
void verdict_conclude(const struct array *array, struct verdict *verdict);
void verdict_free(struct verdict *verdict);
