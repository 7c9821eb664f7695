/* The model in Prometheus' text format. */
#pragma once

#include "state/monitor.h"
#include "status/op.h"
#include "view/json.h"

void show_metrics(struct text *out, const struct report *report, const struct monitor_report *monitor,
		  bool monitor_runs);
/* The same samples, as a list of {name, labels, value} under "metrics". */
void json_add_metrics(json_object *document, const struct report *report,
		      const struct monitor_report *monitor, bool monitor_runs);
