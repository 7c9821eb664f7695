#include "assemble/op_common.h"

#include "assemble/op_resume.h"
#include "engine/gather.h"
#include "md/md.h"

static bool fits_request(const struct super *super, const struct assemble_request *request)
{
	return (uuid_is_null(&request->uuid) || uuid_equal(&request->uuid, &super->uuid)) &&
	       (!request->name || streq(request->name, super->name) ||
		streq(request->name, array_short_name(super->name))) &&
	       (!request->has_minor ||
		(super->version == SUPER_0_90 && super->preferred_minor == request->minor)) &&
	       (!request->has_version || super->version == request->version);
}

static struct sighting *find_sighting(const sighting_list *sightings, const struct uuid *uuid)
{
	list_each (sighting, sightings)
		if (uuid_equal(&sighting->super->uuid, uuid))
			return sighting;
	return NULL;
}

static int compare_sightings(const void *left, const void *right)
{
	const struct super *a = ((const struct sighting *)left)->super,
			   *b = ((const struct sighting *)right)->super;

	return strverscmp(a->name, b->name) ?: uuid_compare(&a->uuid, &b->uuid);
}

/* A device's older superblock of another version is a leftover, unless it was asked for. */
static const struct found_super *wanted_super(const struct device *device,
					      const struct assemble_request *request)
{
	list_each (found, &device->supers)
		if (found->verdict != SUPER_DAMAGED && fits_request(&found->super, request))
			return found;
	return NULL;
}

sighting_list sight_arrays(struct context *context, const device_list *devices,
			   const struct assemble_request *request)
{
	sighting_list sightings = { 0 };

	list_each (device, devices) {
		const struct found_super *found = wanted_super(device, request);

		if (!found)
			continue;

		struct sighting *sighting =
			find_sighting(&sightings, &found->super.uuid) ?: list_add(&sightings);
		const struct conf_member member = { .super = &found->super, .path = device->disk.path };

		if (!sighting->super || found->super.events > sighting->super->events) {
			sighting->device = device;
			sighting->super = &found->super;
		}
		if (sighting->match == CONF_MATCH_NONE)
			sighting->match = mdadm_conf_match(context_conf(context), &member, &sighting->line);
	}
	list_sort(&sightings, compare_sightings);
	return sightings;
}

void sightings_free(sighting_list *sightings)
{
	list_clear(sightings);
}

bool sighting_is_local(struct context *context, const struct sighting *sighting)
{
	return sighting->match == CONF_MATCH_ONE ||
	       mdadm_conf_names_as_local(context_conf(context), sighting->super, context->homehost,
					 context_system_name(context));
}

static int choose_wish(struct context *context, const struct assembly_order *order,
		       struct assemble_facts *facts, struct error *err)
{
	const struct sighting *sighting = order->sighting;
	const char *listed = sighting->match == CONF_MATCH_ONE ? sighting->line->path : NULL;

	facts->wish_is_firm = order->target;
	if (order->target)
		TRY(name_wish_parse(order->target, &facts->wish, err));
	else if (!listed || name_wish_parse(listed, &facts->wish, err) < 0)
		facts->wish = name_wish_of(sighting->super, sighting_is_local(context, sighting));
	if (context_conf(context)->create.names && !facts->wish.node[0] && facts->wish.wants_link &&
	    name_check_new(facts->wish.name, err) == 0 &&
	    !STRING_SET(facts->wish.node, phrase("md_%s", facts->wish.name).text))
		facts->wish.node[0] = '\0';
	return 0;
}

int assembly_name(struct context *context, const struct assembly_order *order, struct plan *plan,
		  struct error *err)
{
	AUTO(namespace_free)
	struct namespace names = gather_namespace(context, order->arrays, &plan->subject.uuid);
	struct assemble_facts facts = { 0 };

	TRY(choose_wish(context, order, &facts, err));
	return name_choose(&names, &facts.wish, facts.wish_is_firm, plan, err);
}

int assembly_plan(struct context *context, const struct assembly_order *order, struct plan *plan,
		  struct error *err)
{
	const struct super *super = order->sighting->super;
	AUTO(namespace_free) struct namespace names = gather_namespace(context, order->arrays, &super->uuid);
	struct assemble_facts facts = {
		.devices = order->devices,
		.uuid = super->uuid,
		.names = &names,
		.kernel_starts_dirty_degraded = md_parameter_is_set("md_mod", "start_dirty_degraded"),
	};
	struct error ignored;

	/* A module's parameters can be read only once it is loaded. */
	if (super->shape.level == LEVEL_RAID0 && !(super->features & FEATURE_RAID0_LAYOUT) &&
	    (context->dry_run || md_load(LEVEL_RAID0, &ignored) == 0))
		facts.kernel_has_raid0_layout = md_parameter_is_set("raid0", "default_layout");
	TRY(choose_wish(context, order, &facts, err));
	return resume_plan(&order->options, &facts, plan, err);
}

static void apply_sysfs_lines(struct context *context, const struct subject *subject)
{
	list_each (line, &context_conf(context)->sysfs) {
		if (line->has_uuid
			    ? !uuid_equal(&line->uuid, &subject->uuid)
			    : !line->name || !conf_names_equal(line->name, subject->link[0] ? subject->link
											    : subject->node))
			continue;
		list_each (attribute, &line->attributes) {
			const int result = md_set(subject->node, attribute->name, attribute->value);

			if (result < 0)
				context_notice(context, "sysfs", NULL, "%s:%" PRIu32 ": cannot set %s: %s.",
					       printable(line->origin.file).text, line->origin.line,
					       printable(attribute->name).text, errno_text(result));
		}
	}
}

int assembly_run(struct context *context, const struct plan *plan, struct error *err)
{
	TRY(resume_run(context, plan, err));
	if (!context->dry_run && plan->steps.count)
		apply_sysfs_lines(context, &plan->subject);
	return 0;
}

void assembly_conclude(struct context *context, const struct plan *plan)
{
	context_show(context, plan);
	context_done(context, plan, 0);
	resume_conclude(context, plan);
	apply_sysfs_lines(context, &plan->subject);
}
