/* A pool's disks come and go with all their slices. */
#include "pool/op_parts.h"

#include "block/disk.h"
#include "block/partitions.h"
#include "engine/gather.h"
#include "model/drive.h"
#include "plan/loss_check.h"
#include "verdict/report.h"

bool pool_takes_disk(const struct swap_request *request)
{
	AUTO(array_free) struct array array = { 0 };
	struct disk disk;

	return request->options->mode != ADD_JOURNAL && disk_by_path(request->path, &disk, IGNORED) == 0 &&
	       disk_can_be_partitioned(&disk) &&
	       (gather_array(request->array, &array, IGNORED) == 0 ? pool_tier(&array.uuid) > 0
								   : word_is_pool(request->array));
}

/* A slice, present or remembered, of the disk that the word names; or NULL. */
static const struct disk *slice_named(const array_list *tiers, const char *array, const char *word)
{
	const struct array *named = list_find(tier, tiers, array_is_called(tier, array));
	const struct member *member = NULL;
	uint32_t slot;

	/* Each tier has its own order of disks. */
	if (parse_u32(after_prefix(word, "slot:") ?: word, &slot) && named) {
		const struct vacancy *vacancy = list_find(each, &named->vacancies, each->slot == (int)slot);

		if (gather_member(named, word, &member, IGNORED) == 0)
			return member ? &member->disk : vacancy ? &vacancy->last_disk : NULL;
	}
	list_each (tier, tiers) {
		const struct disk *slice = partition_named(tier, word);

		if (slice)
			return slice;
		if (strchr(word, '/') && gather_member(tier, word, &member, IGNORED) == 0 && member)
			return &member->disk;
	}
	return NULL;
}

static const struct member *member_on_drive(const struct array *tier, const struct disk *slice)
{
	return slice ? list_find(member, &tier->members, disks_share_drive(&member->disk, slice)) : NULL;
}

/* An empty slot whose disk is not on record may have had the same one. */
static uint64_t tiers_on_drive(const struct pool *pool, const struct disk *slice)
{
	const bool is_absent =
		!list_any(tier, &pool->tiers,
			  member_on_drive(tier, slice) && member_carries_data(member_on_drive(tier, slice)));
	uint64_t tiers = 0;

	list_each (tier, &pool->tiers)
		if (member_on_drive(tier, slice) ||
		    (slots_wanting_a_disk(tier) &&
		     list_any(vacancy, &tier->vacancies,
			      vacancy->last_disk.path[0] ? disks_share_drive(&vacancy->last_disk, slice)
							 : is_absent)))
			tiers |= TIER_BIT(pool_tier(&tier->uuid));
	return tiers;
}

static int refuse_stranger(const struct array *pool, const char *word, struct error *err)
{
	return with_hint(error_refuse(err, code_name(CODE_NO_SUCH_MEMBER), "%s is not a disk of %s",
				      shell_word(word).text, printable(pool->name).text),
			 err, "Name it by its path or serial number. To see them: mdkeep status %s",
			 array_word(pool).text);
}

/*
 * Else the old disk would be pulled while a tier still needs it. A grow may have slices that are in no tier
 * yet.
 */
static int check_all_run(const struct pool *pool, struct error *err)
{
	for (uint32_t number = 1; number <= MOST_TIERS && !job_has_record(&pool->array.uuid); number++) {
		const struct array *tier = pool_find_tier(pool, number);

		if (tier ? tier->state == ARRAY_INACTIVE
			 : slicing_width(&pool->slicing, number) && !tier_is_held(pool->tiers.items))
			return with_hint(
				error_refuse(err, "inactive", "tier %" PRIu32 " of %s is not running", number,
					     printable(pool->array.name).text),
				err, "Start it first: mdkeep assemble %s", array_word(&pool->array).text);
	}
	return 0;
}

static int join(struct context *context, const struct array *tier, const struct member *old,
		const struct disk *slice, const struct add_options *given, struct error *err)
{
	AUTO(strings_free) string_list paths = { 0 };
	struct add_options options = *given;
	int result;

	strings_add(&paths, slice->path);
	options.overwrite = slice_overwrite(&paths);
	if (old && old->state != MEMBER_SPARE && !disk_same(&old->disk, slice))
		result = op_replace(context, tier->node, old->disk.name, slice->path, &options, err);
	else
		result = op_add(context, tier->node, slice->path, &options, err);
	if (result == 0 && old && old->state == MEMBER_SPARE)
		result = op_remove(context, tier->node, old->disk.name, err);
	strings_free(&options.overwrite.destroy);
	return result;
}

int op_pool_swap(struct context *context, const struct swap_request *request, string_list *nodes,
		 struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(pool_free) struct pool pool = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	struct disk slice;

	TRY(lock_scope_begin(context, &scope, err));
	TRY(pool_gather(request->array, &pool, err));

	const int index = pool_gather_disk(&pool, request->path, err);

	TRY(index);

	const struct pool_disk *disk = &pool.disks.items[index];
	const struct disk *old = request->old ? slice_named(&pool.tiers, request->array, request->old) : NULL;
	uint64_t tiers = old ? tiers_on_drive(&pool, old) : 0;

	if (request->old && !old && pool_sliced(&pool, disk)->is_spare)
		return refuse_stranger(&pool.array, request->old, err);
	if (old && !old->gone && old->whole == disk->device.disk.number &&
	    !pool_sliced(&pool, disk)->is_spare)
		return error_refuse(err, code_name(CODE_IN_USE), "%s cannot replace itself",
				    disk_label(&disk->device.disk).text);
	TRY(check_all_run(&pool, err));
	TRY(pool_check_idle_slices(&pool, &request->options->overwrite, NULL, err));
	TRY(pool_choose_slices(&pool, disk, &tiers, err));
	TRY(pool_check_slicing(&pool, err));
	TRY(pool_draft_tables(&pool, err));
	TRY(plan_pool_disk(&pool, disk, tiers, &request->options->overwrite, &plan, err));

	AUTO(udev_holds_free) udev_holds holds = pool_hold_off_udev(context, &pool);

	if (plan.steps.count)
		TRY(context_run(context, &plan, err));
	if (context->dry_run && plan.steps.count)
		return 0;
	list_each (tier, &pool.tiers) {
		if (!(tiers & TIER_BIT(pool_tier(&tier->uuid))))
			continue;
		if ((pool_slice(disk, pool_tier(&tier->uuid), &slice, err)
			     ?: join(context, tier, member_on_drive(tier, old), &slice, request->options,
				     err)) < 0) {
			err->kind = plan.steps.count || nodes->count ? ERROR_FAILED : err->kind;
			return error_prefix(err, "%s did not take its slice", printable(tier->name).text);
		}
		strings_add(nodes, tier->node);
	}
	if (!context->dry_run)
		pool_resume(uuid_text(&pool.array.uuid).text);
	return 0;
}

/* No tier is changed unless all can be. */
static int change_disk(struct context *context, const char *word, const char *which,
		       typeof(plan_fail) *planner, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const bool fails = planner == plan_fail;

	TRY(lock_scope_begin(context, &scope, err));

	AUTO(arrays_free) array_list tiers = gather_tiers(word);

	if (!tiers.count)
		return error_fail(err, "stopped", "%s was stopped meanwhile", shell_word(word).text);

	const struct array pool = pool_of_tier(tiers.items);
	const struct disk *slice = slice_named(&tiers, word, which);

	if (!slice && (fails || gather_disk(which, &(struct disk){ 0 }, IGNORED) < 0))
		return refuse_stranger(&pool, which, err);
	list_each (tier, &tiers) {
		AUTO(plan_free) struct plan child = { 0 };

		if (!member_on_drive(tier, slice))
			continue;
		TRY(planner(tier, member_on_drive(tier, slice), &child, err));
		if (loss_check_applies(&child))
			TRY(loss_check_plan(tier, context->accepts_loss, &child, err));
		list_each (warning, &child.warnings)
			finding_name_pool(warning, tier, &pool);
		plan_take_warnings(&plan, &child);
		if (child.steps.count)
			plan_nest(&plan, STEP_PLAN, &child);
	}
	plan_pool_change(&pool, which, fails, &plan);
	return context_run(context, &plan, err);
}

int op_pool_fail(struct context *context, const char *word, const char *disk, struct error *err)
{
	return REPLANNING(change_disk(context, word, disk, plan_fail, err));
}

int op_pool_remove(struct context *context, const char *word, const char *disk, struct error *err)
{
	return REPLANNING(change_disk(context, word, disk, plan_remove, err));
}
