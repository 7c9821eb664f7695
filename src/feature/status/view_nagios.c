#include "status/view_nagios.h"

#include "base/units.h"
#include "view/progress.h"

static const char *const state_names[] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };

/* As the monitor grades its alerts: critical once no redundancy is left, or data is at risk. */
static enum nagios_state state_of(const struct array_report *entry)
{
	const struct verdict *verdict = &entry->verdict;

	if (verdict->health == HEALTH_OK)
		return NAGIOS_OK;
	if (verdict->health > HEALTH_DEGRADED || verdict->data != DATA_INTACT ||
	    entry->array.external.writers_wait)
		return NAGIOS_CRITICAL;
	return verdict->redundancy || (verdict->health == HEALTH_WARNING &&
				       !level_is_redundant(entry->array.shape.level))
		       ? NAGIOS_WARNING
		       : NAGIOS_CRITICAL;
}

/* A bar would begin the performance data, and in a label a quote or an equals sign would end it. */
static void add_without(struct text *out, const char *string, const char *forbidden)
{
	AUTO(text_free) struct text safe = { 0 };

	text_add_printable(&safe, string);
	for (const char *at = text_string(&safe); *at; at++)
		text_addf(out, "%c", strchr(forbidden, *at) ? '_' : *at);
}

static void add_array(struct text *out, const struct array_report *entry)
{
	const struct verdict *verdict = &entry->verdict;
	const struct sync *sync = &entry->array.sync;

	add_without(out, entry->array.name, "|");
	text_addf(out, " %s", health_name(verdict->health));
	if (sync->action != SYNC_IDLE && sync->total_sectors)
		text_addf(out, ", %s %s", sync_noun(sync->action),
			  percent_text(sync->done_sectors, sync->total_sectors).text);
	if (verdict->health == HEALTH_OK)
		return;
	text_add(out, " (");
	add_without(out, verdict->faults.count ? verdict->faults.items[0].message : verdict->meaning.text,
		    "|");
	text_add(out, ")");
}

enum nagios_state show_nagios(struct text *out, const struct report *report)
{
	enum nagios_state worst = NAGIOS_OK;
	const char *separator = "";

	list_each (entry, &report->arrays)
		worst = MAX(worst, state_of(entry));
	text_addf(out, "RAID %s - %s", state_names[worst], report->arrays.count ? "" : "no arrays");
	/* Nagios cuts a long line, so the worst come first. */
	for (int state = NAGIOS_CRITICAL; state >= NAGIOS_OK; state--)
		list_each (entry, &report->arrays)
			if ((int)state_of(entry) == state) {
				text_add(out, separator);
				add_array(out, entry);
				separator = "; ";
			}
	text_addf(out, " | arrays=%zu;;;0", report->arrays.count);
	list_each (entry, &report->arrays) {
		text_add(out, " '");
		add_without(out, entry->array.name, "|'=");
		text_addf(out, "_redundancy'=%d;;;0", entry->verdict.redundancy);
	}
	text_add(out, "\n");
	return worst;
}

enum nagios_state show_nagios_failure(struct text *out, const char *message)
{
	text_addf(out, "RAID %s - ", state_names[NAGIOS_UNKNOWN]);
	add_without(out, strbuf("%.*s", (int)strcspn(message, "\n"), message).text, "|");
	text_add(out, "\n");
	return NAGIOS_UNKNOWN;
}
