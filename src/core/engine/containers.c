#include "engine/containers.h"

#include "block/probe.h"
#include "block/stall.h"
#include "engine/links.h"
#include "engine/mdmon.h"
#include "md/md.h"
#include "os/clock.h"
#include "state/containers.h"

#include <unistd.h>

/* Since when a volume has been pending at each look. */
struct wait {
	char node[DISK_NAME_BYTES];
	uint64_t since_ms;
};

static _Thread_local LIST(struct wait) waits;

/* The volume that the caller has read already, or NULL, is not read again. */
static void find_volumes(const map_list *map, struct array *container, const struct array *known)
{
	AUTO(strings_free) string_list nodes = md_nodes();

	list_each (node, &nodes) {
		struct array volume;

		if (md_read_identity(*node, &volume, IGNORED) < 0 ||
		    !array_is_volume_in(&volume, container->node) || volume.state == ARRAY_INACTIVE)
			continue;
		if (known && streq(*node, known->node))
			volume = array_copy(known);
		else if (md_read_array(*node, &volume, IGNORED) == 0)
			links_name(map, &volume);
		else
			continue;
		*list_add(&container->volumes) = volume;
	}
	list_sort(&container->volumes, compare_volume_indexes);
}

/* Before its first volume, an IMSM container has only spares, which name no container. */
static const struct container *leading_copy(const struct array *container, const device_list *devices)
{
	const struct container *leader = NULL;

	list_each (device, devices) {
		const struct container *copy = device_container(device);

		if (!copy || !streq(container_format_name(copy->format), container->external.format))
			continue;
		if (!uuid_is_null(&copy->uuid) && uuid_equal(&copy->uuid, &container->uuid))
			return copy;
		if (!leader || container_is_loose_spare(leader))
			leader = copy;
	}
	return leader;
}

int container_read(const struct array *container, struct container_reading *reading, struct error *err)
{
	list_each (member, &container->members)
		if (!member->disk.gone && !member->hung && member->state != MEMBER_FAULTY &&
		    !stall_is_hang(member->disk.name))
			list_add(&reading->devices)->disk = member->disk;
	probe_supers(reading->devices.items, reading->devices.count);

	const struct container *leader = leading_copy(container, &reading->devices);

	if (leader)
		TRY(container_set_scan(&reading->devices, leader, true, &reading->set, err));
	if (list_any(member, &reading->set.members, member->row != NO_DISK))
		return 0;
	return with_hint(error_fail(err, "no-metadata", "no disk of %s has metadata that can be read",
				    printable(container->name).text),
			 err, "See what they hold: mdkeep examine --all");
}

void container_reading_free(struct container_reading *reading)
{
	container_set_free(&reading->set);
	devices_free(&reading->devices);
}

/* What the kernel does not show can end without a change in the kernel, as when a volume is deleted. */
static bool shows_trouble(const struct array *container, const struct container_facts *facts)
{
	return facts->volumes.count != container->volumes.count || !facts->volumes.count ||
	       list_any(fact, &facts->disks, fact->state == MEMBER_FAULTY && !fact->has_left);
}

/* A disk that has failed may take minutes over each read. */
static bool renew_facts(const struct array *container, struct container_facts *facts)
{
	AUTO(array_free) struct array readable = array_copy(container);
	AUTO(container_reading_free) struct container_reading reading = { 0 };
	struct container_facts renewed = { 0 };

	list_each (member, &readable.members)
		if (list_any(fact, &facts->disks, fact->has_left && streq(fact->name, member->disk.name)))
			member->state = MEMBER_FAULTY;
	if (container_read(&readable, &reading, IGNORED) < 0)
		return false;
	container_facts_learn(&renewed, &reading.set);
	list_each (member, &readable.members) {
		const char *name = member->disk.name;
		const struct disk_fact *old = list_find(fact, &facts->disks, streq(fact->name, name));
		const bool is_in_use =
			list_any(volume, &container->volumes, volume_member_named(volume, name));
		struct disk_fact fact = { .state = is_in_use ? MEMBER_IN_SYNC : MEMBER_FAULTY };

		STRING_SET(fact.name, name);
		if (!list_any(known, &renewed.disks, streq(known->name, name)))
			*list_add(&renewed.disks) = old && (old->has_left || member->disk.gone) ? *old : fact;
	}
	container_facts_free(facts);
	*facts = renewed;
	container_facts_remember(container, facts);
	return true;
}

static void find_mdmon(struct external *external)
{
	const enum mdmon_owner owner = mdmon_find(external->container, &external->mdmon_pid);

	external->mdmon = owner == MDMON_UNKNOWN ? PRESENCE_UNKNOWN
			  : owner == MDMON_NONE  ? PRESENCE_ABSENT
						 : PRESENCE_RUNNING;
}

static void join(struct array *container, struct array *asked, bool may_wait)
{
	AUTO(container_facts_free) struct container_facts facts = { 0 };
	bool is_current = container_facts_recall(container, &facts);

	if (may_wait && geteuid() == 0 &&
	    (!is_current || (asked == container && shows_trouble(container, &facts))))
		is_current |= renew_facts(container, &facts);
	container->external.has_metadata = is_current;
	container_take_facts(container, &facts);
	find_mdmon(&asked->external);
	if (asked != container) {
		volume_take_facts(asked, container, &facts);
		return;
	}
	list_each (volume, &container->volumes) {
		volume_take_facts(volume, container, &facts);
		volume->external.mdmon = container->external.mdmon;
		volume->external.mdmon_pid = container->external.mdmon_pid;
	}
}

void containers_recall(struct array *array, bool may_wait)
{
	AUTO(map_free) map_list map = map_read();
	AUTO(array_free) struct array container = { 0 };

	if (array_is_container(array)) {
		find_volumes(&map, array, NULL);
		join(array, array, may_wait);
	} else if (md_read_array(array->external.container, &container, IGNORED) == 0 &&
		   array_is_container(&container)) {
		links_name(&map, &container);
		find_volumes(&map, &container, array);
		join(&container, array, may_wait);
	}
}

static bool is_pending(const char *node)
{
	AUTO(array_free) struct array volume = { 0 };

	return md_read_array(node, &volume, IGNORED) == 0 && volume.external.is_pending;
}

static void forget_wait(const char *node)
{
	list_remove_if(wait, &waits, streq(wait->node, node));
	if (!waits.count)
		list_clear(&waits);
}

static uint64_t pending_since_ms(const char *node)
{
	struct wait *wait = list_find(each, &waits, streq(each->node, node));

	if (!wait) {
		wait = list_add(&waits);
		STRING_SET(wait->node, node);
		wait->since_ms = clock_ms();
	}
	return wait->since_ms;
}

/* A monitor that runs gets as long as a disk does, since it may be waiting for one to spin up. */
void writers_recall(struct array *volume, bool may_wait)
{
	struct external *external = &volume->external;
	struct backoff backoff = backoff_for(stall_limit_ms());

	if (external->is_pending && !list_any(member, &volume->members, member->hung)) {
		const uint64_t limit_ms = pending_since_ms(volume->node) + stall_limit_ms();

		while (may_wait && external->is_pending && external->mdmon != PRESENCE_ABSENT &&
		       clock_ms() < limit_ms && backoff_wait(&backoff))
			external->is_pending = is_pending(volume->node);
		external->writers_wait = external->is_pending && (may_wait || clock_ms() >= limit_ms ||
								  external->mdmon == PRESENCE_ABSENT);
	}
	if (!external->is_pending)
		forget_wait(volume->node);
}
