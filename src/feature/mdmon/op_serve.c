#include "mdmon/op_serve.h"

#include "md/md.h"
#include "md/mdstat.h"
#include "mdmon/sys_log.h"
#include "os/clock.h"
#include "os/file.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* The command may be one of the writers that wait, as when it stores its undo record. */
#define PAUSE_TIMEOUT_MS 10000
/* Whoever holds md's lock, which failing a member takes, may be waiting for "active". */
#define FAILING_TIMEOUT_MS 2000
#define REBUILD_RETRY_MS 10000
#define MOST_PLACINGS 6
/* The kernel announces neither that a slot has become free, nor every end of its search for work. */
#define SHORTEST_TICK_MS 10
#define BUSY_TICK_MS 1000
#define PAUSED_TICK_MS 200
#define IDLE_TICK_MS 30000

int mdmon_open(struct mdmon *mdmon, const char *container, struct error *err)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	*mdmon = (struct mdmon){
		.clients.listener = -1,
		.mdstat = mdstat_open(),
		.signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC),
		.async_done = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
		.locks = mdmon_open_locks(container),
		.must_scan = true,
	};
	STRING_SET(mdmon->held.node, container);
	if (mdmon->locks < 0)
		return error_errno(err, mdmon->locks, "cannot open %s", mdmon_path(container, "lock").text);
	if (mdmon->mdstat < 0 || mdmon->signals < 0 || mdmon->async_done < 0)
		return error_errno(err, errno, "cannot watch /proc/mdstat");
	return 0;
}

static void served_free(struct served *served)
{
	volume_watch_close(&served->watch);
	async_free(&served->answers);
	async_free(&served->changes);
}

/* The eventfd stays open, as a thread that writes may still raise it. */
void mdmon_close(struct mdmon *mdmon)
{
	clients_close(&mdmon->clients);
	list_free(&mdmon->volumes, served_free);
	held_container_free(&mdmon->held);
	list_clear(&mdmon->polled);
	close_fd(&mdmon->locks);
	close_fd(&mdmon->mdstat);
	close_fd(&mdmon->signals);
}

static bool runs(const struct served *served)
{
	return served->watch.seen.state != KERNEL_STOPPED;
}

static void drop_stopped(struct mdmon *mdmon)
{
	for (size_t i = mdmon->volumes.count; i-- > 0;)
		if (!runs(&mdmon->volumes.items[i])) {
			served_free(&mdmon->volumes.items[i]);
			list_remove(&mdmon->volumes, i);
			mdmon->must_scan = mdmon->must_repeat = true;
		}
	/* The next volume may be of another container with the same node. */
	if (!mdmon->volumes.count)
		held_container_free(&mdmon->held);
}

/* An initramfs ends by taking /sys and the like away, and mounting the real root over its own. */
static void follow_root(void)
{
	if (access("/sys/block", F_OK) < 0 && access("/../sys/block", F_OK) == 0 && chdir("/..") == 0 &&
	    chroot(".") < 0)
		mdmon_log(LOG_ERR, "initramfs", "cannot change to the new root: %s", errno_text(errno));
}

/* Volumes come first: the container has each of their disks by then. */
static void scan(struct mdmon *mdmon)
{
	AUTO(mdstat_free) struct mdstat mdstat = mdstat_read_open(mdmon->mdstat);
	AUTO(strings_free) string_list in_use = { 0 };
	struct volume_watch watch;

	follow_root();
	mdmon->must_scan = mdmon->has_scan_failed = false;
	mdmon->scanned_ms = clock_ms();
	list_each (entry, &mdstat.entries) {
		if (list_any(known, &mdmon->volumes,
			     runs(known) && streq(known->watch.seen.node, entry->node)) ||
		    !volume_watch_open(&watch, entry->node, mdmon->held.node))
			continue;
		*list_add(&mdmon->volumes) = (struct served){ .watch = watch, .may_be_frozen = true };
	}
	list_each (served, &mdmon->volumes) {
		mdmon->has_scan_failed |= !volume_watch_scan(&served->watch);
		mdmon->must_load |= !served->is_loaded;
		list_each (member, &served->watch.seen.members)
			strings_add(&in_use, member->name);
	}

	const int changed =
		mdmon->is_paused || !mdmon->volumes.count ? 0 : held_container_scan(&mdmon->held, &in_use);

	mdmon->must_load |= changed > 0;
	mdmon->has_scan_failed |= changed < 0;
}

static void find_rows(struct mdmon *mdmon)
{
	list_each (served, &mdmon->volumes)
		list_each (member, &served->watch.seen.members)
			member->row = held_container_row(&mdmon->held, member->name);
}

static void look(struct mdmon *mdmon)
{
	mdmon->must_scan |= mdmon->has_scan_failed;
	do {
		if (mdmon->must_scan)
			scan(mdmon);
		list_each (served, &mdmon->volumes)
			mdmon->must_scan |= !volume_watch_read(&served->watch);
		if (mdmon->must_scan && mdmon->has_scan_failed)
			sleep_ms(SHORTEST_TICK_MS);
	} while (mdmon->must_scan);
	find_rows(mdmon);
}

static int load(struct mdmon *mdmon, struct error *err)
{
	AUTO_FREE const struct seen_volume **seen =
		xalloc(mdmon->volumes.count, sizeof(struct seen_volume *));

	/* The index of one that has stopped may be another's by now. It stays as it is on record. */
	drop_stopped(mdmon);
	mdmon->must_load = false;
	if (!mdmon->volumes.count)
		return 0;
	for (size_t i = 0; i < mdmon->volumes.count; i++)
		seen[i] = &mdmon->volumes.items[i].watch.seen;
	list_each (served, &mdmon->volumes)
		served->is_loaded = true;
	/* Whoever wrote last may have been killed between two disks, or before a flush. */
	mdmon->must_store = true;
	return held_container_load(&mdmon->held, seen, mdmon->volumes.count, err);
}

static int check_served(const struct mdmon *mdmon, struct error *err)
{
	TRY(container_check_editable(&mdmon->held.metadata, err));
	list_each (served, &mdmon->volumes) {
		const struct seen_volume *seen = &served->watch.seen;
		const struct volume *volume = container_volume(&mdmon->held.metadata, seen->index);

		if (!served_volume(&mdmon->held.metadata, seen))
			return error_refuse(
				err, "unknown-metadata", "/dev/%s cannot take writes: %s", seen->node,
				volume ? volume->unknown.text : "the metadata has no such volume");
	}
	return 0;
}

int mdmon_survey(struct mdmon *mdmon, struct error *err)
{
	mdmon->must_scan = true;
	look(mdmon);

	int result = load(mdmon, err);

	result = result ?: check_served(mdmon, err);
	/* Another monitor writes yet, so none of this can be kept. */
	list_free(&mdmon->volumes, served_free);
	held_container_free(&mdmon->held);
	mdmon->must_scan = true;
	return result;
}

static int reload(struct mdmon *mdmon, struct error *err)
{
	const int result = load(mdmon, err);

	if (result < 0 && !mdmon->held.metadata.codec)
		return result;
	if (result < 0 || check_served(mdmon, err) < 0)
		mdmon_log(LOG_ERR, mdmon->held.node, "%s", err->message);
	mdmon->is_outdated &= result < 0;
	return 0;
}

static void log_failures(const struct mdmon *mdmon, const struct seen_volume *seen)
{
	if (!awaits_record(&mdmon->held.metadata, seen))
		return;
	list_each (member, &seen->members)
		if (member->is_faulty && member->is_blocked)
			mdmon_log(LOG_WARNING, seen->node, "recording that %s has failed", member->name);
}

static bool begin_rebuild(struct mdmon *mdmon, const struct seen_volume *seen, const struct rebuild *rebuild,
			  bool is_new)
{
	if (clock_ms() < mdmon->rebuild_retry_ms)
		return false;
	if (held_container_begin_rebuild(&mdmon->held, seen->index, rebuild, is_new) < 0)
		mdmon->rebuild_retry_ms = clock_ms() + REBUILD_RETRY_MS;
	find_rows(mdmon);
	return mdmon->must_repeat = true;
}

/* Volumes share their disks, so one is rebuilt at a time. */
static bool is_any_rebuilding(const struct mdmon *mdmon)
{
	return list_any(served, &mdmon->volumes,
			served->changes.worker || (!served->watch.seen.is_idle &&
						   list_any(member, &served->watch.seen.members,
							    !member->is_faulty && !member->is_in_sync)));
}

static bool record_rebuild(struct mdmon *mdmon, struct served *served)
{
	struct container *metadata = &mdmon->held.metadata;
	const struct seen_volume *seen = &served->watch.seen;
	struct rebuild rebuild;

	if (find_unrecorded_rebuild(metadata, seen, &rebuild))
		return begin_rebuild(mdmon, seen, &rebuild, false);
	/* The next spare gets its turn. */
	if (served->changes.failures >= MOST_PLACINGS && find_unplaced_rebuild(metadata, seen, &rebuild) &&
	    disk_is_expendable(metadata, rebuild.row, true)) {
		served->changes.failures = 0;
		return container_mark_failed(metadata, rebuild.row, false);
	}
	return !mdmon->ending_since_ms && !served->may_be_frozen &&
	       find_spare(metadata, seen, &mdmon->held.present, &rebuild) && !is_any_rebuilding(mdmon) &&
	       begin_rebuild(mdmon, seen, &rebuild, true);
}

/* Gives whether it has written. */
static bool record(struct mdmon *mdmon, bool stays_dirty)
{
	unsigned flags = 0;

	list_each (served, &mdmon->volumes) {
		const struct seen_volume *seen = &served->watch.seen;

		log_failures(mdmon, seen);
		flags |= record_volume(&mdmon->held.metadata, seen, &mdmon->held.present, stays_dirty);
		if (!seen->is_untouched && (stays_dirty || seen->state >= KERNEL_CLEAN) &&
		    served_volume(&mdmon->held.metadata, seen) && TAKE(mdmon->must_store))
			flags |= RECORD_CHANGED | RECORD_AFTER_FLUSH;
	}
	if (!stays_dirty && list_any(served, &mdmon->volumes, record_rebuild(mdmon, served)))
		flags |= RECORD_CHANGED;
	if (flags) {
		held_container_store(&mdmon->held, flags & RECORD_AFTER_FLUSH);
		mdmon->stored_ms = clock_ms();
	}
	drop_stopped(mdmon);
	return flags;
}

static bool poll_volumes(struct mdmon *mdmon, bool only_members, int timeout_ms)
{
	const size_t first = mdmon->polled.count;

	*list_add(&mdmon->polled) = (struct pollfd){ .fd = mdmon->mdstat, .events = POLLPRI };
	list_each (served, &mdmon->volumes)
		volume_watch_poll(&served->watch, only_members, &mdmon->polled);

	const int ready = poll(mdmon->polled.items, mdmon->polled.count, timeout_ms);

	mdmon->must_scan |= mdmon->polled.items[first].revents != 0;
	return ready != 0;
}

/* "active" releases every writer, also one that waits for a failure that came during the write. */
static bool members_have_changed(struct mdmon *mdmon)
{
	mdmon->polled.count = 0;
	return poll_volumes(mdmon, true, 0);
}

static void change_members(struct mdmon *mdmon, struct served *served)
{
	const struct container *metadata = &mdmon->held.metadata;
	const struct seen_volume *seen = &served->watch.seen;
	struct rebuild rebuild;

	if (served->may_be_frozen && async_add_cleanup(&served->changes, seen))
		return;
	mdmon->must_repeat |= TAKE(served->may_be_frozen);
	list_each (member, &seen->members)
		if (member_action(metadata, seen, member) == ACTION_REMOVE)
			async_add_action(&served->changes, member, ACTION_REMOVE);
	if (served->changes.work || mdmon->is_paused || !find_unplaced_rebuild(metadata, seen, &rebuild))
		return;

	const struct held_disk *spare = held_container_disk(&mdmon->held, rebuild.row);

	if (!spare)
		return;

	const struct placement placement =
		placement_of_spare(metadata, container_volume(metadata, seen->index), rebuild.slot,
				   rebuild.row, rebuild.data_offset);

	mdmon_log(LOG_NOTICE, seen->node, "rebuilding slot %" PRIu32 " on %s", rebuild.slot,
		  spare->disk.name);
	async_add_rebuild(&served->changes, &spare->disk, &placement);
}

/* A write that went to a hung disk would stay there. */
static bool awaits_failure(const struct mdmon *mdmon, struct served *served)
{
	const struct seen_volume *seen = &served->watch.seen;
	const bool is_failing = list_any(member, &seen->members,
					 member_action(&mdmon->held.metadata, seen, member) == ACTION_FAIL);

	served->failing_since_ms = is_failing ? served->failing_since_ms ?: clock_ms() : 0;
	return is_failing && clock_ms() - served->failing_since_ms < FAILING_TIMEOUT_MS;
}

static void answer(struct mdmon *mdmon, struct served *served)
{
	const struct seen_volume *seen = &served->watch.seen;
	const char *word = state_answer(&mdmon->held.metadata, seen, mdmon->ending_since_ms);

	if (!awaits_failure(mdmon, served) && word && seen->state != KERNEL_READ_ONLY)
		mdmon->must_repeat |= volume_watch_answer(&served->watch, word) == -ESTALE;
	if (async_is_free(&served->answers)) {
		if (word && seen->state == KERNEL_READ_ONLY && !mdmon->is_paused)
			async_add(&served->answers, "array_state", word);
		list_each (member, &seen->members) {
			const enum member_action action = member_action(&mdmon->held.metadata, seen, member);

			if (action != ACTION_NONE && action != ACTION_REMOVE)
				async_add_action(&served->answers, member, action);
		}
		async_start(&served->answers, seen->node, mdmon->async_done);
	}
	if (async_is_free(&served->changes)) {
		change_members(mdmon, served);
		async_start(&served->changes, seen->node, mdmon->async_done);
	}
}

static void answer_while_paused(struct mdmon *mdmon, pid_t command)
{
	bool do_writers_wait = false;

	list_each (served, &mdmon->volumes)
		if (!served->is_loaded)
			do_writers_wait |= served->watch.seen.state == KERNEL_WRITE_PENDING;
		else if (awaits_record(&mdmon->held.metadata, &served->watch.seen))
			do_writers_wait |= runs(served);
		else
			answer(mdmon, served);
	mdmon->waiting_since_ms = do_writers_wait ? mdmon->waiting_since_ms ?: clock_ms() : 0;
	if (!do_writers_wait || clock_ms() - mdmon->waiting_since_ms < PAUSE_TIMEOUT_MS || command <= 0)
		return;
	mdmon_log(LOG_WARNING, mdmon->held.node,
		  "killing process %d, for whose change of the metadata writers wait", (int)command);
	kill(command, SIGKILL);
	mdmon->waiting_since_ms = 0;
}

int mdmon_pass(struct mdmon *mdmon, struct error *err)
{
	pid_t command = 0;
	const bool pauses = mdmon_is_locked(mdmon->locks, MDMON_LOCK_PAUSE, &command);

	mdmon->must_repeat = false;
	/* Before its first load, the monitor cannot know whether the command is writing already. */
	if (pauses && (!mdmon->held.metadata.codec || mdmon->is_outdated))
		mdmon->is_paused = true;
	if (!pauses && TAKE(mdmon->is_paused))
		mdmon->is_outdated = mdmon->must_scan = true;
	mdmon->must_load |= mdmon->is_outdated;
	list_each (served, &mdmon->volumes) {
		mdmon->must_scan |= async_collect(&served->answers);
		mdmon->must_scan |= async_collect(&served->changes);
	}
	look(mdmon);
	while (!mdmon->is_paused) {
		if (mdmon->must_load)
			TRY(reload(mdmon, err));
		else if (mdmon->is_outdated)
			return 0;
		else if (!record(mdmon, pauses) || !members_have_changed(mdmon))
			break;
		look(mdmon);
	}
	mdmon->is_paused = pauses;
	if (pauses) {
		answer_while_paused(mdmon, command);
		return 0;
	}
	mdmon->waiting_since_ms = 0;
	list_each (served, &mdmon->volumes)
		answer(mdmon, served);
	return 0;
}

/* One that has read "dirty" would not write it again, so a later "clean" must not stay on the disks. */
void mdmon_hand_over(struct mdmon *mdmon, uint64_t since_ms)
{
	if (mdmon->is_paused || mdmon->is_outdated || mdmon->stored_ms < since_ms)
		return;
	look(mdmon);
	record(mdmon, true);
}

bool mdmon_has_pending_writes(const struct mdmon *mdmon)
{
	return mdmon->must_repeat ||
	       list_any(served, &mdmon->volumes, served->answers.worker || served->changes.worker);
}

bool mdmon_is_at_rest(const struct mdmon *mdmon)
{
	return !mdmon_has_pending_writes(mdmon) &&
	       !list_any(served, &mdmon->volumes, served->watch.seen.state > KERNEL_CLEAN);
}

static bool is_busy(const struct served *served)
{
	const struct seen_volume *seen = &served->watch.seen;

	return !seen->is_idle || served->failing_since_ms || seen->state == KERNEL_READ_ONLY ||
	       served->answers.retry_ms || served->changes.retry_ms ||
	       list_any(member, &seen->members, member->is_faulty);
}

static int tick_ms(const struct mdmon *mdmon)
{
	const uint64_t calm_ms = clock_ms() - mdmon->scanned_ms;
	uint64_t longest = IDLE_TICK_MS;

	if (mdmon->must_repeat)
		return 0;
	if (mdmon->ending_since_ms)
		return SHORTEST_TICK_MS;
	if (mdmon->is_outdated)
		return BUSY_TICK_MS;
	if (mdmon->is_paused || mdmon->has_scan_failed || clients_wait(&mdmon->clients) ||
	    !mdmon->volumes.count)
		longest = PAUSED_TICK_MS;
	else if (list_any(served, &mdmon->volumes, is_busy(served)))
		longest = BUSY_TICK_MS;
	return (int)(longest == IDLE_TICK_MS ? longest : MIN(MAX(calm_ms, SHORTEST_TICK_MS), longest));
}

void mdmon_sleep(struct mdmon *mdmon)
{
	struct signalfd_siginfo signal;
	eventfd_t count;

	mdmon->polled.count = 0;
	*list_add(&mdmon->polled) = (struct pollfd){ .fd = mdmon->signals, .events = POLLIN };
	*list_add(&mdmon->polled) = (struct pollfd){ .fd = mdmon->async_done, .events = POLLIN };
	clients_poll(&mdmon->clients, &mdmon->polled);

	const struct pollfd *ready;
	const size_t clients_end = mdmon->polled.count;

	poll_volumes(mdmon, false, tick_ms(mdmon));
	ready = mdmon->polled.items;
	if (ready[0].revents && read(mdmon->signals, &signal, sizeof(signal)) > 0 && !mdmon->ending_since_ms)
		mdmon->ending_since_ms = clock_ms();
	if (ready[0].revents)
		follow_root();
	if (ready[1].revents)
		eventfd_read(mdmon->async_done, &count);
	if (list_any(entry, &mdmon->polled,
		     entry >= ready + 2 && entry < ready + clients_end && entry->revents))
		mdmon->must_scan |= clients_receive(&mdmon->clients, mdmon->held.node);
}
