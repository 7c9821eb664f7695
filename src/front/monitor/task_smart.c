/* Asks the members' disks how they are, in a thread of its own, as a sick disk can take long to answer. */
#include "alert/monitor_config.h"
#include "block/disk.h"
#include "block/smart.h"
#include "engine/foreign.h"
#include "model/drive.h"
#include "monitor/task.h"
#include "os/clock.h"
#include "patrol/model.h"
#include "scrub/config.h"
#include "scrub/sys_check.h"
#include "state/document.h"
#include "state/monitor.h"
#include "state/smart.h"

#define FOLDER "monitor"
#define FILE_NAME "smart.json"
#define VERSION 1
/* The disks that have been known longest make room. */
#define MOST_DISKS 4096
#define STORE_AFTER_MS 90000
/* A disk that hovers at its limit gets one alert. */
#define COOLING_CELSIUS 3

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
		reading->self_tested = json_number_at(entry, "self_tested");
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
		json_set_i64(entry, "self_tested", reading->self_tested);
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

/* What the disk said in the round before. */
static struct smart_reading *told_of(const struct smart_reading *now)
{
	struct smart_reading *before = find(&watch.told, &now->disk);

	if (before)
		return before;
	if (watch.told.count >= MOST_DISKS)
		list_remove(&watch.told, 0);
	before = list_add(&watch.told);
	before->disk = now->disk;
	/* Trouble with a cable of long ago is no news. */
	before->smart.counts[SMART_LINK_ERRORS] = now->smart.counts[SMART_LINK_ERRORS];
	watch.is_unstored = true;
	return before;
}

static void judge_disk(struct daemon *daemon, const struct array *array, const struct member *member,
		       const struct disk *disk)
{
	const struct smart_reading *now = in_round(disk);

	if (!now || now->result < 0)
		return;

	struct smart_reading *before = told_of(now);
	const struct strbuf finding = smart_worsening(&before->smart, &now->smart);

	if (finding.text[0] && !now->smart.failing)
		daemon_raise(daemon,
			     smart_event("SmartWarning", SEVERITY_WARNING, array, member, finding.text));
	watch.is_unstored |= now->smart.too_hot != before->smart.too_hot || finding.text[0] ||
			     smart_worsening(&now->smart, &before->smart).text[0];
	before->smart = now->smart;
}

static void judge_heat(struct daemon *daemon, const struct array *array)
{
	const struct member *hot =
		list_find(member, &array->members, member->smart.too_hot && member->state < MEMBER_FAULTY);

	if (!hot) {
		daemon_resolve(daemon, "DiskHot", array);
		return;
	}

	struct event event =
		smart_event("DiskHot", SEVERITY_WARNING, array, hot, smart_heat(&hot->smart).text);

	event.advice = strbuf("mdkeep disks");
	daemon_raise_fault(daemon, event);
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
	smart_recall_readings(&current);
	judge_heat(daemon, array);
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

/* Whether an array on the disk is syncing, or lacks a member. */
static bool is_needed(const struct daemon *daemon, const struct disk *disk)
{
	return list_any(
		array, daemon_arrays(daemon),
		(array_is_syncing(array) || (array->state != ARRAY_INACTIVE && array_missing_slots(array))) &&
			list_any(member, &array->members, disks_share_base(&member->disk, disk)));
}

/* When the array's schedule last had the disk tested; INT64_MAX if it wants no test now. */
static int64_t turn_of(const struct daemon *daemon, const struct array *array, const struct disk *disk)
{
	const struct scrub_policy policy = scrub_policy_for(daemon_settings(daemon), array);
	const struct smart_reading *now = in_round(disk);
	const struct timestamp time = timestamp_now();

	if (!now || now->result < 0 || now->smart.failing || now->smart.too_hot ||
	    array_is_tended_elsewhere(array))
		return INT64_MAX;

	const int64_t last = told_of(now)->self_tested;

	return patrol_wait_seconds(&policy, last, time.seconds, &time) ? INT64_MAX : last;
}

/* One disk of the machine at a time, the longest untested first. */
static void start_self_test(struct daemon *daemon)
{
	struct smart_reading *next = NULL;
	int64_t oldest = INT64_MAX;

	if (!daemon_config(daemon)->policy.runs_self_tests || daemon_runs_once(daemon) ||
	    list_any(reading, &watch.round, reading->result == 0 && reading->smart.is_testing))
		return;
	list_each (array, daemon_arrays(daemon))
		list_each (member, &array->members) {
			AUTO(disk_list_free) disk_list hardware = disk_hardware(&member->disk, false);

			list_each (disk, &hardware) {
				const int64_t last =
					is_needed(daemon, disk) ? INT64_MAX : turn_of(daemon, array, disk);

				next = last < oldest ? in_round(disk) : next;
				oldest = MIN(oldest, last);
			}
		}
	if (!next)
		return;
	/* One that refuses has had its turn too. */
	told_of(next)->self_tested = clock_seconds();
	watch.is_unstored = true;
	next->smart.is_testing = smart_start_self_test(&next->disk, IGNORED) == 0;
	daemon_log(daemon, SEVERITY_INFO, "%s %s", disk_label(&next->disk).text,
		   next->smart.is_testing ? "has begun a long self-test" : "takes no self-test");
}

static void keep_hot(struct smart_reading *now)
{
	const struct smart *smart = &now->smart;

	now->smart.too_hot |= now->result == 0 && told_of(now)->smart.too_hot && smart->limit_celsius &&
			      smart->celsius + COOLING_CELSIUS > smart->limit_celsius;
}

static void judge_round(struct daemon *daemon)
{
	const bool any_answered = list_any(reading, &watch.round, reading->result == 0);

	if (any_answered) {
		if (!watch.is_loaded)
			load_told();
		list_each (reading, &watch.round)
			keep_hot(reading);
		start_self_test(daemon);
		smart_share(&watch.round);
		/* The loop reads it only when it looks at the arrays. */
		monitor_wake();
	}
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
