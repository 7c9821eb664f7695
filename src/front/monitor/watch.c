/* Noticing: the kernel's notifications, the looks that follow, and the events that those yield. */
#include "monitor/parts.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/stall.h"
#include "engine/hooks.h"
#include "engine/links.h"
#include "md/md.h"
#include "os/clock.h"
#include "os/file.h"
#include "state/intent.h"
#include "state/stopped.h"

#include <fcntl.h>
#include <libudev.h>
#include <linux/major.h>
#include <linux/raid/md_u.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* After a notification, looks follow at growing pauses: the kernel announces the start of a change only. */
#define FIRST_PAUSE_MS 250
#define SETTLED_PAUSE_MS 1000
#define SYNCING_PAUSE_MS 4000
/* Assembly and growth pass through states that would be faults if they lasted. */
#define GRACE_MS 2000
/* At boot, an array that lacks a disk is started after half a minute. */
#define BOOT_MS 60000
#define MOST_ATTEMPTS 4
/* Half of the usual limit on descriptors. What the others would announce is found at the next look. */
#define MOST_ATTRIBUTES 512

static bool same_headlines(const struct mdstat *a, const struct mdstat *b)
{
	for (size_t i = 0; i < MIN(a->entries.count, b->entries.count); i++)
		if (!streq(a->entries.items[i].headline, b->entries.items[i].headline))
			return false;
	return a->entries.count == b->entries.count;
}

/* sysfs gives a member's folder a new inode each time that it is attached. */
static void read_attachments(struct observation *observation)
{
	list_each (member, &observation->array.members) {
		const struct strbuf path = strbuf("/sys/block/%s/md/dev-%s", observation->array.node,
						  disk_md_name(&member->disk));
		struct stat status;

		*list_add(&observation->attachments) = stat(path.text, &status) == 0 ? status.st_ino : 0;
	}
}

static bool was_created_lately(const char *node)
{
	AUTO_CLOSE int fd = md_open(node, O_RDONLY, IGNORED);
	mdu_array_info_t info;

	return fd >= 0 && ioctl(fd, GET_ARRAY_INFO, &info) == 0 &&
	       clock_seconds() - info.ctime < (int64_t)DAY;
}

static const struct observation *last_seen_as(const struct monitor *monitor, const char *node)
{
	return list_find(observation, &monitor->saved.observations,
			 !observation->other_boot && streq(observation->array.node, node));
}

static void observe(const struct monitor *monitor, const map_list *map, const char *node,
		    observation_list *found)
{
	const struct monitor_options *options = monitor->options;
	struct array array;

	/* gather_node() would also ask /var and the disks, and either may hang. */
	if (md_read_array(node, &array, IGNORED) < 0)
		return;
	links_name(map, &array);
	evidence_recall(&array, options->once);
	/* After a boot, nothing has put this into /run yet. */
	if (!monitor->watch.has_looked)
		intent_recall(&array, true);

	const struct expectation *expectation = expectation_of(&monitor->router.config->expected, &array);

	if (!expectation &&
	    (options->only_expected || (options->mdadm_config && !level_is_redundant(array.shape.level) &&
					!array_is_container(&array)))) {
		array_free(&array);
		return;
	}
	/* mdadm calls an array what it was told to. */
	if (options->mdadm_config && expectation && expectation->path[0])
		STRING_SET(array.link, expectation->path);

	struct observation *observation = observations_add(found, array);
	const struct observation *before = observations_find(&monitor->saved.observations, observation->key);

	read_attachments(observation);
	if (array.state != ARRAY_INACTIVE && array_empty_slots(&array) == 1 &&
	    (!before || before->array.state == ARRAY_INACTIVE))
		observation->is_young = was_created_lately(node);
}

/* An array whose headline is as in the earlier mdstat is taken to be as it was. */
static observation_list observe_all(const struct monitor *monitor, const struct mdstat *mdstat,
				    const struct mdstat *earlier)
{
	AUTO(map_free) map_list map = map_read();
	observation_list found = { 0 };

	/* Running arrays first, and the older of them first, to keep the keys that they have. */
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = mdstat->entries.count; i-- > 0;) {
			const struct mdstat_entry *entry = &mdstat->entries.items[i];
			const struct mdstat_entry *old = mdstat_find(earlier, entry->node);
			const struct observation *before = last_seen_as(monitor, entry->node);

			if (entry->is_inactive != pass)
				continue;
			if (before && !before->is_ending && old && streq(old->headline, entry->headline))
				*list_add(&found) = observation_copy(before);
			else
				observe(monitor, &map, entry->node, &found);
		}
	return found;
}

/* A look in the middle of a stop or a removal would find members gone that nothing is wrong with. */
static bool observe_steadily(struct monitor *monitor, bool is_quick, observation_list *found)
{
	struct watch *watch = &monitor->watch;
	AUTO(mdstat_free) struct mdstat after = mdstat_read_open(watch->mdstat);

	for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
		AUTO(mdstat_free) struct mdstat before = TAKE(after);

		*found = observe_all(monitor, &before, is_quick ? &watch->seen : &(struct mdstat){ 0 });
		after = mdstat_read_open(watch->mdstat);
		if (same_headlines(&before, &after)) {
			mdstat_free(&watch->seen);
			watch->seen = TAKE(after);
			return true;
		}
		observations_free(found);
	}
	return false;
}

static void watch_attribute(struct watch *watch, const char *node, const char *name)
{
	AUTO_CLOSE int fd = open(strbuf("/sys/block/%s/md/%s", node, name).text, O_RDONLY | O_CLOEXEC);
	char byte;

	/* By edge, as an attribute that has gone is ready for ever. */
	if (fd >= 0 && watch->attribute_fds.count < MOST_ATTRIBUTES && read(fd, &byte, 1) >= 0 &&
	    epoll_ctl(watch->attributes, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ .events = EPOLLPRI | EPOLLET }) == 0)
		*list_add(&watch->attribute_fds) = take_fd(&fd);
}

/* These tell of bad blocks, write errors and the phases of a sync, which /proc/mdstat does not. */
static void watch_attributes(struct monitor *monitor)
{
	struct watch *watch = &monitor->watch;
	uint64_t hash = HASH_START;

	list_each (observation, &monitor->saved.observations) {
		hash = hash_add(hash, observation->attachments.items,
				observation->attachments.count * sizeof(uint64_t));
		hash = hash_add(hash, &observation->array.shape.level, sizeof(enum level));
	}
	if (hash == watch->attributes_hash)
		return;
	watch->attributes_hash = hash;
	list_free(&watch->attribute_fds, close_fd);
	list_each (observation, &monitor->saved.observations) {
		watch_attribute(watch, observation->array.node, "sync_action");
		/* This one tells when a writer begins to wait for the metadata monitor. */
		if (array_is_volume(&observation->array))
			watch_attribute(watch, observation->array.node, "array_state");
		list_each (member, &observation->array.members)
			watch_attribute(watch, observation->array.node,
					strbuf("dev-%s/state", disk_md_name(&member->disk)).text);
	}
}

static void raise_tests(struct monitor *monitor, const observation_list *observations)
{
	list_each (observation, observations)
		if (observation->array.state != ARRAY_INACTIVE)
			monitor_raise(monitor, event_make("TestMessage", SEVERITY_INFO, &observation->array,
							  NULL, "This is a test of the alerts for array %s.",
							  printable(observation->array.name).text));
}

/* While the machine boots, an array from before that is not running yet stays as it was remembered. */
static void set_aside_unstarted(observation_list *before, observation_list *now, observation_list *late)
{
	for (size_t i = before->count; i-- > 0;) {
		struct observation *present = observations_find(now, before->items[i].key);

		if (!before->items[i].other_boot || (present && present->array.state != ARRAY_INACTIVE))
			continue;
		*list_add(late) = before->items[i];
		list_remove(before, i);
		if (present) {
			observation_free(present);
			list_remove(now, (size_t)(present - now->items));
		}
	}
}

/* Takes the observations over. Gives the time by which it needs another look. */
static uint64_t review_observations(struct monitor *monitor, observation_list now)
{
	const struct monitor_options *options = monitor->options;
	struct router *router = monitor_router(monitor);
	const bool is_first = !monitor->watch.has_looked;
	const bool is_booting = getenv("NOTIFY_SOCKET") && !options->once && router->now_ms < BOOT_MS;
	AUTO(arrays_free) array_list stopped = router->is_stateless ? (array_list){ 0 } : stopped_list();
	AUTO(expectations_free)
	expectation_list expected = expectations_in_force(&router->config->expected, &stopped, &now);
	const struct outlook outlook = {
		.expected = &expected,
		.now_ms = router->now_ms,
		.stall_ms = 1000 * router->config->policy.stall_after,
		.percent_step = options->percent_step,
		.is_first = is_first,
		.event_set = monitor->options->mdadm_config ? EVENTS_MDADM : EVENTS_NATIVE,
	};
	AUTO(events_free) event_list events = { 0 };
	observation_list late = { 0 };

	/* The wake-up of a mute may be waiting behind the failure that follows it. */
	monitor_read_mutes(monitor);
	if (is_first && options->sends_tests)
		raise_tests(monitor, &now);
	if (is_booting)
		set_aside_unstarted(&monitor->saved.observations, &now, &late);
	observations_compare(&monitor->saved.observations, &now, &outlook, &events);

	AUTO(conditions_free) condition_list conditions = observations_conditions(&now, &outlook);

	if (!router->is_stateless) {
		list_each (event, &events)
			event_name_neighbours(event, &now);
		list_each (condition, &conditions)
			event_name_neighbours(&condition->event, &now);
	}

	const struct review review = {
		.observations = &now,
		.events = &events,
		.conditions = &conditions,
		.grace_ms = is_first || options->once || router->is_stateless ? 0 : GRACE_MS,
		.is_booting = is_booting,
	};
	const uint64_t again_ms = router_review(router, &review);

	list_each (observation, &late)
		*list_add(&now) = *observation;
	list_clear(&late);
	observations_free(&monitor->saved.observations);
	monitor->saved.observations = now;
	monitor->watch.has_looked = true;
	return is_booting ? MIN(again_ms, BOOT_MS) : again_ms;
}

void watch_soon(struct monitor *monitor)
{
	struct watch *watch = &monitor->watch;
	const uint64_t soon_ms = clock_ms() + FIRST_PAUSE_MS;

	watch->next_ms = MIN(watch->next_ms, soon_ms);
	watch->pause_ms = 2 * FIRST_PAUSE_MS;
}

/* The way from a failure to its alert: only the arrays whose lines have changed are read. */
static void on_mdstat(void *data)
{
	struct monitor *monitor = data;
	observation_list now = { 0 };

	if (observe_steadily(monitor, true, &now))
		review_observations(monitor, now);
	watch_soon(monitor);
}

static void on_attribute(void *data)
{
	struct monitor *monitor = data;
	struct epoll_event events[64];

	epoll_wait(monitor->watch.attributes, events, ARRAY_SIZE(events), 0);
	watch_soon(monitor);
}

static void on_uevent(void *data)
{
	struct monitor *monitor = data;
	struct udev_device *device = udev_monitor_receive_device(monitor->watch.uevents);
	const char *name = device ? udev_device_get_sysname(device) : NULL;

	/* Events that were lost in a flood may have been of any kind. */
	if (device ? after_prefix(name ?: "", "md") || streq(udev_device_get_action(device) ?: "", "remove")
		   : errno == ENOBUFS)
		watch_soon(monitor);
	udev_device_unref(device);
}

/* It appears when the driver is loaded. */
static void open_mdstat(struct monitor *monitor)
{
	struct watch *watch = &monitor->watch;

	if (watch->mdstat >= 0)
		return;
	watch->mdstat = mdstat_open();
	if (watch->mdstat >= 0 && !monitor->options->once)
		loop_watch(watch->mdstat, EPOLLPRI | EPOLLET, on_mdstat, monitor, IGNORED);
}

void watch_now(struct monitor *monitor)
{
	struct watch *watch = &monitor->watch;
	observation_list now = { 0 };
	bool is_syncing = false;

	open_mdstat(monitor);
	watch->next_ms = NEVER;
	if (!observe_steadily(monitor, false, &now)) {
		watch_soon(monitor);
		return;
	}
	watch->next_ms = review_observations(monitor, now);
	if (monitor->options->once)
		return;
	watch_attributes(monitor);
	watch->next_ms = MIN(watch->next_ms, stall_next_limit_ms());
	list_each (observation, &monitor->saved.observations)
		is_syncing |= observation->is_ending || observation->array.external.is_pending ||
			      (observation->array.sync.action != SYNC_IDLE &&
			       observation->array.sync.phase != SYNC_PENDING);
	if (is_syncing || watch->pause_ms <= SETTLED_PAUSE_MS)
		watch->next_ms = MIN(watch->next_ms, monitor->router.now_ms + watch->pause_ms);
	watch->pause_ms = MIN(2 * watch->pause_ms, SYNCING_PAUSE_MS);
}

uint64_t watch_run(struct monitor *monitor)
{
	struct watch *watch = &monitor->watch;
	const uint64_t now_ms = clock_ms();
	const bool is_tick = now_ms >= watch->tick_ms;

	if (monitor->options->once || monitor->is_stopping)
		return NEVER;
	if (is_tick || now_ms >= watch->next_ms) {
		watch_now(monitor);
		monitor->task_news = NEWS_CHANGE | (is_tick ? NEWS_TICK : 0);
	}
	if (is_tick)
		watch->tick_ms = clock_ms() + 1000 * monitor->router.config->policy.interval;
	return MIN(watch->next_ms, watch->tick_ms);
}

/* The kernel's own events, which come with udevd or without. In a container there may be none. */
static int open_uevents(struct monitor *monitor, struct error *err)
{
	struct udev_monitor *uevents = udev_monitor_new_from_netlink(NULL, "kernel");

	monitor->watch.uevents = uevents;
	if (!uevents || udev_monitor_filter_add_match_subsystem_devtype(uevents, "block", NULL) < 0 ||
	    udev_monitor_enable_receiving(uevents) < 0)
		return 0;
	return loop_watch(udev_monitor_get_fd(uevents), EPOLLIN, on_uevent, monitor, err);
}

int watch_open(struct monitor *monitor, struct error *err)
{
	struct watch *watch = &monitor->watch;
	struct backoff backoff = backoff_for(GRACE_MS);

	*watch = (struct watch){
		.mdstat = -1,
		.attributes = epoll_create1(EPOLL_CLOEXEC),
		.pause_ms = SYNCING_PAUSE_MS,
		.tick_ms = clock_ms() + 1000 * monitor->router.config->policy.interval,
	};
	if (watch->attributes < 0 || access("/sys/block", F_OK) < 0)
		return error_errno(err, errno, "cannot watch /sys/block");
	if (!monitor->options->once) {
		TRY(loop_watch(watch->attributes, EPOLLIN, on_attribute, monitor, err));
		TRY(open_uevents(monitor, err));
	}
	do
		watch_now(monitor);
	while (!watch->has_looked && backoff_wait(&backoff));
	return 0;
}
