/* Growing a pool: the command makes the slices, and the pool's job does the rest. */
#include "pool/op_job.h"

#include "block/block.h"
#include "engine/gather.h"
#include "grow/plan.h"
#include "os/file.h"

struct growth {
	struct pool pool;
	struct pool_job job;
};

static void growth_free(struct growth *growth)
{
	pool_free(&growth->pool);
	pool_job_free(&growth->job);
}

static int perform(struct context *context, const struct step *step, void *argument, struct error *err)
{
	const struct growth *growth = argument;

	return step->child ? context_run(context, step->child, err)
			   : pool_job_store(&growth->pool.array.uuid, &growth->job, err);
}

static int read_request(const struct uuid *pool, const struct grow_request *request, struct pool_job *job,
			struct error *err)
{
	struct disk disk;

	/* What an earlier command has begun is still to be done. */
	(void)pool_job_read(pool, job, IGNORED);
	job->resize_fs |= request->resize_fs;
	job->despite_faults |= request->despite_faults;
	job->despite_mdadm |= request->despite_mdadm;
	job->despite_initramfs |= request->despite_initramfs;
	if (request->key_file)
		TRY(path_absolute(request->key_file, &job->key_file, err));
	list_each (path, &request->add) {
		TRY(disk_by_path(*path, &disk, err));
		*list_add(&job->disks) = disk;
	}
	return 0;
}

static int check_same_grow(const struct array *pool, const struct grow_request *request, struct error *err)
{
	AUTO(pool_job_free) struct pool_job job = { 0 };
	struct disk named, known;

	TRY(pool_job_read(&pool->uuid, &job, err));

	bool is_same = job.resize_fs || !request->resize_fs;

	list_each (path, &request->add)
		is_same &= disk_by_path(*path, &named, IGNORED) == 0 &&
			   list_any(disk, &job.disks,
				    block_find(disk, &known, IGNORED) == 0 && disk_same(&known, &named));
	return is_same ? 0
		       : with_hint(error_busy(err, "%s is still being grown", printable(pool->name).text),
				   err, "Wait for it: mdkeep wait %s", array_word(pool).text);
}

static int foresee_volume(struct context *context, const struct growth *growth, const char *group,
			  struct resize *resize, struct error *err)
{
	const struct pool *pool = &growth->pool;

	for (uint32_t number = 1; number <= MOST_TIERS; number++)
		resize->will_grow |= tier_new_width(pool, number) > 0;
	if (!resize->will_grow)
		return fill_volume(context, pool, group, resize, err);
	resize->subject = "each tier";
	return resize_contents(context, pool->tiers.items[0].device, resize, err);
}

int op_pool_grow(struct context *context, const char *word, const struct grow_request *request,
		 enum grow_outcome *outcome, struct error *err)
{
	AUTO(arrays_free) array_list tiers = gather_tiers(word);
	AUTO(strings_free) string_list unfinished = { 0 };
	AUTO(growth_free) struct growth growth = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const struct array names = pool_of_tiers(&tiers);
	const enum job_state state = job_state_of(&names, NULL, NULL);
	struct pool *pool = &growth.pool;
	struct strbuf group;

	*outcome = GROW_NOTHING;
	TRY(read_request(&names.uuid, request, &growth.job, err));
	/* The same command again resumes the same grow. */
	if (job_has_record(&names.uuid) && state != JOB_BLOCKED) {
		TRY(check_same_grow(&names, request, err));
		if (!context->dry_run)
			pool_resume(word);
		*outcome = GROW_MOVING;
		return 0;
	}
	TRY(gather_for_growth(word, &growth.job, pool, &group, &unfinished, err));
	/* A half-made tier still holds its slices. */
	if (!unfinished.count)
		TRY(pool_check_idle_slices(pool, &request->overwrite, &growth.job.disks, err));
	slicing_extend(&pool->slicing);
	TRY(pool_check_slicing(pool, err));
	TRY(pool_draft_tables(pool, err));

	AUTO(resize_free) struct resize resize = resize_for(pool, &growth.job);

	TRY(foresee_volume(context, &growth, group.text, &resize, err));
	TRY(plan_pool_grow(pool, &request->overwrite, &resize.steps, &plan, err));
	list_each (note, &resize.notes)
		finding_add_copy(&plan.notes, note);
	TRY(context_run_with(context, &plan, perform, &growth, err));
	if (context->dry_run || !plan.steps.count)
		return 0;
	*outcome = GROW_MOVING;
	pool_resume(word);
	return 0;
}

static int cancel(UNUSED struct context *context, UNUSED const struct step *step, void *pool,
		  struct error *err)
{
	AUTO_CLOSE int lock = job_take_over(pool, err);

	TRY(lock);
	TRY(pool_job_remove(pool, err));
	job_lock_remove(JOB_GROW, pool);
	return 0;
}

int op_pool_cancel(struct context *context, const char *word, struct error *err)
{
	AUTO(arrays_free) array_list tiers = gather_tiers(word);
	AUTO(plan_free) struct plan plan = { 0 };
	struct array pool = pool_of_tiers(&tiers);

	pool.reshaping = list_any(tier, &tiers, tier->reshaping);
	plan_grow_cancel(&pool, job_has_record(&pool.uuid), &plan);
	return context_run_with(context, &plan, cancel, &pool.uuid, err);
}
