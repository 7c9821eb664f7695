/* A pool's job: it takes a grow through the tiers, one at a time, and has their syncs take turns. */
#include "pool/op_job.h"

#include "block/block.h"
#include "block/lvm.h"
#include "config/mdadm_conf.h"
#include "engine/gather.h"
#include "grow/op_resize.h"
#include "md/md.h"
#include "model/checksums.h"
#include "model/drive.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "pool/state.h"
#include "pool/sys.h"

#define LOOK_MS 1000
#define LOCK_TIMEOUT_MS 5000
#define START_TIMEOUT_MS 20000

struct resize resize_for(const struct pool *pool, const struct pool_job *job)
{
	return (struct resize){ .stops_at_volume = !job->resize_fs,
				.key_file = job->key_file.text,
				.again =
					strbuf("mdkeep grow %s --resize-fs", array_word(&pool->array).text) };
}

/* An active volume does not show that every tier runs, as a tier may hold other volumes, or none. */
static int check_group(const struct pool *pool, const char *group, struct error *err)
{
	AUTO(strings_free) string_list missing = { 0 };

	if (*group)
		TRY(lvm_report("vgs", "vg_missing_pv_count", group, &missing, err));
	if (strings_contain(&missing, "0"))
		return 0;
	return with_hint(
		error_refuse(err, "inactive", "not all of %s is running", printable(pool->array.name).text),
		err, "Start it first: mdkeep assemble %s", array_word(&pool->array).text);
}

/* One that is not in the volume group holds nothing yet, and may have been cut short as it was made. */
static bool is_unfinished(const struct array *tier, const string_list *volumes)
{
	struct disk disk;

	return (tier->state == ARRAY_INACTIVE || slots_wanting_a_disk(tier)) && !tier_is_held(tier) &&
	       !list_any(path, volumes,
			 disk_by_path(*path, &disk, IGNORED) < 0 || disk.number == tier->number);
}

int gather_for_growth(const char *word, const struct pool_job *job, struct pool *pool, struct strbuf *group,
		      string_list *unfinished, struct error *err)
{
	AUTO(strings_free) string_list volumes = { 0 };
	struct disk disk;

	TRY(pool_gather(word, pool, err));
	*group = pool_group(&pool->tiers);
	TRY(check_group(pool, group->text, err));
	TRY(lvm_report("vgs", "pv_name", group->text, &volumes, err));
	for (size_t i = pool->tiers.count; i-- > 1;)
		if (is_unfinished(&pool->tiers.items[i], &volumes)) {
			strings_add(unfinished, pool->tiers.items[i].device);
			array_free(&pool->tiers.items[i]);
			list_remove(&pool->tiers, i);
		}
	list_each (joining, &job->disks) {
		TRY(block_find(joining, &disk, err));

		const int index = pool_gather_disk(pool, disk.path, err);

		TRY(index);
		pool->slicing.disks.items[index].is_spare = false;
	}
	return pool_check_growable(pool, job->despite_faults, err);
}

static int widen(struct context *context, const struct pool *pool, const struct array *tier,
		 const struct pool_job *job, struct error *err)
{
	const uint32_t number = pool_tier(&tier->uuid), width = tier_new_width(pool, number);
	struct grow_request request = {
		.level = tier_level(pool->slicing.redundancy, width),
		.disks = width,
		.data_offset = OFFSET_AUTO,
		.despite_faults = job->despite_faults,
		.despite_mdadm = job->despite_mdadm,
		.despite_initramfs = job->despite_initramfs,
	};
	AUTO(strings_free) string_list paths = { 0 };
	enum grow_outcome outcome;
	struct disk slice;

	list_each (disk, &pool->disks) {
		const struct sliced_disk *sliced = pool_sliced(pool, disk);
		const struct member *member = tier_member_on(tier, &disk->device.disk);

		if (sliced->is_spare || !(sliced->has & TIER_BIT(number)) ||
		    (member && member_carries_data(member)))
			continue;
		TRY(pool_slice(disk, number, &slice, err));
		strings_add(&paths, slice.path);
	}
	request.add = paths;
	request.overwrite = slice_overwrite(&paths);

	const int result = op_grow(context, tier->node, &request, &outcome, err);

	strings_free(&request.overwrite.destroy);
	return result;
}

int fill_volume(struct context *context, const struct pool *pool, const char *group, struct resize *resize,
		struct error *err)
{
	list_each (tier, &pool->tiers) {
		if (!lvm_group_of(tier->device).text[0]) {
			strings_addf(&resize->steps, "Add %s to the volume group",
				     printable(tier->name).text);
			if (!resize->acts)
				continue;
			TRY(LVM(err, "vgextend", "--yes", group, tier->device));
		}
		/* What is on the volume is looked at once, when that has all its space. */
		const bool stops = resize->stops_at_volume;

		resize->stops_at_volume |= tier + 1 < pool->tiers.items + pool->tiers.count;
		TRY(resize_contents(context, tier->device, resize, err));
		resize->stops_at_volume = stops;
	}
	return 0;
}

/* Gives 1 if there is more to do. */
static int take_step(struct context *context, const char *word, const struct pool_job *job, struct error *err)
{
	AUTO(strings_free) string_list unfinished = { 0 };
	AUTO(pool_free) struct pool pool = { 0 };
	struct strbuf group;

	TRY(gather_for_growth(word, job, &pool, &group, &unfinished, err));
	list_each (device, &unfinished)
		TRY(op_stop(context, *device, err));
	for (uint32_t number = 1; number <= MOST_TIERS; number++) {
		const struct array *tier = pool_find_tier(&pool, number), *first = pool.tiers.items;
		const struct create_request alike = {
			.checksums = array_checksums(first),
			.saves = mdadm_conf_find_uuid(context_conf(context), &first->uuid) ? TOGGLE_ON
											   : TOGGLE_OFF,
		};

		if (tier && !tier_new_width(&pool, number) && job_state_of(tier, NULL, NULL) == JOB_BLOCKED)
			return op_grow_continue(context, tier->node, NULL, &(enum grow_outcome){ 0 }, err)
				       ?: 1;
		if (tier_new_width(&pool, number))
			return (tier ? widen(context, &pool, tier, job, err)
				     : pool_create_tier(context, &pool, number, &alike, err))
				       ?: 1;
	}

	AUTO(resize_free) struct resize resize = resize_for(&pool, job);

	resize.acts = true;
	return fill_volume(context, &pool, group.text, &resize, err);
}

/* Gives 1 while the kernel, or a tier's own job, is at work. */
static int await_tiers(struct context *context, const array_list *tiers, bool may_retry, struct error *err)
{
	bool is_busy = false;

	list_each (tier, tiers) {
		struct strbuf problem;
		const enum job_state state = job_state_of(tier, NULL, &problem);

		/* After a power loss its job may lack the new slices, which the next step gives it again. */
		if (state == JOB_BLOCKED && !tier->reshaping && may_retry)
			continue;
		if (state == JOB_BLOCKED)
			return error_fail(err, "grow-blocked", "%s: %s", printable(tier->name).text,
					  problem.text);
		if (tier->state == ARRAY_READ_AUTO)
			TRY(op_set_writable(context, tier->node, true, err));
		job_resume(tier);
		is_busy |= state != JOB_NONE || tier->state == ARRAY_READ_ONLY ||
			   (tier->state != ARRAY_INACTIVE &&
			    (array_is_syncing(tier) || array_work_due(tier) != SYNC_IDLE));
	}
	return is_busy;
}

/* Gives 1 if it was stopped before the end. */
static int run_job(struct context *context, const struct uuid *pool, struct error *err)
{
	AUTO(guard_end) struct guard guard = { 0 };
	const struct strbuf word = uuid_text(pool);

	for (unsigned steps = 0; !ending_signal;) {
		AUTO(arrays_free) array_list tiers = gather_tiers(word.text);
		AUTO(pool_job_free) struct pool_job job = { 0 };
		const bool grows = pool_job_read(pool, &job, IGNORED) == 0;

		if (!tiers.count)
			return 1;
		TRY(tiers_take_turns(&guard, &tiers, err));

		const int is_busy =
			grows ? await_tiers(context, &tiers, steps == 0, err) : tiers_contend(&tiers);

		TRY(is_busy);
		if (is_busy) {
			md_await_event(LOOK_MS);
			continue;
		}
		if (!grows)
			return 0;
		if (++steps > 2 * MOST_TIERS)
			return error_fail(err, "stuck", "its tiers do not take their new shapes");

		const int more = take_step(context, word.text, &job, err);

		TRY(more ?: pool_job_remove(pool, err));
		context_forget_conf(context);
	}
	return 1;
}

int op_pool_run(struct context *context, const char *word, struct error *err)
{
	AUTO(arrays_free) array_list tiers = gather_tiers(word);

	if (!tiers.count || context->dry_run)
		return 0;

	const struct uuid pool = pool_of_tier(tiers.items).uuid;

	signals_catch(true);

	AUTO_CLOSE int lock = job_lock_take(JOB_GROW, &pool, LOCK_TIMEOUT_MS, err);

	if (lock == -EBUSY)
		return 0;
	TRY(lock);

	const int result = AS_AGREED(context, run_job(context, &pool, err));

	if (result == 0)
		job_lock_remove(JOB_GROW, &pool);
	else if (result < 0)
		job_lock_note_problem(lock,
				      strbuf("%.*s", (int)strcspn(err->message, "\n"), err->message).text);
	return MIN(result, 0);
}

bool pool_resume(const char *word)
{
	AUTO(arrays_free) array_list tiers = gather_tiers(word);

	if (!tiers.count)
		return false;

	const struct array pool = pool_of_tier(tiers.items);
	const enum job_state state = job_state_of(&pool, NULL, NULL);

	if (state == JOB_RUNNING || (state == JOB_NONE && !tiers_contend(&tiers)))
		return state == JOB_RUNNING;

	/* Whoever waits must find the job, and not the last one's problem. */
	int lock = job_lock_take(JOB_GROW, &pool.uuid, 0, IGNORED);

	close_fd(&lock);
	return job_start(JOB_GROW, &pool.uuid, IGNORED) == 0;
}

/* Until a person acts. */
static bool is_held_up(const struct array *tier)
{
	return tier->state == ARRAY_READ_ONLY || reshape_is_stuck(tier) ||
	       (tier->frozen && job_state_of(tier, NULL, NULL) == JOB_NONE);
}

int op_pool_wait(struct context *context, const char *word, uint64_t deadline_ms, struct error *err)
{
	for (uint64_t next_start = clock_ms() + LOCK_TIMEOUT_MS;;) {
		AUTO(arrays_free) array_list tiers = gather_tiers(word);
		const struct array pool = pool_of_tiers(&tiers);
		const struct array *busy = list_find(
			tier, &tiers, tier->sync.action != SYNC_IDLE && tier->sync.phase == SYNC_RUNNING);
		struct strbuf problem;
		const enum job_state state = job_state_of(&pool, NULL, &problem);

		if (state == JOB_NONE || list_any(tier, &tiers, is_held_up(tier))) {
			context_progress(context, NULL);
			return 0;
		}
		if (state == JOB_BLOCKED)
			return grow_refuse_blocked(&pool, &problem, err);
		if (deadline_ms && clock_ms() >= deadline_ms)
			return error_busy(err, "%s is still at work", printable(pool.name).text);
		if (state == JOB_ORPHANED && clock_ms() >= next_start) {
			pool_resume(word);
			next_start = clock_ms() + START_TIMEOUT_MS;
		}
		if (busy)
			context_progress(context, busy);
		md_await_event(LOOK_MS);
	}
}
