/* The running monitor, as other processes see it. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Makes the caller the one monitor for as long as it keeps the descriptor. Busy if there is another. */
int monitor_claim(struct error *err);
/* Whether a monitor holds the claim. `monitor --once` does, while it runs. */
bool monitor_is_running(void);
/* Has a running monitor look again, and call its tasks' woken(). Never waits or fails. */
void monitor_wake(void);
/* Has it read its settings again. Not for the monitor itself, which would lose its claim. */
void monitor_reload(void);
/* For the monitor: a descriptor that becomes readable at a wake-up, and must then be drained. */
int monitor_open_wake(struct error *err);
/* For the monitor, as it ends. */
void monitor_close_wake(void);

struct backlog {
	struct strbuf destination;
	uint64_t waiting;
	struct strbuf error; /* of the last attempt, safe to print; empty if that went well */
};

/* How the monitor is doing. It lies in /run, where anyone can read it without waiting. */
struct monitor_report {
	LIST(struct backlog) backlogs; /* one for each destination */
	struct strbuf storage_trouble; /* why the spool would not outlast a restart; or empty */
};

NEVER_NULL char *monitor_report_text(const struct monitor_report *report);
int monitor_report_publish(const char *text, struct error *err);
/* Empty if no monitor has run since the machine started. */
struct monitor_report monitor_report_read(void);
void monitor_report_free(struct monitor_report *report);
