/* Reads spares, and the members of arrays with no redundancy, one at a time. A bad sector takes long to fail.
 */
#include "alert/monitor_config.h"
#include "base/units.h"
#include "engine/foreign.h"
#include "monitor/task.h"
#include "os/clock.h"
#include "patrol/state.h"
#include "patrol/sys_read.h"
#include "scrub/config.h"
#include "scrub/model_inspection.h"
#include "scrub/sys_check.h"
#include "state/monitor.h"

#include <linux/major.h>
#include <sys/sysmacros.h>

#define STORE_EVERY_MS (5000 * MINUTE)
/* The clock may jump, or the machine sleep. */
#define LONGEST_WAIT_SECONDS HOUR

static struct {
	patrol_list patrols;
	bool is_unstored;
	uint64_t stored_ms;
	struct patrol_reader reader;
	bool is_reading;
	LIST(dev_t) unopened; /* these are left out until the next change */
} watch;

/* What lies on an array is read by that one's scrubs or patrols. */
static bool is_patrolled(const struct array *array, const struct member *member)
{
	return member_needs_patrol(array, member) && !member->hung && !uuid_is_null(&array->uuid) &&
	       major(disk_base(&member->disk, 0)) != MD_MAJOR &&
	       (member->state == MEMBER_SPARE || !disk_checksums(&member->disk)) &&
	       !list_any(number, &watch.unopened, *number == member->disk.number) &&
	       !array_is_tended_elsewhere(array);
}

static void store(struct daemon *daemon)
{
	struct error err = { 0 };

	patrols_prune(&watch.patrols, clock_seconds());
	if (patrols_store(&watch.patrols, &err) < 0)
		daemon_log(daemon, SEVERITY_WARNING, "%s", err.message);
	watch.is_unstored = false;
	watch.stored_ms = clock_ms();
}

static void announce_end(struct daemon *daemon, const struct array *array, const struct member *member,
			 const struct patrol *patrol)
{
	AUTO_FREE char *disk = disk_description(&member->disk);

	daemon_raise(daemon,
		     event_make("PatrolFinished", SEVERITY_INFO, array, member,
				"Array %s: the patrol read of %s has finished, with %" PRIu64
				" unreadable sectors.",
				printable(array->name).text, disk, extents_sectors(&patrol->unreadable)));
}

static bool wants_recheck(const struct patrol *patrol)
{
	return patrol->unreadable.count && llabs(clock_seconds() - patrol->rechecked) >= (int64_t)DAY;
}

/* Gives the pause that is to follow. */
static uint64_t read_slice(struct daemon *daemon, const struct array *array, const struct member *member,
			   struct patrol *patrol)
{
	const bool rechecks = wants_recheck(patrol);
	struct slice slice = { 0 };
	const int result = rechecks ? patrol_recheck(&watch.reader, patrol, &slice)
				    : patrol_read(&watch.reader, patrol, member, &slice);

	if (result < 0)
		*list_add(&watch.unopened) = member->disk.number;
	if (rechecks ? slice.has_ended : slice.has_findings)
		patrol->rechecked = clock_seconds();
	if (slice.has_ended && !rechecks) {
		patrol->position = 0;
		patrol->finished = clock_seconds();
		announce_end(daemon, array, member, patrol);
	}
	watch.is_unstored = true;
	if (slice.has_findings || slice.has_ended) {
		store(daemon);
		/* The loop reads the record only when it looks at the arrays. */
		monitor_wake();
	}
	return slice.pause_ms;
}

static void work(struct daemon *daemon)
{
	const struct timestamp now = timestamp_now();
	uint64_t wait = PATROL_NEVER;

	watch.is_reading = false;
	list_each (array, daemon_arrays(daemon))
		list_each (member, &array->members) {
			if (!daemon_config(daemon)->policy.patrols || !is_patrolled(array, member))
				continue;

			const struct scrub_policy policy = scrub_policy_for(daemon_settings(daemon), array);
			const size_t known = watch.patrols.count;
			struct patrol *patrol = patrol_of(&watch.patrols, array, member, now.seconds);
			const uint64_t own =
				patrol_wait_seconds(&policy, patrol->finished, patrol->known_since, &now);

			watch.is_unstored |= watch.patrols.count > known && own != PATROL_NEVER;
			wait = MIN(wait, patrol->unreadable.count ? MIN(own, LONGEST_WAIT_SECONDS) : own);
			if ((own && !wants_recheck(patrol)) || watch.is_reading)
				continue;
			watch.is_reading = true;
			daemon_set_timer(daemon, read_slice(daemon, array, member, patrol));
		}
	if (watch.is_unstored && (!watch.is_reading || clock_ms() - watch.stored_ms > STORE_EVERY_MS))
		store(daemon);
	if (!watch.is_reading)
		daemon_set_timer(daemon,
				 wait == PATROL_NEVER ? NO_TIMER : 1000 * MIN(wait, LONGEST_WAIT_SECONDS));
}

static void on_change(struct daemon *daemon)
{
	list_clear(&watch.unopened);
	if (!watch.is_reading)
		work(daemon);
}

static void start(struct daemon *daemon)
{
	watch.patrols = patrols_load(true);
	/* After a boot, /run has yet to get its copy. */
	if (list_any(patrol, &watch.patrols, patrol->finished || patrol->unreadable.count)) {
		store(daemon);
		monitor_wake();
	}
	if (!daemon_runs_once(daemon))
		work(daemon);
}

static void stop(struct daemon *daemon)
{
	if (watch.is_unstored)
		store(daemon);
	patrols_free(&watch.patrols);
	list_clear(&watch.unopened);
}

static const struct task patrol_task = {
	.name = "patrol",
	.has_own_thread = true,
	.start = start,
	.changed = on_change,
	.timer = work,
	.reload = on_change,
	.stop = stop,
};
DAEMON_TASK(patrol_task);
