#include "pool/plan.h"

#include "model/checksums.h"
#include "model/drive.h"
#include "plan/partitions.h"
#include "verdict/health.h"

struct array pool_of_tiers(const array_list *tiers)
{
	return tiers->count ? pool_of_tier(tiers->items) : (struct array){ 0 };
}

const struct array *pool_find_tier(const struct pool *pool, uint32_t number)
{
	return list_find(tier, &pool->tiers, pool_tier(&tier->uuid) == number);
}

const struct member *tier_member_on(const struct array *tier, const struct disk *whole)
{
	return list_find(member, &tier->members, !member->disk.gone && member->disk.whole == whole->number);
}

struct sliced_disk *pool_sliced(const struct pool *pool, const struct pool_disk *disk)
{
	return &pool->slicing.disks.items[disk - pool->disks.items];
}

partition_list pool_new_slices(const struct pool *pool, struct pool_disk *disk)
{
	const struct sliced_disk *sliced = pool_sliced(pool, disk);
	uint64_t start = sliced->free_start;
	partition_list slices = { 0 };

	for (uint32_t number = 1; number <= MOST_TIERS; number++) {
		if (!(sliced->gets & TIER_BIT(number)))
			continue;

		struct partition *slice = list_add(&slices);

		*slice = (struct partition){ .start_bytes = start,
					     .bytes = pool->slicing.slice_bytes[number] };
		STRING_SET(slice->name, slice_name(&pool->array.uuid, number).text);
		disk->slice_start[number] = start;
		start += slice->bytes;
	}
	return slices;
}

void pool_free(struct pool *pool)
{
	list_each (disk, &pool->disks) {
		device_free(&disk->device);
		partition_table_free(&disk->table);
	}
	list_clear(&pool->disks);
	arrays_free(&pool->tiers);
	slicing_free(&pool->slicing);
}

int pool_check_request(const struct create_request *request, uint32_t redundancy, struct error *err)
{
	const size_t count = list_sum(size_t, member, &request->members, member->role == NEW_ACTIVE);

	if (redundancy < 1 || redundancy > 2)
		return error_usage(err, "--redundancy takes 1 or 2");
	if (list_any(member, &request->members, member->role == NEW_MISSING))
		return error_usage(err, "a pool needs all its disks, as their sizes decide its tiers");
	if (count <= redundancy || request->members.count > MOST_POOL_DISKS)
		return error_usage(
			err, "a pool that survives the loss of %" PRIu32 " has from %" PRIu32 " to %d disks",
			redundancy, redundancy + 1, MOST_POOL_DISKS);
	TRY(name_check_new(request->target, err));
	if (name_check_new(tier_name(request->target, MOST_TIERS).text, err) < 0)
		return error_prefix(err, "its tiers are named after it");
	return 0;
}

int pool_check_slicing(const struct pool *pool, struct error *err)
{
	list_each (disk, &pool->disks) {
		const struct disk *own = &disk->device.disk, *first = &pool->disks.items[0].device.disk;

		if (own->block_bytes != first->block_bytes)
			return with_hint(error_refuse(err, code_name(CODE_MIXED_BLOCKS),
						      "%s has %" PRIu32 "-byte blocks, and %s has %" PRIu32,
						      disk_label(own).text, own->block_bytes,
						      disk_label(first).text, first->block_bytes),
					 err,
					 "LVM joins only tiers with the same block size. Use disks that are "
					 "alike in that.");
		if (disk->is_new && !pool_sliced(pool, disk)->has)
			return with_hint(
				error_refuse(
					err, "too-small", "%s has no room for a slice of %s",
					disk_label(own).text,
					size_text(pool->slicing.slice_bytes[1] ?: LEAST_SLICE_BYTES).text),
				err, "Use a larger disk.");
	}
	return 0;
}

static int plan_slices(const struct pool *pool, const struct pool_disk *disk, const struct overwrite *rules,
		       struct plan *plan, struct error *err)
{
	const struct strbuf label = disk_label(&disk->device.disk);
	const unsigned count = (unsigned)__builtin_popcountll(pool_sliced(pool, disk)->gets);

	if (disk->is_new)
		TRY(plan_clear_disk(&disk->device, rules, plan, err));
	plan_begin(plan, disk->is_new ? "slice" : OPERATION_PARTITION, "Partition %s for the pool %s",
		   label.text, printable(pool->array.name).text);
	if (disk->table.pieces.count)
		step_describe(
			(disk->is_new ? plan_table : plan_table_in_use)(plan, &disk->device, &disk->table),
			disk->is_new ? "Write a GPT with %u slice%s to %s" : "Add %u slice%s to %s", count,
			plural(count), label.text);
	return 0;
}

static int plan_all_slices(const struct pool *pool, const struct overwrite *rules, struct plan *plan,
			   struct error *err)
{
	list_each (disk, &pool->disks) {
		AUTO(plan_free) struct plan child = { 0 };

		if (!disk->table.pieces.count)
			continue;
		TRY(plan_slices(pool, disk, rules, &child, err));
		plan_take_warnings(plan, &child);
		plan_nest(plan, STEP_PLAN, &child);
	}
	return 0;
}

static void describe_tier(const struct pool *pool, uint32_t number, uint32_t width, struct plan *plan)
{
	const struct array *tier = pool_find_tier(pool, number);
	const bool exists = tier && tier->state != ARRAY_INACTIVE;
	const enum level level = tier_level(pool->slicing.redundancy, width);
	const struct strbuf name = printable(tier_name(pool->array.name, number).text);

	step_describe(plan_stage_named(plan, exists ? "reshape" : "create"),
		      "%s %s %s %s of %" PRIu32 " slices of %s", exists ? "Reshape" : "Create", name.text,
		      exists ? "into a" : "as a", level_name(level), width,
		      size_text(pool->slicing.slice_bytes[number]).text);
	if (exists && tier->shape.level == LEVEL_RAID1 && level == LEVEL_RAID6) {
		finding_add(
			&plan->warnings, code_name(CODE_REDUNDANCY), NULL,
			"On its way from raid1 to raid6, the redundancy of %s drops from two disks to one.",
			name.text);
		plan_raise_risk(plan, RISK_REDUNDANCY);
	}
}

static void note_unused(const struct pool *pool, struct plan *plan)
{
	const uint64_t unused = slicing_unused(&pool->slicing);

	if (unused)
		finding_add(&plan->notes, "unused", NULL,
			    "%s stays unused, until %" PRIu32 " disks have room to spare.",
			    size_text(unused).text, pool->slicing.redundancy + 1);
}

int plan_pool_create(const struct pool *pool, const struct create_request *request, struct plan *plan,
		     struct error *err)
{
	const struct strbuf name = printable(pool->array.name);

	plan_begin(plan, "create", "Create pool %s: about %s, and any %s can fail", name.text,
		   size_text(slicing_capacity(&pool->slicing)).text,
		   pool->slicing.redundancy == 1 ? "one disk" : "two disks");
	plan->ref.uuid = pool->array.uuid;
	TRY(plan_all_slices(pool, &request->overwrite, plan, err));
	for (uint32_t number = 1; number <= MOST_TIERS; number++)
		if (slicing_tier_bytes(&pool->slicing, number) && !pool_find_tier(pool, number))
			describe_tier(pool, number, slicing_width(&pool->slicing, number), plan);
	step_describe(plan_stage_named(plan, "volume"), "Join the tiers in the LVM volume %s",
		      printable(pool->array.device).text);
	note_unused(pool, plan);
	return 0;
}

uint32_t tier_new_width(const struct pool *pool, uint32_t number)
{
	const struct array *tier = pool_find_tier(pool, number);
	const uint32_t width = slicing_width(&pool->slicing, number);

	if (!slicing_tier_bytes(&pool->slicing, number))
		return 0;
	return !tier || tier->state == ARRAY_INACTIVE || width > tier->shape.disks ? width : 0;
}

int plan_pool_grow(const struct pool *pool, const struct overwrite *rules, const string_list *last_steps,
		   struct plan *plan, struct error *err)
{
	const struct strbuf name = printable(pool->array.name);

	plan->ref.uuid = pool->array.uuid;
	TRY(plan_all_slices(pool, rules, plan, err));
	for (uint32_t number = 1; number <= MOST_TIERS; number++)
		if (tier_new_width(pool, number))
			describe_tier(pool, number, tier_new_width(pool, number), plan);
	list_each (text, last_steps)
		step_describe(plan_stage_named(plan, "volume"), "%s", *text);
	plan_begin(plan, "grow",
		   plan->steps.count ? "Grow the pool %s to about %s"
				     : "%s already has all that its disks can give, about %s",
		   name.text, size_text(slicing_capacity(&pool->slicing)).text);
	plan->effect = EFFECT_BEGUN;
	note_unused(pool, plan);
	return 0;
}

int plan_pool_disk(const struct pool *pool, const struct pool_disk *disk, uint64_t tiers,
		   const struct overwrite *rules, struct plan *plan, struct error *err)
{
	TRY(plan_slices(pool, disk, rules, plan, err));
	list_each (tier, &pool->tiers) {
		const bool joins = tiers & TIER_BIT(pool_tier(&tier->uuid));

		if (joins) {
			TRY(array_check_rebuildable(tier, err));
			finding_add(&plan->notes, "partition", NULL, "A slice then joins %s.",
				    printable(tier->name).text);
		}
		if (!joins && slots_wanting_a_disk(tier))
			finding_add(&plan->warnings, "not-served",
				    strbuf("mdkeep add %s NEW-DISK", array_word(&pool->array).text).text,
				    "%s still lacks a disk afterwards.", printable(tier->name).text);
	}
	return 0;
}

int pool_choose_slices(const struct pool *pool, const struct pool_disk *disk, uint64_t *tiers,
		       struct error *err)
{
	struct sliced_disk *sliced = pool_sliced(pool, disk);
	const bool is_wanted = list_any(tier, &pool->tiers, slots_wanting_a_disk(tier));
	const uint64_t needed = *tiers;
	uint64_t lacking = 0;

	*tiers = 0;
	list_each (tier, &pool->tiers) {
		const uint32_t number = pool_tier(&tier->uuid);

		if (tier->state == ARRAY_INACTIVE ||
		    (needed ? !(needed & TIER_BIT(number))
			    : !(sliced->has & TIER_BIT(number)) &&
				      (is_wanted ? !slots_wanting_a_disk(tier) : !sliced->is_spare)))
			continue;
		if (slicing_give(&pool->slicing, sliced, number))
			*tiers |= TIER_BIT(number);
		else
			lacking += pool->slicing.slice_bytes[number];
	}
	if (*tiers && !(needed && lacking))
		return 0;
	return with_hint(error_refuse(err, "too-small", "%s is too small by %s",
				      disk_label(&disk->device.disk).text,
				      size_text(lacking - MIN(sliced->free_bytes, lacking)).text),
			 err, "Use a disk that is as large as the one whose place it takes.");
}

int pool_check_growable(const struct pool *pool, bool despite_faults, struct error *err)
{
	list_each (tier, &pool->tiers) {
		AUTO(verdict_free) struct verdict verdict = array_verdict(tier);
		const bool is_rebuilding = verdict.health == HEALTH_DEGRADED && !slots_wanting_a_disk(tier);

		if (verdict.health == HEALTH_OK || verdict.health == HEALTH_INACTIVE || is_rebuilding ||
		    (verdict.health == HEALTH_WARNING && despite_faults))
			continue;
		return with_hint(
			error_refuse(err,
				     verdict.health == HEALTH_WARNING ? "member-faults"
								      : code_name(CODE_DEGRADED),
				     "%s %s", printable(tier->name).text,
				     verdict.health == HEALTH_WARNING ? "has a fault" : "lacks a disk"),
			err, "Put that right first: mdkeep status %s", array_word(&pool->array).text);
	}
	return 0;
}

bool tiers_contend(const array_list *tiers)
{
	return list_sum(size_t, tier, tiers,
			array_checksums(tier) && tier->sync.action != SYNC_IDLE &&
				tier->sync.phase == SYNC_RUNNING) > 1;
}

void plan_pool_change(const struct array *pool, const char *disk, bool fails, struct plan *plan)
{
	plan_begin(plan, fails ? "fail" : "remove",
		   !plan->steps.count ? "%s is already out of %s"
		   : fails            ? "Fail %s in every tier of %s"
				      : "Remove %s from every tier of %s",
		   printable(disk).text, printable(pool->name).text);
	plan->ref.uuid = pool->uuid;
}

void plan_activation(const struct array *pool, bool activates, struct plan *plan)
{
	plan_begin(plan, activates ? "assemble" : "stop", "%s the volumes of %s",
		   activates ? "Activate" : "Deactivate", printable(pool->name).text);
	plan->ref.uuid = pool->uuid;
	step_describe(plan_action(plan, "vgchange"), "Run vgchange -a%c", activates ? 'y' : 'n');
}
