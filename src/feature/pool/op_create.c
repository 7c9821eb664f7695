#include "pool/op_parts.h"

#include "block/integrity.h"
#include "block/lvm.h"
#include "engine/gather.h"
#include "model/checksums.h"
#include "os/clock.h"

#include <unistd.h>

struct creation {
	const struct create_request *request;
	struct pool pool;
	struct lock_scope scope;
	udev_holds holds;
};

/* udev's rules wait for the lock, and LVM waits for them. */
static void release_locks(struct creation *creation)
{
	udev_holds_free(&creation->holds);
	lock_scope_end(&creation->scope);
}

static void creation_free(struct creation *creation)
{
	release_locks(creation);
	pool_free(&creation->pool);
}

static int make_volume(const char *name, const struct uuid *uuid, struct error *err)
{
	AUTO(arrays_free) array_list tiers = gather_tiers(uuid_text(uuid).text);
	AUTO(strings_free) string_list volumes = { 0 };

	list_each (tier, &tiers)
		if (!lvm_group_of(tier->device).text[0])
			TRY(tier == tiers.items
				    ? LVM(err, "vgcreate", "--yes", "-s", "1M", name, tier->device)
				    : LVM(err, "vgextend", "--yes", name, tier->device));
	TRY(lvm_report("lvs", "lv_name", name, &volumes, err));
	return volumes.count ? 0 : LVM(err, "lvcreate", "--yes", "-l", "100%FREE", "-n", POOL_VOLUME, name);
}

static int make_tiers(struct context *context, struct creation *creation, struct error *err)
{
	const struct pool *pool = &creation->pool;

	for (uint32_t number = 1; number <= MOST_TIERS; number++)
		if (slicing_tier_bytes(&pool->slicing, number) && !pool_find_tier(pool, number))
			TRY(pool_create_tier(context, pool, number, creation->request, err));
	release_locks(creation);
	return make_volume(pool->array.name, &pool->array.uuid, err);
}

static int perform(struct context *context, const struct step *step, void *argument, struct error *err)
{
	struct creation *creation = argument;

	if ((step->child ? context_run(context, step->child, err) : make_tiers(context, creation, err)) == 0)
		return 0;
	if (context->undo_ids.count) {
		err->kind = ERROR_FAILED;
		error_set_hint(
			err,
			"Repeat the command. If it is refused: mdkeep destroy %s, and repeat it with --wipe.",
			array_word(&creation->pool.array).text);
	}
	return -EIO;
}

static int refuse_taken(const char *name, const char *by, struct error *err)
{
	return with_hint(
		error_refuse(err, "name-taken", "the name %s is that of %s", shell_word(name).text, by), err,
		"Choose another name.");
}

static int begin_anew(const struct create_request *request, uint32_t redundancy, struct pool *pool,
		      struct error *err)
{
	AUTO(strings_free) string_list groups = { 0 };
	AUTO(array_free) struct array tier = { 0 };
	const char *name = request->target;

	if (gather_array(name, &tier, IGNORED) == 0)
		return refuse_taken(name, "a running array", err);
	if (lvm_report("vgs", "vg_name", NULL, &groups, err) < 0)
		return with_hint(error_prefix(err, "a pool needs LVM"), err, "Install the package lvm2.");
	if (strings_contain(&groups, name))
		return refuse_taken(name, "a volume group", err);
	if (access(strbuf("/dev/%s", name).text, F_OK) == 0)
		return refuse_taken(name, "something in /dev", err);
	TRY(random_fill(&tier.uuid, sizeof(tier.uuid), err));
	tier.uuid = pool_new_uuid(&tier.uuid, redundancy);
	STRING_SET(tier.name, tier_name(name, 1).text);
	pool->array = pool_of_tier(&tier);
	pool->slicing.redundancy = redundancy;
	return 0;
}

static int gather_disks(const struct create_request *request, struct pool *pool, struct error *err)
{
	const bool exists = pool->tiers.count;
	const size_t known = pool->disks.count;
	uint64_t named = 0;

	list_each (member, &request->members) {
		const int index = pool_gather_disk(pool, member->path, err);

		TRY(index);
		if (exists && (size_t)index >= known)
			return refuse_taken(request->target, "a pool of other disks", err);
		if (named & UINT64_C(1) << index % MOST_POOL_DISKS)
			return error_usage(err, "%s is named twice", printable(member->path).text);
		named |= UINT64_C(1) << index % MOST_POOL_DISKS;
		pool->slicing.disks.items[index].is_spare = member->role == NEW_SPARE;
	}
	if (exists)
		return 0;
	slicing_extend(&pool->slicing);
	list_each (disk, &pool->slicing.disks)
		for (uint32_t number = 1; number <= MOST_TIERS; number++)
			if (disk->is_spare)
				slicing_give(&pool->slicing, disk, number);
	return pool_check_slicing(pool, err) ?: pool_draft_tables(pool, err);
}

/* Where LVM cannot tell, its signature on a tier counts as a volume. */
static bool has_volume(const struct pool *pool)
{
	list_each (tier, &pool->tiers) {
		AUTO(strings_free) string_list volumes = { 0 };
		AUTO(device_free) struct device device = { 0 };

		if (gather_device(tier->device, PROBE_DEEP, &device, IGNORED) < 0 || device.read_error ||
		    (device.contents.count &&
		     (lvm_report("pvs", "lv_name", tier->device, &volumes, IGNORED) < 0 || volumes.count)))
			return true;
	}
	return false;
}

int op_pool_create(struct context *context, const struct create_request *request, uint32_t redundancy,
		   struct error *err)
{
	AUTO(creation_free) struct creation creation = { .request = request };
	AUTO(plan_free) struct plan plan = { 0 };
	struct pool *pool = &creation.pool;

	TRY(pool_check_request(request, redundancy, err));
	if (request->checksums && !context->dry_run)
		TRY(integrity_load(err));
	TRY(lock_scope_begin(context, &creation.scope, err));
	TRY(word_is_pool(request->target) ? pool_gather(request->target, pool, err)
					  : begin_anew(request, redundancy, pool, err));
	if (pool->slicing.redundancy != redundancy ||
	    list_any(tier, &pool->tiers,
		     tier->state == ARRAY_INACTIVE || array_checksums(tier) != request->checksums))
		return refuse_taken(request->target, "another pool", err);
	TRY(gather_disks(request, pool, err));
	/* A tier that seems to be missing from a finished pool must never be made anew. */
	if (has_volume(pool))
		plan_create_nothing(&pool->array, &plan);
	else
		TRY(pool_check_idle_slices(pool, &request->overwrite, NULL, err)
			    ?: plan_pool_create(pool, request, &plan, err));
	creation.holds = pool_hold_off_udev(context, pool);
	TRY(context_run_with(context, &plan, perform, &creation, err));
	if (!context->dry_run)
		pool_resume(request->target);
	return 0;
}
