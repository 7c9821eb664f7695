#include "assemble/op_incremental.h"

#include "assemble/op_containers_hotplug.h"
#include "assemble/op_hotplug.h"
#include "assemble/op_inactive.h"
#include "assemble/plan_incremental.h"
#include "block/disk.h"
#include "block/probe.h"
#include "engine/checksums.h"
#include "engine/gather.h"
#include "engine/inactive.h"
#include "engine/links.h"
#include "md/md.h"
#include "model/container_set.h"
#include "model/volumes.h"
#include "sharing/op.h"
#include "state/paths.h"

/* Every disk of a machine may queue for the lock at once, and none is offered twice. udev allows 180 s. */
#define LOCK_TIMEOUT_MS 150000

const char *disk_added_state_name(enum disk_added_state state)
{
	static const char *const names[] = { "no", "unsafe", "yes", "already" };

	return names[state];
}

/* udev runs us once for each member, and most are not the last. False if the disks must be read. */
static bool foresee(const map_list *map, const char *node, const struct newcomer_facts *facts,
		    struct collection *collection)
{
	const struct super *super = facts->found_array.super;
	struct array *array = &collection->array;

	if (md_read_outline(node, array, IGNORED) < 0 || array->state != ARRAY_INACTIVE)
		return false;
	links_name(map, array);
	inactivity_recall(array);
	collection->foreseen = inactivity_foreseen(array, super);
	return uuid_equal(&array->uuid, &super->uuid) &&
	       !array_member_named(array, facts->device->disk.name) &&
	       (collection->foreseen.cause == CAUSE_TOO_FEW ||
		(collection->foreseen.cause && !facts->insists));
}

static bool collect_if(const char *node, const struct uuid *uuid, struct collection *collection)
{
	if (collection_read(node, collection, IGNORED) == 0 && uuid_equal(&collection->array.uuid, uuid))
		return true;
	collection_free(collection);
	return false;
}

/* Leaves the collection empty if the kernel has no such array; the arrays are then all that it does have. */
static int find_array(const struct uuid *uuid, struct collection *collection, array_list *arrays,
		      struct error *err)
{
	AUTO(map_free) map_list map = map_read();

	list_each (entry, &map)
		if (uuid_equal(&entry->uuid, uuid) && collect_if(entry->node, uuid, collection))
			return 0;
	TRY(gather_names(arrays, err));
	list_each (array, arrays)
		if (uuid_equal(&array->uuid, uuid) && collect_if(array->node, uuid, collection))
			return 0;
	return 0;
}

/* Each half of a split mirror looks complete by itself, so the first to arrive would win. */
static bool other_half_exists(struct context *context, const struct uuid *uuid)
{
	AUTO(devices_free) device_list devices = { 0 };

	(void)gather_scan(context, &devices, IGNORED);

	AUTO(member_set_free) struct member_set member_set = member_set_scan(&devices, uuid);

	return member_set_find(&member_set, FRESHNESS_SPLIT);
}

static int start_if_ready(struct context *context, const struct collection *collection, bool run,
			  struct disk_added *disk_added, struct error *err)
{
	AUTO(member_set_free)
	struct member_set member_set = member_set_scan(&collection->devices, &collection->array.uuid);
	const enum readiness readiness = member_set_readiness(&member_set);

	disk_added->members = collection->array.members.count;
	disk_added->state = readiness == READY_NOT ? DISK_ADDED_TOO_FEW : DISK_ADDED_UNSAFE;
	if (readiness == READY_NOT || (readiness == READY_DEGRADED && !run))
		return 0;
	if (readiness == READY_UNLESS_SPLIT && !run && !member_set_find(&member_set, FRESHNESS_SPLIT) &&
	    other_half_exists(context, &collection->array.uuid))
		return 0;

	const int result = collection_start(context, collection, &member_set, err);

	if (result < 0 && err->kind == ERROR_REFUSED) {
		disk_added->refusal = TAKE(*err);
		return 0;
	}
	TRY(result);
	disk_added->state = DISK_ADDED_STARTED;
	return 0;
}

static bool stops_array(const struct step *step)
{
	return step->kind == STEP_STOP;
}

/* Puts the device into the inactive array, making that if need be, and brings the collection up to date. */
static int hold(struct context *context, const struct newcomer_facts *facts, const array_list *arrays,
		struct collection *collection, struct error *err)
{
	const struct super *super = facts->found_array.super;
	struct array *array = &collection->array;
	const bool exists = array->node[0];
	struct device *newcomer = list_add(&collection->devices);

	*newcomer = device_copy(facts->device);

	AUTO(member_set_free)
	struct member_set member_set = member_set_scan(&collection->devices, &super->uuid);
	AUTO(plan_free)
	struct plan plan = {
		.ref = { .uuid = super->uuid,
			 .version = member_set.freshest->version,
			 .level = member_set.freshest->shape.level },
	};

	STRING_SET(plan.ref.node, array->node);
	STRING_SET(plan.ref.link, array->link);
	if (!exists)
		TRY(assembly_name(
			context,
			&(struct assembly_order){ .arrays = arrays, .found_array = &facts->found_array },
			&plan, err));
	TRY(plan_hold(&member_set, exists ? array : NULL, newcomer, collection->foreseen.cause, &plan, err));
	TRY(context_run(context, &plan, err));
	if (plan_has_step(&plan, stops_array) && !context->dry_run)
		return collection_read(plan.ref.node, collection, err);
	array->uuid = super->uuid;
	STRING_SET(array->node, plan.ref.node);
	STRING_SET(array->link, plan.ref.link);
	STRING_SET(array->device, strbuf("/dev/%s", array->node).text);
	list_add(&array->members)->disk = newcomer->disk;
	return 0;
}

/* The kernel turns away a member that clashes with those it holds. */
static bool hold_unread(struct context *context, const struct newcomer_facts *facts,
			struct disk_added *disk_added)
{
	AUTO(map_free) map_list map = map_read();
	AUTO(collection_free) struct collection collection = { 0 };
	const struct map_entry *entry =
		list_find(each, &map, uuid_equal(&each->uuid, &facts->found_array.super->uuid));

	if (!entry || !foresee(&map, entry->node, facts, &collection) ||
	    hold(context, facts, &(array_list){ 0 }, &collection, IGNORED) < 0)
		return false;
	disk_added->array = subject_of(&collection.array);
	disk_added->added = true;
	disk_added->members = collection.array.members.count;
	disk_added->state =
		collection.foreseen.cause == CAUSE_TOO_FEW ? DISK_ADDED_TOO_FEW : DISK_ADDED_UNSAFE;
	if (!context->dry_run)
		inactivity_remember(&collection.array, collection.foreseen);
	return true;
}

static int arrive(struct context *context, const struct newcomer_facts *facts, struct disk_added *disk_added,
		  struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(collection_free) struct collection collection = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	const struct array *array = &collection.array;

	TRY(lock_scope_begin(context, &scope, err));
	if (hold_unread(context, facts, disk_added))
		return 0;
	TRY(find_array(&facts->found_array.super->uuid, &collection, &arrays, err));

	const bool is_in = array_member_on(array, &facts->device->disk);

	if (array->state != ARRAY_INACTIVE) {
		const int added = is_in ? 0 : hotplug_return(context, facts, array->node, err);

		TRY(added);
		disk_added->array = subject_of(array);
		disk_added->state = DISK_ADDED_RUNNING;
		disk_added->added = added;
		disk_added->members = array->members.count + disk_added->added;
		return facts->is_local ? hotplug_wake(context, array->node, err) : 0;
	}
	if (!is_in)
		TRY(hold(context, facts, &arrays, &collection, err));
	disk_added->array = subject_of(array);
	disk_added->added = !is_in;

	const int result = start_if_ready(context, &collection, facts->insists, disk_added, err);

	if (disk_added->state != DISK_ADDED_STARTED && !context->dry_run) {
		AUTO(member_set_free)
		struct member_set member_set = member_set_scan(&collection.devices, &array->uuid);

		inactivity_remember(array, inactivity_of(&member_set));
	}
	return result;
}

static int choose_super(const struct disk_added_request *request, const struct device *device,
			const struct super **super, struct error *err)
{
	const struct strbuf label = disk_label(&device->disk);

	if (device->read_error)
		return error_errno(err, device->read_error, "cannot read %s", label.text);
	if (!device->disk.number)
		return error_fail(err, "not-a-member", "%s is not a block device", label.text);
	if (request->is_firmware)
		return device->container ? 0
					 : error_fail(err, "not-a-member", "%s has no firmware RAID metadata",
						      label.text);
	list_each (found, &device->supers)
		if (!*super && found->verdict != SUPER_DAMAGED &&
		    (!request->has_version || found->super.version == request->version))
			*super = &found->super;
	if (!*super && device->supers.count && !device->container)
		return error_fail(err, "not-a-member", "%s has no usable md superblock: %s", label.text,
				  device->supers.items[0].verdict == SUPER_DAMAGED
					  ? device->supers.items[0].why.text
					  : "it is of another version");
	if (*super && (*super)->foreign_endian)
		return with_hint(error_refuse(err, "unsupported",
					      "%s is of an array that is in the other byte order",
					      label.text),
				 err, "For what to do: mdkeep assemble %s", uuid_text(&(*super)->uuid).text);
	return 0;
}

/* Only a device that may be assembled is opened, as that writes to it. */
static int open_checksums(struct context *context, const struct disk_added_request *request,
			  struct device *device, struct newcomer_facts *facts, struct error *err)
{
	const struct super *super = NULL;

	if (!device->disk.checksums.mapping[0])
		TRY(check_not_in_use_elsewhere(&facts->found_array, facts->is_local, err));
	TRY(checksums_open_device(context, device, err));
	TRY(choose_super(request, device, &super, err));
	if (!super)
		return error_fail(err, "not-a-member", "%s has no md superblock",
				  disk_label(&device->disk).text);
	conf_treatment_free(&facts->treatment);
	newcomer_match(context, super, facts);
	return 0;
}

static bool is_of_listed_container(struct context *context, const struct device *device)
{
	const struct container *copy = device_container(device);
	const struct conf_array *line = copy && !container_is_loose_spare(copy)
						? mdadm_conf_find_uuid(context_conf(context), &copy->uuid)
						: NULL;

	return line && !line->ignore;
}

static bool is_container(const char *node)
{
	struct array array;

	return after_prefix(node, "md") && md_read_identity(node, &array, IGNORED) == 0 &&
	       array_is_container(&array);
}

int op_incremental(struct context *context, const struct disk_added_request *request,
		   struct disk_added *disk_added, struct error *err)
{
	AUTO(device_free) struct device device = { 0 };
	AUTO(newcomer_facts_free)
	struct newcomer_facts facts = { .device = &device, .insists = request->run };
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	const struct super *super = NULL;

	context->lock_timeout_ms = LOCK_TIMEOUT_MS;
	state_prefer_speed();
	TRY(disk_by_path(request->path, &device.disk, err));
	if (is_container(device.disk.name))
		return container_start_volumes(context, device.disk.name,
					       request->run ? INSISTS : WAITS_FOR_DISKS, disk_added, err);
	/* udev has just read the disk, and has a time limit of its own. No lock is held yet. */
	if (getenv("DEVPATH"))
		probe_supers_untimed(&device);
	else
		probe_supers(&device, 1);
	TRY(choose_super(request, &device, &super, err));
	/* A disk of a mirror shows the md superblock that lies on its volume. */
	if (super && !request->has_version && is_of_listed_container(context, &device))
		super = NULL;
	strings_add(&facts.links, request->path);
	list_each (alias, &request->aliases)
		strings_split(&facts.links, *alias, " ");
	newcomer_match(context, super, &facts);
	TRY(standby_check_arrival(context, &device.disk, super, err));
	TRY(newcomer_check_allowed(context, &facts, err));
	*disk_added = (struct disk_added){ .foreign = super && !facts.is_local };
	if (super && disk_checksums(&device.disk)) {
		TRY(lock_scope_begin(context, &scope, err));
		TRY(open_checksums(context, request, &device, &facts, err));
	}
	if (super)
		return REPLANNING(arrive(context, &facts, disk_added, err));
	if (device.container)
		return container_disk_added(context, &facts, disk_added, err);
	*disk_added = (struct disk_added){ .state = DISK_ADDED_RUNNING, .added = true };
	return hotplug_blank(context, &facts, &disk_added->array, err);
}
