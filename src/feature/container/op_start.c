/* Gathering what the plans that start a container and its volumes need. */
#include "container/op.h"

#include "base/units.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "md/external.h"
#include "md/md.h"
#include "reshape/sys_units.h"

void container_job_reserve(struct container_job *job, const struct plan *plan)
{
	const struct array_ref *ref = &plan->ref;
	struct array array = { .uuid = ref->uuid, .state = ARRAY_CLEAN };

	if (list_any(known, job->arrays, streq(known->node, ref->node)))
		return;
	STRING_SET(array.node, ref->node);
	STRING_SET(array.link, ref->link);
	STRING_SET(array.device, strbuf("/dev/%s", ref->node).text);
	*list_add(job->arrays) = array;
}

/* "imsm0", or the next that is free. */
static struct name_request usual_name(const struct container_job *job)
{
	struct name_request wanted_name = { .wants_link = true };

	for (unsigned number = 0;; number++) {
		STRING_SET(wanted_name.name, strbuf("%s%u", job->ref.external, number).text);
		if (!mdadm_conf_find(context_conf(job->context), wanted_name.name) &&
		    !list_any(array, job->arrays,
			      streq(after_prefix(array->link, "/dev/md/") ?: "", wanted_name.name)))
			return wanted_name;
	}
}

static int choose_name(struct container_job *job, const char *target, const struct conf_array *line,
		       struct name_request wanted_name, struct plan *plan, struct error *err)
{
	AUTO(namespace_free)
	struct namespace names = gather_namespace(job->context, job->arrays, &plan->ref.uuid);
	struct name_request listed;

	if (target)
		TRY(name_request_parse(target, &wanted_name, err));
	else if (line && line->path && name_request_parse(line->path, &listed, IGNORED) == 0)
		wanted_name = listed;
	return name_choose(&names, &wanted_name, target, plan, err);
}

int container_job_name(struct container_job *job, const char *target, struct plan *plan, struct error *err)
{
	plan->ref = container_ref(&job->set.container);
	STRING_SET(plan->ref.node, job->ref.node);
	STRING_SET(plan->ref.link, job->ref.link);
	job->ref = plan->ref;
	if (!job->ref.node[0])
		TRY(choose_name(job, target, container_job_line(job), usual_name(job), plan, err));
	job->ref = plan->ref;
	return 0;
}

int container_job_name_volume(struct container_job *job, const struct volume *volume, const char *target,
			      struct plan *plan, struct error *err)
{
	const struct mdadm_conf *conf = context_conf(job->context);
	const bool is_local = container_is_local(&job->set.container, context_host(job->context)) ||
			      (conf->ignore_homehost && !mdadm_conf_find(conf, volume->name));

	plan->ref = volume_ref(job->ref.node, volume);
	return choose_name(job, target, container_job_volume_line(job, volume),
			   name_request_of_volume(volume->name, is_local), plan, err);
}

/*
 * Where the firmware does not run the volume, one disk of a mirror may have gone on alone. A resync would
 * then overwrite it.
 */
static int weigh_platform(struct container_job *job, const struct volume *volume, struct plan *plan,
			  struct error *err)
{
	struct error refusal = { 0 };
	const int result = container_job_check_platform(job, volume, &refusal);

	if (result == 0 || job->options.mode == START_READ_ONLY)
		return 0;
	if (!job->options.force) {
		const struct strbuf uuid = uuid_text(volume ? &volume->uuid : &job->ref.uuid);

		*err = refusal;
		return with_hint(
			result, err,
			"Its metadata may be stale. To read the data: mdkeep assemble %s --read-only\n"
			"If no disk has been used alone since: mdkeep assemble %s --force",
			uuid.text, uuid.text);
	}
	if (volume) {
		finding_add(&plan->warnings, "no-platform", NULL,
			    "This machine's firmware does not run it: %s. If a disk has been used alone, a "
			    "resync may overwrite that.",
			    refusal.message);
		plan_raise_risk(plan, RISK_DATA);
	}
	return 0;
}

int container_job_plan(struct container_job *job, const char *target, struct plan *plan, struct error *err)
{
	if (!job->is_held)
		TRY(weigh_platform(job, NULL, plan, err));
	TRY(container_job_name(job, target, plan, err));
	plan_assemble_container(&job->set, job->arrays, plan);
	container_job_reserve(job, plan);
	return 0;
}

/* A bitmap that the kernel will not keep must have every bit set, or a later kernel would trust it. */
static void find_bad_logs(const struct volume_facts *facts, bool *is_bad)
{
	const struct container *container = &facts->set->container;
	const struct volume *volume = facts->volume;
	AUTO(container_log_free) struct container_log log = container_new_log(container, volume->index);
	AUTO_FREE uint8_t *found = log.data ? xalloc_aligned(log.length) : NULL;

	list_each (slot, &volume->slots) {
		const struct device *device = volume_slot_device(facts->set, slot);

		if (found && device)
			is_bad[slot - volume->slots.items] =
				probe_read(&device->disk, BYTES(slot->data_offset + volume->log.start), found,
					   log.length) < 0 ||
				!container_log_is_valid(container, volume->index, found) ||
				(facts->kernel_lacks_bitmap && memcmp(found, log.data, log.length) != 0);
	}
}

/* One that is planned counts too. */
static bool has_monitored_volume(const struct container_job *job)
{
	return list_any(
		volume, &job->set.container.volumes,
		level_is_redundant(volume->shape.level) &&
			list_any(array, job->arrays,
				 array->state != ARRAY_INACTIVE && uuid_equal(&array->uuid, &volume->uuid)));
}

int container_job_plan_volume(struct container_job *job, const struct volume *volume, const char *target,
			      struct plan *plan, struct error *err)
{
	const struct array *array = container_job_array(job, volume);

	if (container_job_runs(job, volume)) {
		plan_volume_runs(array, plan);
		return 0;
	}

	AUTO_FREE bool *has_bad_log = xalloc(volume->slots.count + 1, sizeof(*has_bad_log));
	AUTO(catch_up_free) struct catch_up catch_up = { 0 };
	const struct volume_facts facts = {
		.set = &job->set,
		.volume = volume,
		.remains = array,
		.has_bad_log = has_bad_log,
		.catch_up = &catch_up,
		.has_monitor = has_monitored_volume(job),
		.kernel_starts_dirty_degraded = md_parameter_is_set("md_mod", "start_dirty_degraded"),
		.kernel_lacks_bitmap =
			volume->consistency == CONSISTENCY_BITMAP && !md_takes_external_bitmap(),
	};

	TRY(weigh_platform(job, volume, plan, err));
	TRY(container_job_name_volume(job, volume, target, plan, err));
	find_bad_logs(&facts, has_bad_log);
	if (volume->reshaping && !*volume_unsupported_reason(&job->set.container, volume) &&
	    volume_redundancy(&job->set, volume) >= 0)
		TRY(catch_up_read(&job->set, volume, &catch_up, err));
	TRY(plan_start_volume(&job->options, &facts, plan, err));
	container_job_reserve(job, plan);
	return 0;
}
