#include "status/view.h"

#include "base/units.h"
#include "scrub/op.h"
#include "view/json.h"

/* Samples go to a text or to a JSON list. */
struct sink {
	struct text *out;
	json_object *list;
	const char *name;
};

static void family(struct sink *sink, const char *name, const char *help)
{
	sink->name = name;
	if (sink->out)
		text_addf(sink->out, "# HELP mdkeep_%s %s\n# TYPE mdkeep_%s gauge\n", name, help, name);
}

static void add_label_value(struct text *out, const char *value)
{
	AUTO(text_free) struct text valid = { 0 };

	text_add_utf8(&valid, value);
	for (const char *at = text_string(&valid); *at; at++)
		if (*at == '\n')
			text_add(out, "\\n");
		else if (*at == '"' || *at == '\\')
			text_addf(out, "\\%c", *at);
		else
			text_add_bytes(out, (unsigned char)*at < ' ' ? " " : at, 1);
}

/* The labels are names and values in turn, up to a NULL. */
static void sample(const struct sink *sink, uint64_t value, uint64_t millionths, const char *const *labels)
{
	const struct strbuf number =
		millionths ? strbuf("%" PRIu64 ".%06" PRIu64, value, millionths) : strbuf("%" PRIu64, value);

	if (sink->list) {
		json_object *entry = json_append(sink->list, json_new());

		json_set_text(entry, "name", strbuf("mdkeep_%s", sink->name).text);
		for (json_object *object = json_set_object(entry, "labels"); *labels; labels += 2)
			json_set_text(object, labels[0], labels[1]);
		json_set(entry, "value",
			 millionths ? json_object_new_double_s((double)value + (double)millionths / 1e6,
							       number.text)
				    : json_object_new_uint64(value));
		return;
	}
	text_addf(sink->out, "mdkeep_%s", sink->name);
	for (const char *const *label = labels; *label; label += 2) {
		text_addf(sink->out, "%c%s=\"", label == labels ? '{' : ',', label[0]);
		add_label_value(sink->out, label[1]);
		text_add(sink->out, label[2] ? "\"" : "\"}");
	}
	text_addf(sink->out, " %s\n", number.text);
}

#define SAMPLE(sink, value, ...)                                                                             \
	sample(sink, (uint64_t)(value), 0, (const char *const[]){ __VA_ARGS__, NULL })
#define SAMPLE_MICROSECONDS(sink, value, ...)                                                                \
	sample(sink, (value) / 1000000, (value) % 1000000, (const char *const[]){ __VA_ARGS__, NULL })
/* The device is the kernel's name, as in node_exporter's md metrics. */
#define ARRAY_LABELS(of)                                                                                     \
	"array", (of)->name, "device", (of)->node, "uuid",                                                   \
		uuid_is_null(&(of)->uuid) ? "" : uuid_text(&(of)->uuid).text
#define MEMBER_LABELS(of, member)                                                                            \
	ARRAY_LABELS(of), "member", (member)->disk.name, "serial", (member)->disk.serial

#define each_member(entry, member, report)                                                                   \
	list_each (entry, &(report)->arrays)                                                                 \
		list_each (member, &(entry)->array.members)

static void add_arrays(struct sink *sink, const struct report *report)
{
	family(sink, "array_info", "What the array is; always 1.");
	list_each (entry, &report->arrays)
		SAMPLE(sink, 1, ARRAY_LABELS(&entry->array), "level", array_level_name(&entry->array));
	family(sink, "array_health", "1 for the health that mdkeep status shows, and 0 for the others.");
	/* A container would set off each rule a second time, for the trouble of its volume. */
	list_each (entry, &report->arrays)
		for (enum health health = HEALTH_OK;
		     health <= HEALTH_FAILED &&
		     !(array_is_container(&entry->array) && entry->verdict.is_inherited);
		     health++)
			SAMPLE(sink, health == entry->verdict.health, ARRAY_LABELS(&entry->array), "health",
			       health_name(health));
	family(sink, "array_redundancy", "How many more physical disks can fail, whichever they are.");
	list_each (entry, &report->arrays)
		SAMPLE(sink, entry->verdict.redundancy, ARRAY_LABELS(&entry->array));
	family(sink, "array_lost_bytes", "What cannot be read.");
	list_each (entry, &report->arrays)
		SAMPLE(sink, BYTES(entry->verdict.lost_sectors), ARRAY_LABELS(&entry->array));
	family(sink, "array_damaged_bytes",
	       "Where the members are known to have disagreed, until it is healed or accepted.");
	list_each (entry, &report->arrays)
		SAMPLE(sink, BYTES(entry->verdict.damaged_sectors), ARRAY_LABELS(&entry->array));
	family(sink, "array_size_bytes", "The size of the array.");
	list_each (entry, &report->arrays)
		SAMPLE(sink, BYTES(entry->array.sectors), ARRAY_LABELS(&entry->array));
	family(sink, "array_slots", "How many members the array has when none is missing.");
	list_each (entry, &report->arrays)
		SAMPLE(sink, array_slots(&entry->array), ARRAY_LABELS(&entry->array));
	family(sink, "array_members", "Members that are connected, by state.");
	list_each (entry, &report->arrays)
		for (enum member_state state = MEMBER_IN_SYNC; state <= MEMBER_FAULTY; state++)
			SAMPLE(sink, array_count(&entry->array, state), ARRAY_LABELS(&entry->array), "state",
			       member_state_name(&(struct member){ .state = state }));
	family(sink, "array_mismatch_bytes", "What the kernel's latest check or repair found to differ.");
	list_each (entry, &report->arrays) {
		const enum sync_action last = entry->array.last_action;

		SAMPLE(sink,
		       last == SYNC_CHECK || last == SYNC_REPAIR
			       ? BYTES(array_mismatch_sectors(&entry->array))
			       : 0,
		       ARRAY_LABELS(&entry->array));
	}
}

static void add_syncs(struct sink *sink, const struct report *report)
{
	static const struct {
		const char *name, *help;
	} families[] = {
		{ "sync_done_bytes", "How far the running sync, rebuild, check or reshape is." },
		{ "sync_size_bytes", "How far it has to go in all." },
		{ "sync_speed_bytes_per_second", "How fast it is." },
	};

	array_each (each, families) {
		family(sink, each->name, each->help);
		list_each (entry, &report->arrays) {
			const struct sync *sync = &entry->array.sync;
			const uint64_t values[] = { BYTES(sync->done_sectors), BYTES(sync->total_sectors),
						    sync->bytes_per_second };

			if (sync->action != SYNC_IDLE && sync->phase == SYNC_RUNNING)
				SAMPLE(sink, values[each - families], ARRAY_LABELS(&entry->array), "action",
				       sync_action_name(sync->action));
		}
	}
}

static void add_members(struct sink *sink, const struct report *report)
{
	family(sink, "member_info", "What the member is, and its state; always 1.");
	each_member (entry, member, report)
		SAMPLE(sink, 1, MEMBER_LABELS(&entry->array, member), "model", member->disk.model, "slot",
		       member->last_slot == NO_SLOT ? "" : strbuf("%d", member->last_slot).text, "state",
		       member_state_name(member));
	family(sink, "member_read_errors", "Sectors that could not be read, and that md rewrote.");
	each_member (entry, member, report)
		SAMPLE(sink, member->read_errors, MEMBER_LABELS(&entry->array, member));
	family(sink, "member_checksum_errors",
	       "Reads that have failed their checksums, since the member got them.");
	each_member (entry, member, report)
		if (disk_checksums(&member->disk))
			SAMPLE(sink, member->checksum_errors.count, MEMBER_LABELS(&entry->array, member));
	family(sink, "member_smart_failing",
	       "Whether the disk last told the monitor that it expects to fail.");
	each_member (entry, member, report)
		SAMPLE(sink, member->smart.failing, MEMBER_LABELS(&entry->array, member));
	family(sink, "member_hung", "Whether I/O to the member hangs.");
	each_member (entry, member, report)
		SAMPLE(sink, member->hung, MEMBER_LABELS(&entry->array, member));
	family(sink, "member_bad_bytes", "What the member's bad-block list covers.");
	each_member (entry, member, report)
		SAMPLE(sink, BYTES(member_bad_sectors(member)), MEMBER_LABELS(&entry->array, member));
}

static void add_scrubs(struct sink *sink, const struct report *report)
{
	family(sink, "scrub_finished_timestamp_seconds",
	       "When the last full scrub ended; 0 if there was none.");
	list_each (entry, &report->arrays)
		if (scrub_applies_to(&entry->array))
			SAMPLE(sink, entry->array.scrubbed, ARRAY_LABELS(&entry->array));
	family(sink, "scrub_mismatch_bytes", "What that scrub found to differ.");
	list_each (entry, &report->arrays)
		if (entry->array.scrubbed)
			SAMPLE(sink, BYTES(entry->array.scrub_mismatch_sectors), ARRAY_LABELS(&entry->array));
	family(sink, "member_patrol_finished_timestamp_seconds",
	       "When a patrol read last reached the end of a member that no scrub reads.");
	each_member (entry, member, report)
		if (member->patrolled)
			SAMPLE(sink, member->patrolled, MEMBER_LABELS(&entry->array, member));
	family(sink, "member_unreadable_bytes",
	       "What a scrub or a patrol read could not read, and md has not listed.");
	each_member (entry, member, report)
		SAMPLE(sink, BYTES((uint64_t)member->uncorrected_reads),
		       MEMBER_LABELS(&entry->array, member));
}

/* The offset is that of a bool in struct smart. */
static void add_smart_flag(struct sink *sink, const struct report *report, size_t offset, const char *name,
			   const char *help)
{
	family(sink, name, help);
	each_member (entry, member, report)
		if (member->smart.is_known)
			SAMPLE(sink, *(const bool *)((const char *)&member->smart + offset),
			       MEMBER_LABELS(&entry->array, member));
}

static void add_smart(struct sink *sink, const struct report *report)
{
	static const char *const kinds[SMART_COUNTS] = { "reallocated", "pending", "uncorrectable", "link" };

	family(sink, "member_smart_errors", "The disk's own counts of bad sectors and link errors, by kind.");
	each_member (entry, member, report)
		for (size_t i = 0; member->smart.is_known && i < SMART_COUNTS; i++)
			SAMPLE(sink, member->smart.counts[i], MEMBER_LABELS(&entry->array, member), "kind",
			       kinds[i]);
	add_smart_flag(sink, report, offsetof(struct smart, worn_out), "member_smart_worn_out",
		       "Whether flash has used up its rated life.");
	add_smart_flag(sink, report, offsetof(struct smart, self_test_failed),
		       "member_smart_self_test_failed", "Whether its last self-test failed.");
	family(sink, "member_temperature_celsius", "What the disk last told the monitor.");
	each_member (entry, member, report)
		if (member->smart.celsius)
			SAMPLE(sink, member->smart.celsius, MEMBER_LABELS(&entry->array, member));
	add_smart_flag(sink, report, offsetof(struct smart, too_hot), "member_too_hot",
		       "Whether that is past its limit.");
}

static void add_speeds(struct sink *sink, const struct report *report)
{
	family(sink, "member_latency_seconds", "The mean time of a request, when the member was last busy.");
	each_member (entry, member, report)
		if (member->latency_us)
			SAMPLE_MICROSECONDS(sink, member->latency_us, MEMBER_LABELS(&entry->array, member));
	family(sink, "member_slow", "Whether it is persistently slower than its peers.");
	each_member (entry, member, report)
		SAMPLE(sink, member->slowness.is_slow, MEMBER_LABELS(&entry->array, member));
}

static void add_volumes(struct sink *sink, const struct report *report)
{
	if (!list_any(entry, &report->arrays, array_is_volume(&entry->array)))
		return;
	family(sink, "volume_metadata_monitor_missing",
	       "Whether a firmware RAID volume needs a metadata monitor, and none runs.");
	list_each (entry, &report->arrays)
		if (array_is_volume(&entry->array))
			SAMPLE(sink,
			       entry->array.external.mdmon == PRESENCE_ABSENT &&
				       array_needs_mdmon(&entry->array),
			       ARRAY_LABELS(&entry->array), "container", array_container_name(&entry->array));
	family(sink, "volume_writers_wait", "Whether writes to it hang until the metadata monitor answers.");
	list_each (entry, &report->arrays)
		if (array_is_volume(&entry->array))
			SAMPLE(sink, entry->array.external.writers_wait, ARRAY_LABELS(&entry->array),
			       "container", array_container_name(&entry->array));
}

static void add_all(struct sink *sink, const struct report *report, const struct monitor_report *monitor,
		    bool monitor_runs)
{
	add_arrays(sink, report);
	add_syncs(sink, report);
	add_members(sink, report);
	add_scrubs(sink, report);
	add_smart(sink, report);
	add_speeds(sink, report);
	add_volumes(sink, report);
	family(sink, "array_muted", "Whether its alerts are muted.");
	list_each (entry, &report->arrays)
		SAMPLE(sink, entry->array.muted_until != 0, ARRAY_LABELS(&entry->array));
	family(sink, "monitor_running", "Whether the monitor runs.");
	SAMPLE(sink, monitor_runs, NULL);
	family(sink, "alerts_undelivered", "Alerts that wait for a destination.");
	list_each (backlog, &monitor->backlogs)
		SAMPLE(sink, backlog->waiting, "destination", backlog->destination.text);
}

void show_metrics(struct text *out, const struct report *report, const struct monitor_report *monitor,
		  bool monitor_runs)
{
	add_all(&(struct sink){ .out = out }, report, monitor, monitor_runs);
}

void json_add_metrics(json_object *document, const struct report *report,
		      const struct monitor_report *monitor, bool monitor_runs)
{
	add_all(&(struct sink){ .list = json_list(document, "metrics") }, report, monitor, monitor_runs);
}
