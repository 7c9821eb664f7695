#include "engine/owner.h"

#include "block/probe.h"
#include "block/stack.h"
#include "engine/claim.h"
#include "engine/gather.h"
#include "engine/hooks.h"
#include "engine/job.h"
#include "engine/links.h"
#include "md/md.h"
#include "md/quirk.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/lock_file.h"
#include "state/lease.h"

#include <signal.h>
#include <sys/file.h>

#define START_TIMEOUT_MS 15000
#define START_POLL_MS 8
#define END_TIMEOUT_MS 30000

struct pin {
	struct uuid array;
	int lock;
};

static _Thread_local LIST(struct pin) pins;

static int pin(const struct uuid *array, struct error *err)
{
	struct backoff backoff = backoff_for(END_TIMEOUT_MS);
	int lock;

	if (list_any(known, &pins, uuid_equal(&known->array, array)))
		return 0;
	while ((lock = lease_lock(array, LOCK_SH | LOCK_NB)) == -EWOULDBLOCK && backoff_wait(&backoff))
		continue;
	if (lock < 0)
		return error_errno(err, lock, "cannot lock the lease of %s", uuid_text(array).text);
	*list_add(&pins) = (struct pin){ *array, lock };
	return 0;
}

struct strbuf owner_find_node(const struct uuid *array)
{
	AUTO(strings_free) string_list nodes = md_nodes();
	AUTO(map_free) map_list map = map_read();

	list_each (node, &nodes) {
		AUTO(array_free) struct array known = { 0 };

		if (md_read_identity(*node, &known, IGNORED) < 0)
			continue;
		links_name(&map, &known);
		if (uuid_equal(&known.uuid, array))
			return strbuf("%s", *node);
	}
	return (struct strbuf){ 0 };
}

void owner_halt_writes(const char *node)
{
	uint64_t held_to;

	if (md_get_u64(node, "suspend_hi", &held_to) == 0 && held_to == INT64_MAX)
		return;
	md_write(node, "safe_mode_delay", "0");
	md_write(node, "suspend_lo", "0");
	md_write(node, "suspend_hi", strbuf("%" PRId64, INT64_MAX).text);
	/* A sync that runs takes no lower limit. Ending it costs one write of the superblocks. */
	if (md_write(node, "sync_max", "0") == -EBUSY)
		md_write(node, "sync_action", "frozen");
	md_write(node, "bitmap/time_base", "100000");
}

static int refuse_displaced(const char *owner, struct error *err)
{
	return with_hint(
		error_refuse(err, code_name(CODE_OWNED_ELSEWHERE),
			     "the host %s has taken this shared array, so nothing here may write to it",
			     printable(owner).text),
		err, "Reset this host without a shutdown, which would write: " RESET_COMMAND);
}

static int start_heartbeat(const struct uuid *array, struct lease *lease, struct error *err)
{
	struct backoff backoff = backoff_for(START_TIMEOUT_MS);

	lease->heartbeat = 0;
	lease->beat_ms = clock_ms();
	TRY(lease_store(array, lease, err));
	TRY(job_start(JOB_HEARTBEAT, array, err));
	do {
		AUTO(lease_free) struct lease now = { 0 };

		if (lease_read(array, &now) && now.heartbeat)
			return now.is_displaced ? refuse_displaced(now.owner, err) : 0;
		/* A failover waits for this. */
		backoff.pause_ms = START_POLL_MS;
	} while (backoff_wait(&backoff));
	return with_hint(error_fail(err, "no-heartbeat", "the heartbeat of the shared array has not started"),
			 err, "See what it says: mdkeep heartbeat %s", uuid_text(array).text);
}

/*
 * Claims the array on these members and starts its heartbeat, unless that is done. The host keeps it until
 * the outermost lock scope ends, and from then on while the kernel has the array.
 */
static int owner_take(struct context *context, const struct uuid *array, const disk_list *members,
		      struct error *err)
{
	AUTO(lease_free) struct lease lease = { 0 };
	struct ownership own, former;

	TRY(pin(array, err));
	if (lease_read(array, &lease) && lease_has_process(&lease))
		return lease.is_displaced ? refuse_displaced(lease.owner, err) : 0;
	TRY(claim_make(context, members, &own, &former, err));
	lease_free(&lease);
	lease = (struct lease){ .epoch = own.epoch };
	STRING_SET(lease.owner, own.host);
	list_each (disk, members)
		strings_add(&lease.disks, disk->name);
	/* What this host has stored itself is as new as the notes, and whole. */
	if (own.notes[0] && !streq(former.host, own.host))
		CALL_ARRAY_HOOKS(take_notes, array, own.notes);
	return start_heartbeat(array, &lease, err);
}

/* Empty unless one of them has the mark. */
static disk_list members_among(const struct uuid *array, const device_list *devices)
{
	disk_list members = { 0 };
	bool is_marked = false;

	list_each (device, devices) {
		const struct super *super = device_own_super(device, array);

		if (super)
			*list_add(&members) = device->disk;
		is_marked |= super && super->is_shared;
	}
	if (!is_marked)
		list_clear(&members);
	return members;
}

int owner_await(struct context *context, const struct uuid *array, const device_list *devices,
		struct error *err)
{
	AUTO(disk_list_free) disk_list members = members_among(array, devices);
	AUTO(disk_list_free) disk_list all = { 0 };

	list_each (device, devices)
		if (list_any(found, &device->supers, found->super.is_shared))
			*list_add(&all) = device->disk;
	if (all.count > members.count)
		claim_observe(&all);
	return WITH_LOCK_LENT(claim_check(context, &members, err));
}

int owner_take_devices(struct context *context, const struct uuid *array, const device_list *devices,
		       struct error *err)
{
	AUTO(disk_list_free) disk_list members = members_among(array, devices);

	if (!members.count)
		return 0;
	return context->dry_run ? claim_check(context, &members, err)
				: owner_take(context, array, &members, err);
}

int owner_check_devices(struct context *context, const device_list *devices, struct error *err)
{
	AUTO(plan_free) struct plan probe = { 0 };

	list_each (device, devices)
		plan_target(&probe, device);
	return owner_check_plan(context, &probe, err);
}

static void add_members(const char *node, disk_list *members)
{
	AUTO(layers_free) layer_list below = stack_below(node, STACK_NEXT);
	struct disk disk;

	list_each (layer, &below)
		if (disk_by_name(layer->name, &disk) && !list_any(known, members, disk_same(known, &disk)))
			*list_add(members) = disk;
}

int owner_guard(struct context *context, const struct array *array, struct error *err)
{
	AUTO(disk_list_free) disk_list members = { 0 };
	AUTO(lease_free) struct lease lease = { 0 };
	struct ownership rival;
	bool is_silent;

	if (context->dry_run)
		return 0;
	/* It keeps its epoch, by which it will see that another host has had the array meanwhile. */
	if (lease_read(&array->uuid, &lease))
		return lease.is_displaced          ? refuse_displaced(lease.owner, err)
		       : lease_has_process(&lease) ? 0
						   : start_heartbeat(&array->uuid, &lease, err);
	add_members(array->node, &members);

	const int result = owner_take(context, &array->uuid, &members, err);

	if (result >= 0 || !code_is(err->code, CODE_OWNED_ELSEWHERE) ||
	    !claim_peek(&members, &rival, &is_silent))
		return result;
	owner_halt_writes(array->node);
	lease.is_displaced = true;
	STRING_SET(lease.owner, rival.host);
	return start_heartbeat(&array->uuid, &lease, err);
}

static bool await_end(const struct uuid *array, int signal)
{
	struct backoff backoff = backoff_for(END_TIMEOUT_MS);

	do {
		AUTO(lease_free) struct lease lease = { 0 };

		if (!lease_read(array, &lease) || !lease_has_process(&lease))
			return true;
		kill(lease.heartbeat, signal);
	} while (backoff_wait(&backoff));
	return false;
}

int owner_resign(const struct uuid *array, struct error *err)
{
	if (!await_end(array, SIGTERM))
		return error_busy(err, "the heartbeat of the array does not end");
	lease_remove(array);
	return 0;
}

static int check_partitions(struct context *context, const struct disk *disk, struct error *err)
{
	AUTO(table_entries_free) table_entry_list entries = { 0 };
	AUTO(disk_list_free) disk_list partitions = { 0 };

	if (disk->number != disk->whole || probe_partitions(disk, &entries) <= 0)
		return 0;
	list_each (entry, &entries) {
		struct disk *partition = list_add(&partitions);

		*partition = *disk;
		partition->start_sector = entry->extent.start;
	}
	claim_observe(&partitions);
	list_each (partition, &partitions)
		TRY(claim_check(context, &(disk_list){ partition, 1, 1 }, err));
	return 0;
}

int owner_check_plan(struct context *context, const struct plan *plan, struct error *err)
{
	AUTO(disk_list_free) disk_list marked = { 0 };
	AUTO(lease_free) struct lease lease = { 0 };

	/* Even a stop writes: the bitmap, and the journal of any checksums. */
	if (plan->ref.is_running && plan->ref.has_owner && plan->steps.count &&
	    lease_read(&plan->ref.uuid, &lease) && lease.is_displaced)
		return refuse_displaced(lease.owner, err);
	list_each (target, &plan->targets) {
		const struct uuid *array = &target->shared_array;

		if (target->has_partitions && !target->shared)
			TRY(check_partitions(context, &target->disk, err));
		if (uuid_is_null(array))
			continue;
		list_each (other, &plan->targets)
			if (uuid_equal(&other->shared_array, array))
				*list_add(&marked) = other->disk;
		if (disk_same(marked.items, &target->disk))
			TRY(claim_check(context, &marked, err));
		list_clear(&marked);
	}
	return 0;
}

/* It is the heartbeat that releases the array, so one that has died is needed once more. */
static int prepare_release(const struct uuid *array, struct error *err)
{
	AUTO(lease_free) struct lease lease = { 0 };

	TRY(pin(array, err));
	if (!lease_read(array, &lease) || lease_has_process(&lease) ||
	    start_heartbeat(array, &lease, err) == 0)
		return 0;
	return code_is(err->code, CODE_OWNED_ELSEWHERE) ? -EPERM : 0;
}

static bool is_marked(const struct plan *plan)
{
	/* What a create finds on its disks is of the array that it overwrites. */
	return plan->ref.has_owner ||
	       (!streq(plan->operation, "create") && !uuid_is_null(&plan->ref.uuid) &&
		list_any(target, &plan->targets, uuid_equal(&target->shared_array, &plan->ref.uuid)));
}

int owner_before_step(struct context *context, const struct plan *plan, const struct step *step,
		      struct error *err)
{
	AUTO(disk_list_free) disk_list members = { 0 };

	if (step->kind == STEP_STOP && plan->ref.has_owner)
		return prepare_release(&plan->ref.uuid, err);
	if ((step->kind != STEP_ATTACH && step->kind != STEP_START) || plan->ref.is_running ||
	    !is_marked(plan))
		return 0;
	list_each (other, &plan->steps)
		if (other->kind == STEP_ATTACH)
			*list_add(&members) = plan->targets.items[other->target].disk;
	add_members(plan->ref.node, &members);
	return owner_take(context, &plan->ref.uuid, &members, err);
}

void owner_settle(void)
{
	list_each (each, &pins)
		close_fd(&each->lock);
	list_each (each, &pins)
		if (!owner_find_node(&each->array).text[0] && await_end(&each->array, SIGUSR1))
			lease_remove(&each->array);
	list_clear(&pins);
}
