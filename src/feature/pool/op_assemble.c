/* Starting and stopping a pool: its tiers, and its volume group. */
#include "pool/op_parts.h"

#include "block/disk.h"
#include "block/lvm.h"
#include "block/mapping.h"
#include "block/stack.h"
#include "config/mdadm_conf.h"
#include "engine/execute.h"
#include "engine/gather.h"
#include "model/nested.h"
#include "os/file.h"

struct activation {
	const array_list *tiers;
	bool activates;
};

/* LVM needs to read its metadata, and a tier that has failed may not give that. */
static void remove_volumes(const array_list *tiers)
{
	list_each (tier, tiers) {
		AUTO(layers_free) layer_list above = stack_above(tier->node, STACK_ALL);

		list_each (layer, &above)
			if (after_prefix(stack_attribute(layer->name, "dm/uuid").text, "LVM-"))
				mapping_remove_when_closed(layer->name);
	}
}

static int change_group(UNUSED struct context *context, UNUSED const struct step *step, void *argument,
			struct error *err)
{
	const struct activation *activation = argument;

	if (!activation->activates && list_any(tier, activation->tiers, risk_assess(tier).has_failed)) {
		remove_volumes(activation->tiers);
		return 0;
	}

	const struct strbuf group = pool_group(activation->tiers);

	if (!group.text[0])
		return with_hint(error_fail(err, "no-volume", "LVM finds no volume group on its tiers"), err,
				 "See that lvm2 is installed, and what it says: pvs");
	return LVM(err, "vgchange", activation->activates ? "-ay" : "-an", "--activationmode", "complete",
		   group.text);
}

static int check_unused(const array_list *tiers, struct error *err)
{
	struct disk volume;

	list_each (tier, tiers) {
		AUTO(layers_free) layer_list above = stack_above(tier->node, STACK_ALL);

		list_each (layer, &above)
			if (layer->is_end && disk_by_name(layer->name, &volume) &&
			    disk_holder(&volume, NULL).text[0])
				return explain_busy(layer->name, stack_path(layer->name).text, err);
	}
	return 0;
}

static int activate(struct context *context, const array_list *tiers, bool activates, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };

	if (!tiers->count || list_any(tier, tiers, tier_is_held(tier)) == activates)
		return 0;
	if (!activates)
		TRY(check_unused(tiers, err));
	plan_activation((struct array[]){ pool_of_tier(tiers->items) }, activates, &plan);
	return context_run_with(context, &plan, change_group, &(struct activation){ tiers, activates }, err);
}

void op_pools_activate(struct context *context, bool activates)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	(void)gather_names(&arrays, IGNORED);
	list_each (array, &arrays) {
		if (pool_tier(&array->uuid) != 1)
			continue;

		const struct strbuf word = pool_word(&array->uuid);
		AUTO(arrays_free) array_list tiers = gather_tiers(word.text);
		struct error trouble = { 0 };

		if (activate(context, &tiers, activates, &trouble) < 0)
			context_failure(context, &trouble);
		else if (activates && !context->dry_run)
			pool_resume(word.text);
	}
}

int op_stop_any(struct context *context, const char *word, struct error *err)
{
	AUTO(arrays_free) array_list tiers = gather_tiers(word);
	AUTO_CLOSE int lock = -1;

	if (!tiers.count)
		return op_stop_nested(context, word, err);

	const struct array pool = pool_of_tier(tiers.items);

	TRY(check_unused(&tiers, err));
	if (!context->dry_run && job_lock_read(&pool.uuid).is_held)
		TRY(lock = job_take_over(&pool.uuid, err));
	TRY(activate(context, &tiers, false, err));
	list_each (tier, &tiers) {
		AUTO(plan_free) struct plan plan = { 0 };

		/* A dry run has left the volume in place, for which a stop would be refused. */
		TRY(context->dry_run ? plan_stop(tier, &plan, err) ?: context_run(context, &plan, err)
				     : op_stop(context, tier->device, err));
	}
	return 0;
}

/* The bits of the tiers that the devices have superblocks of. */
static int find_tiers(struct context *context, const struct assemble_request *request, struct uuid *pool,
		      uint64_t *tiers, struct error *err)
{
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(arrays_free) array_list running = gather_tiers(request->target);
	const struct strbuf word =
		running.count ? pool_word(&running.items[0].uuid) : strbuf("%s", request->target);

	TRY(gather_for_assembly(context, request, &devices, err));
	list_each (device, &devices) {
		const struct found_super *found = device_super(device, NULL);
		const struct conf_array *line =
			found ? mdadm_conf_find_uuid(context_conf(context), &found->super.uuid) : NULL;

		if (!found ||
		    !tier_is_of(line && line->path ? conf_short_name(line->path) : found->super.name,
				&found->super.uuid, word.text))
			continue;

		const struct uuid own = nested_top_uuid(&found->super.uuid);

		if (*tiers && !uuid_equal(&own, pool))
			return refuse_ambiguous_target(request->target, pool, &own, err);
		*pool = own;
		*tiers |= TIER_BIT(pool_tier(&found->super.uuid));
	}
	return 0;
}

static int assemble_pool(struct context *context, const struct assemble_request *request,
			 const struct uuid *pool, uint64_t tiers, struct error *err)
{
	struct assemble_request part = { .devices = request->devices,
					 .target_is_only_a_name = true,
					 .options = request->options };
	struct error last = { 0 };

	for (uint32_t number = 1; number <= MOST_TIERS; number++) {
		part.uuid = nested_group_uuid(pool, number);
		if (!(tiers & TIER_BIT(number)) || op_assemble_check(context, &part, &last) == 0)
			continue;
		*err = last;
		/* A power loss may have left the newest tier half made. LVM will say whether it is needed. */
		if (number == 1 || tiers >> number > 1)
			return -EPERM;
		tiers &= ~TIER_BIT(number);
	}
	for (uint32_t number = 1; number <= MOST_TIERS; number++) {
		part.uuid = nested_group_uuid(pool, number);
		if (tiers & TIER_BIT(number))
			TRY(op_assemble(context, &part, err));
	}
	if (context->dry_run)
		return 0;

	AUTO(arrays_free) array_list started = gather_tiers(uuid_text(pool).text);

	if (activate(context, &started, true, err) < 0) {
		*err = last.message[0] ? last : *err;
		err->kind = ERROR_FAILED;
		return -EIO;
	}
	pool_resume(uuid_text(pool).text);
	return 0;
}

int op_assemble_any(struct context *context, const struct assemble_request *request, struct error *err)
{
	struct error first = { 0 };
	struct uuid pool = { 0 };
	uint64_t tiers = 0;
	const int result = op_assemble_nested(context, request, &first);

	if (result < 0 && (code_is(first.code, CODE_NO_MEMBERS) || code_is(first.code, CODE_AMBIGUOUS)))
		TRY(find_tiers(context, request, &pool, &tiers, err));
	if (tiers)
		return assemble_pool(context, request, &pool, tiers, err);
	*err = first;
	return result;
}

struct strbuf pool_tier_in_need(struct context *context, const char *word)
{
	AUTO(array_free) struct array array = { 0 };
	struct uuid pool = { 0 };
	uint64_t tiers = 0;

	if (gather_array(word, &array, IGNORED) == 0 ||
	    find_tiers(context, &(struct assemble_request){ .target = word }, &pool, &tiers, IGNORED) < 0 ||
	    !tiers)
		return (struct strbuf){ 0 };
	for (uint32_t number = 1; number <= MOST_TIERS; number++) {
		const struct strbuf uuid = uuid_text((struct uuid[]){ nested_group_uuid(&pool, number) });

		array_free(&array);
		if (tiers & TIER_BIT(number) &&
		    (gather_array(uuid.text, &array, IGNORED) < 0 || array.state == ARRAY_INACTIVE ||
		     risk_assess(&array).has_failed))
			return uuid;
	}
	return uuid_text((struct uuid[]){ nested_group_uuid(&pool, 1) });
}
