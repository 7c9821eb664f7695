/* Asks the members' disks how they are, in a thread of its own, as a sick disk can take long to answer. */
#include "alert/monitor_config.h"
#include "block/disk.h"
#include "block/smart.h"
#include "model/drive.h"
#include "monitor/task.h"
#include "os/clock.h"
#include "state/document.h"
#include "state/monitor.h"
#include "state/smart.h"

#define FOLDER "monitor"
#define FILE_NAME "smart.json"
#define VERSION 1
/* The disks that have been known longest make room. */
#define MOST_DISKS 4096
#define STORE_AFTER_MS 90000

static struct {
	smart_reading_list told; /* what each disk said last */
	bool is_loaded, is_unstored;
	uint64_t due_ms;
	smart_reading_list round; /* of the disks that are being asked */
} watch;

static struct smart_reading *find(const smart_reading_list *readings, const struct disk *disk)
{
	return list_find(reading, readings,
			 disk->serial[0] ? streq(reading->disk.serial, disk->serial) &&
						   streq(reading->disk.model, disk->model)
					 : streq(reading->disk.path, disk->path));
}

static void load_told(void)
{
	AUTO(json_free) json_object *document = NULL;

	watch.is_loaded = true;
	document_read(FOLDER, FILE_NAME, VERSION, &document, IGNORED);
	json_each (entry, json_at(document, "disks")) {
		struct smart_reading *reading = list_add(&watch.told);

		reading->disk = document_disk(entry, "disk");
		reading->smart = smart_from_json(entry);
	}
}

/* Some time after the events, so that a kill in between repeats them and does not lose them. */
static void store_told(void)
{
	if (!TAKE(watch.is_unstored))
		return;

	AUTO(json_free) json_object *document = document_new(VERSION);

	list_each (reading, &watch.told) {
		json_object *entry = json_add_item(document, "disks");

		document_set_disk(entry, "disk", &reading->disk);
		smart_to_json(entry, &reading->smart);
	}
	document_store(FOLDER, FILE_NAME, document, NULL, IGNORED);
}

static struct event smart_event(const char *name, enum severity severity, const struct array *array,
				const struct member *member, const char *finding)
{
	AUTO(verdict_free) struct verdict verdict = array_verdict(array);
	AUTO_FREE char *disk = disk_description(&member->disk);
	struct event event =
		event_make(name, severity, array, member, "Array %s: the SMART of %s says: %s. %s",
			   printable(array->name).text, disk, finding, verdict.meaning.text);

	if (level_is_redundant(array->shape.level))
		event.advice = drive_replace_command(array, member);
	return event;
}

static struct smart_reading *in_round(const struct disk *disk)
{
	return list_find(reading, &watch.round, reading->disk.number == disk->number);
}

static void judge_disk(struct daemon *daemon, const struct array *array, const struct member *member,
		       const struct disk *disk)
{
	const struct smart_reading *now = in_round(disk);
	struct smart_reading *before = find(&watch.told, disk);

	if (!now || now->result < 0)
		return;
	if (!before) {
		if (watch.told.count >= MOST_DISKS)
			list_remove(&watch.told, 0);
		before = list_add(&watch.told);
		before->disk = now->disk;
		/* Trouble with a cable of long ago is no news. */
		before->smart.counts[SMART_LINK_ERRORS] = now->smart.counts[SMART_LINK_ERRORS];
		watch.is_unstored = true;
	}

	const struct strbuf finding = smart_worsening(&before->smart, &now->smart);

	if (finding.text[0] && !now->smart.failing)
		daemon_raise(daemon,
			     smart_event("SmartWarning", SEVERITY_WARNING, array, member, finding.text));
	if (now->smart.too_hot && !before->smart.too_hot) {
		struct event event = smart_event("SmartWarning", SEVERITY_WARNING, array, member,
						 smart_heat(&now->smart).text);

		event.advice = (struct strbuf){ 0 };
		daemon_raise(daemon, event);
	}
	watch.is_unstored |= now->smart.too_hot != before->smart.too_hot || finding.text[0] ||
			     smart_worsening(&now->smart, &before->smart).text[0];
	before->smart = now->smart;
}

/* One fault for the array, however many of its disks expect to fail. */
static void judge_array(struct daemon *daemon, const struct array *seen)
{
	AUTO(array_free) struct array current = array_copy(seen);
	const struct array *array = &current;
	const struct member *first = NULL;
	int failing = 0;

	list_each (member, &current.members)
		member->smart = (struct smart){ 0 };
	smart_recall(&current, false);
	list_each (member, &array->members) {
		AUTO(disk_list_free) disk_list hardware = disk_hardware(&member->disk, false);

		list_each (disk, &hardware)
			judge_disk(daemon, array, member, disk);
		if (member->smart.failing && member->state < MEMBER_FAULTY) {
			first = first ?: member;
			failing += member->state == MEMBER_IN_SYNC;
		}
	}
	if (!first) {
		daemon_resolve(daemon, "SmartFailing", array);
		return;
	}
	daemon_raise_fault(
		daemon,
		smart_event("SmartFailing",
			    failing > array_redundancy(array, NULL) ? SEVERITY_CRITICAL : SEVERITY_WARNING,
			    array, first,
			    failing > 1 ? strbuf("it expects to fail, and is one of %d that do", failing).text
					: "it expects to fail"));
}

static void ask_disks(void)
{
	bool has_smartctl = true;

	list_each (reading, &watch.round) {
		reading->result =
			has_smartctl ? smart_read(&reading->disk, &reading->smart, IGNORED) : -ENOENT;
		has_smartctl = reading->result != -ENOENT;
	}
}

static void judge_round(struct daemon *daemon)
{
	const bool any_answered = list_any(reading, &watch.round, reading->result == 0);

	if (any_answered) {
		smart_share(&watch.round);
		/* The loop reads it only when it looks at the arrays. */
		monitor_wake();
	}
	if (any_answered && !watch.is_loaded)
		load_told();
	list_each (array, daemon_arrays(daemon))
		if (any_answered && array->state != ARRAY_INACTIVE)
			judge_array(daemon, array);
	list_clear(&watch.round);
}

static void add_to_round(const struct member *member)
{
	AUTO(disk_list_free) disk_list hardware = disk_hardware(&member->disk, false);

	list_each (disk, &hardware)
		if (!in_round(disk))
			list_add(&watch.round)->disk = *disk;
}

static void consider_round(struct daemon *daemon)
{
	const uint64_t every = daemon_config(daemon)->policy.smart_every;

	store_told();
	list_each (array, daemon_arrays(daemon))
		list_each (member, &array->members)
			if (every && clock_ms() >= watch.due_ms && !member->disk.gone &&
			    member->state < MEMBER_FAULTY)
				add_to_round(member);
	if (watch.round.count) {
		watch.due_ms = clock_ms() + 1000 * every;
		ask_disks();
		judge_round(daemon);
	}

	const uint64_t now_ms = clock_ms(), wait_ms = watch.due_ms > now_ms ? watch.due_ms - now_ms
						      : every               ? 1000 * every
									    : NO_TIMER;

	daemon_set_timer(daemon, watch.is_unstored ? MIN(wait_ms, STORE_AFTER_MS) : wait_ms);
}

static void reload(struct daemon *daemon)
{
	watch.due_ms = 0;
	consider_round(daemon);
}

static void start(struct daemon *daemon)
{
	smart_share(&(smart_reading_list){ 0 });
	consider_round(daemon);
}

static void stop(UNUSED struct daemon *daemon)
{
	store_told();
}

static const struct task smart_task = {
	.name = "smart",
	.has_own_thread = true,
	.start = start,
	.changed = consider_round,
	.timer = consider_round,
	.reload = reload,
	.stop = stop,
};
DAEMON_TASK(smart_task);
