/* Status's report, in which a RAID50 or RAID60 is one array with its groups inside. */
#pragma once

#include "state/monitor.h"
#include "status/op.h"
#include "status/op_disks.h"
#include "view/json.h"
#include "view/style.h"

enum depth {
	DEPTH_RESULT, /* what a verb ends with: the verdict, and the next step */
	DEPTH_STATUS,
	DEPTH_DETAIL,
};

/* Those that need attention come last, next to the prompt. */
void show_arrays(struct text *out, const struct style *style, const struct report *report, enum depth depth);
/* The arrays, the notices about the machine, and a tally. */
void show_report(struct text *out, const struct style *style, const struct report *report);
/* Appends to the object's arrays[]. */
void json_add_arrays(json_object *object, const struct report *report, enum depth depth);
/* The faults that several arrays have in common, as disk_faults[]. */
void json_add_drives(json_object *object, const struct report *report);

void show_inventory(struct text *out, const struct style *style, const struct inventory *inventory);
json_object *json_drive(const struct drive *drive);

/* Writes Prometheus' text format. */
void show_metrics(struct text *out, const struct report *report, const struct monitor_report *monitor,
		  bool monitor_runs);
/* The same samples, as a list of {name, labels, value} under "metrics". */
void json_add_metrics(json_object *document, const struct report *report,
		      const struct monitor_report *monitor, bool monitor_runs);
