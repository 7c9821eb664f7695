/* The report, with what the monitor, scrubs, grows and the tuner have to add. */
#pragma once

#include "engine/context.h"
#include "state/monitor.h"
#include "verdict/report.h"

/*
 * One array and its groups, or with NULL all. One that mdadm.conf expects and the kernel lacks is inactive,
 * with no node.
 */
int op_status(struct context *context, const char *word, struct report *report, struct error *err);
/* The same, but quicker, for a process that does nothing else. */
int op_status_once(struct context *context, const char *word, struct report *report, struct error *err);
/* Sleeps until an array changes, or for at most so long. */
void op_status_await(int milliseconds);

struct metrics {
	struct report report;
	struct monitor_report monitor;
	bool monitor_runs;
};

int op_metrics(struct context *context, struct metrics *metrics, struct error *err);
void metrics_free(struct metrics *metrics);

/* Adds what only the metrics show: SMART of sound disks, latencies and mutes. It reads nothing but /run. */
void report_add_measures(struct report *report);
/* Says if no monitor runs, or if alerts are not getting out. It reads nothing but /run. */
void report_add_monitor_notices(struct report *report);

/*
 * Waits until the kernel has no sync, rebuild, check or reshape left to do on the array, and gives the array
 * as it then is. Returns 1 if there was something to wait for, else 0. Work that is pending, on a read-only
 * or frozen array, is not waited for. A time limit of 0 is none; past one, the error is "busy".
 */
int op_wait(struct context *context, const char *word, uint64_t limit_seconds, struct array *array,
	    struct error *err);
