/* The verdict on an array: the risk model in words. Status, alerts, metrics and exit codes show it. */
#pragma once

#include "base/finding.h"
#include "verdict/risk.h"

/* The values go from best to worst. */
enum health {
	HEALTH_OK,
	HEALTH_WARNING, /* every slot is in sync, but the array or one of its disks has a fault */
	HEALTH_DEGRADED,
	HEALTH_INACTIVE,
	HEALTH_FAILED,
};

struct verdict {
	enum health health;
	bool is_inherited; /* the health is that of an array beneath, whose own verdict has the faults */
	enum data_state data;
	int redundancy; /* how many more physical disks can fail, whichever they are; never negative */
	uint64_t lost_sectors;
	uint64_t damaged_sectors; /* healable or not */
	struct strbuf meaning;    /* what the health means for the data, in a sentence or two */
	struct strbuf command;    /* the next thing to type, or empty */
	finding_list faults;      /* each thing that is wrong */
	finding_list notices;     /* what is worth knowing, and leaves the health alone */
};

const char *health_name(enum health health);
struct verdict array_verdict(const struct array *array);
/* The meaning, for an array or a pool whose health is that of one beneath it. */
struct strbuf verdict_of_whole(const struct array *array, const struct verdict *verdict,
			       const struct array *lower, const struct verdict *beneath);
void verdict_free(struct verdict *verdict);
