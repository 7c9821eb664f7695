#include "status/op.h"

#include "os/clock.h"
#include "predict/state_slow.h"
#include "state/monitor.h"
#include "state/mutes.h"
#include "state/smart.h"
#include "view/style.h"

#include <unistd.h>

static void add_mutes(struct report *report)
{
	AUTO(mutes_free) mute_list mutes = mutes_read(false);

	list_each (entry, &report->arrays) {
		const struct mute *mute = mute_of(&mutes, &entry->array.uuid);

		entry->array.muted_until = mute_holds(mute, clock_seconds()) ? mute->until : 0;
	}
}

void report_add_measures(struct report *report)
{
	add_mutes(report);
	list_each (entry, &report->arrays) {
		smart_recall_readings(&entry->array);
		latency_recall(&entry->array);
	}
}

void report_add_monitor_notices(struct report *report)
{
	AUTO(monitor_report_free) struct monitor_report monitor = monitor_report_read();
	const bool is_running = monitor_is_running();

	add_mutes(report);
	list_each (entry, &report->arrays)
		if (entry->array.muted_until)
			finding_add(&entry->verdict.notices, "muted",
				    strbuf("mdkeep alert mute %s --off", array_word(&entry->array).text).text,
				    "Its alerts are muted until %s.",
				    time_text(entry->array.muted_until).text);
	if (!is_running && report->arrays.count)
		finding_add(&report->notices, code_name(CODE_MONITOR_NOT_RUNNING),
			    access("/run/systemd/system", F_OK) == 0 ? "systemctl enable --now mdkeep-monitor"
								     : "mdkeep monitor",
			    "The monitor is not running, so nobody is told when a disk fails.");
	if (is_running && !monitor.backlogs.count && report->arrays.count)
		finding_add(&report->notices, "no-destination", "man mdkeep.conf",
			    "The monitor has no destination for alerts, so they go only to the log.");
	list_each (backlog, &monitor.backlogs)
		if (backlog->waiting)
			finding_add(&report->notices, code_name(CODE_ALERTS_UNDELIVERED), "mdkeep alert test",
				    "%" PRIu64 " alert%s for %s %s undelivered%s%s.", backlog->waiting,
				    plural(backlog->waiting), printable(backlog->destination.text).text,
				    backlog->waiting == 1 ? "is" : "are", backlog->error.text[0] ? ": " : "",
				    backlog->error.text);
	if (is_running && monitor.storage_trouble.text[0])
		finding_add(&report->notices, "spool-not-durable", NULL,
			    "Alerts go out, but those that must wait would not outlast a restart: %s.",
			    monitor.storage_trouble.text);
}
