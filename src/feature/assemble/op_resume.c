#include "assemble/op.h"

#include "assemble/sys.h"
#include "base/units.h"
#include "block/probe.h"
#include "engine/job.h"
#include "md/md.h"
#include "os/clock.h"
#include "os/process.h"
#include "reshape/plan_super_set.h"
#include "reshape/sys_backup.h"
#include "reshape/sys_restore.h"
#include "state/paths.h"

#define HELPER_TIMEOUT_MS 1000
/* mdadm's file says nothing of the reshape that it belongs to but the time. */
#define MDADM_BACKUP_BEFORE ((int64_t)(2 * HOUR))
#define MDADM_BACKUP_AFTER ((int64_t)(10 * MINUTE))

struct source {
	struct strbuf path;
	uint64_t header_sector; /* not 0 on a member */
};

typedef LIST(struct source) source_list;

static void sources_free(source_list *sources)
{
	list_clear(sources);
}

static void add_source(source_list *sources, const char *path, uint64_t header_sector)
{
	AUTO_FREE char *real = path && path[0] ? realpath(path, NULL) : NULL;

	if (list_any(source, sources, path && streq(source->path.text, real ?: path)))
		return;
	if (path && path[0])
		*list_add(sources) = (struct source){ strbuf("%s", real ?: path), header_sector };
}

static source_list list_sources(const char *named, const struct member_set *member_set)
{
	const struct super *freshest = member_set->freshest;
	source_list sources = { 0 };

	add_source(&sources, named, 0);
	add_source(&sources, job_lock_read(&freshest->uuid).backup_path.text, 0);
	add_source(&sources, job_recorded_backup(&freshest->uuid).text, 0);
	add_source(&sources, job_usual_backup(&freshest->uuid).text, 0);
	/* Without a file, mdadm keeps the first stripes at the end of the new members. */
	list_each (candidate, &member_set->candidates)
		if (candidate->slot >= (int)freshest->shape.disks &&
		    freshest->used_sectors > SECTORS(BACKUP_HEADER_BYTES))
			add_source(&sources, candidate->device->disk.path,
				   candidate->super->data_offset + freshest->used_sectors -
					   SECTORS(BACKUP_HEADER_BYTES));
	return sources;
}

static device_list copy_members(const struct member_set *member_set)
{
	device_list copies = { 0 };

	list_each (candidate, &member_set->candidates)
		*list_add(&copies) = device_copy(candidate->device);
	return copies;
}

struct attempt {
	device_list devices;
	finding_list notices;
	struct restart *restart;
};

static void attempt_free(struct attempt *attempt)
{
	devices_free(&attempt->devices);
	findings_free(&attempt->notices);
	free(TAKE(attempt->restart));
}

static int attempt_begin(const struct restart_options *options, const struct restart_facts *facts,
			 const struct member_set *member_set, struct attempt *attempt, struct error *err)
{
	attempt_free(attempt);
	attempt->devices = copy_members(member_set);
	return restart_prepare(options, facts, &attempt->restart, &attempt->notices, err);
}

static int try_with(const struct assemble_options *options, const struct member_set *member_set,
		    const struct backup_file *file, const char *trouble, struct attempt *attempt,
		    struct error *err)
{
	struct restart_options strict = options->restart;
	struct restart_facts facts = { .devices = &attempt->devices,
				       .uuid = member_set->freshest->uuid,
				       .backup = file ? &file->header : NULL,
				       .backup_trouble = trouble,
				       .read_only = options->mode == START_READ_ONLY };

	strict.without_backup &= !file;
	TRY(attempt_begin(&strict, &facts, member_set, attempt, err));
	facts.is_unmovable = attempt->restart && !unmoved_is_readable(attempt->restart);
	if (facts.is_unmovable)
		TRY(attempt_begin(&strict, &facts, member_set, attempt, err));
	if (!file || !attempt->restart)
		return 0;
	attempt->restart->backup_path = file->path;
	return backup_verify(file, attempt->restart, err);
}

static int try_source(const struct assemble_options *options, const struct member_set *member_set,
		      const struct source *source, struct attempt *attempt, struct error *err)
{
	AUTO(backup_close) struct backup_file file = NO_BACKUP_FILE;
	const int64_t updated = member_set->freshest->updated;

	TRY(backup_open(&file, source->path.text, source->header_sector, member_set->freshest, err));
	if (!file.header.is_ours && !environment_says("MDADM_GROW_ALLOW_OLD") &&
	    (file.header.time < updated - MDADM_BACKUP_BEFORE ||
	     file.header.time > updated + MDADM_BACKUP_AFTER))
		return error_refuse(err, "bad-backup",
				    "its time is far from the array's; MDADM_GROW_ALLOW_OLD=1 takes it");
	if (try_with(options, member_set, &file, NULL, attempt, err) == 0) {
		if (attempt->restart)
			attempt->restart->backup_is_member = source->header_sector;
		return 0;
	}
	return code_is(err->code, CODE_NEEDS_BACKUP)
		       ? error_refuse(err, "bad-backup", "it is of another moment or reshape")
		       : -EPERM;
}

static int prepare(const struct assemble_options *options, const struct member_set *member_set,
		   struct attempt *attempt, struct error *err)
{
	AUTO(sources_free) source_list sources = { 0 };
	AUTO(text_free) struct text trouble = { 0 };

	if (level_has_parity(member_set->freshest->shape.level))
		sources = list_sources(options->restart.backup_file, member_set);
	list_each (source, &sources) {
		if (try_source(options, member_set, source, attempt, err) == 0)
			return 0;
		if (code_is(err->code, CODE_NEEDS_WRITING) || code_is(err->code, CODE_CANNOT_REVERT) ||
		    code_is(err->code, CODE_NOT_RESHAPING))
			return -EPERM;
		if (!source->header_sector)
			text_addf(&trouble, "%s%s: %s", trouble.length ? "; " : "",
				  printable(source->path.text).text, err->message);
	}
	*err = (struct error){ 0 };
	TRY(try_with(options, member_set, NULL, text_string(&trouble), attempt, err));
	if (attempt->restart && options->restart.backup_file)
		attempt->restart->backup_path = sources.count ? sources.items[0].path : (struct strbuf){ 0 };
	return 0;
}

static bool is_running(const struct assemble_facts *facts)
{
	return list_any(array, facts->names->arrays,
			uuid_equal(&array->uuid, &facts->uuid) && array->state != ARRAY_INACTIVE);
}

static void drop_warning(struct plan *plan, enum code code)
{
	for (size_t i = plan->warnings.count; i-- > 0;) {
		struct finding *warning = &plan->warnings.items[i];

		if (!code_is(warning->code, code))
			continue;
		finding_free(warning);
		list_remove(&plan->warnings, i);
	}
}

int resume_plan(const struct assemble_options *options, const struct assemble_facts *facts, struct plan *plan,
		struct error *err)
{
	struct assemble_facts repaired = *facts;

	if (is_running(facts) ||
	    (!options->restart.revert && !super_set_needs_repair(facts->devices, &facts->uuid)))
		return plan_assemble(options, &repaired, plan, err);

	AUTO(member_set_free) struct member_set member_set = member_set_scan(facts->devices, &facts->uuid);
	AUTO(attempt_free) struct attempt attempt = { 0 };

	if (member_set.freshest)
		TRY(prepare(options, &member_set, &attempt, err));
	if (!attempt.restart)
		return plan_assemble(options, &repaired, plan, err);
	/* No helper starts before the real root is up, and there may be nothing to start one then. */
	if (in_initramfs() && reshape_guards_itself(&attempt.restart->reshape) && !attempt.restart->is_held &&
	    !attempt.restart->has_bad_blocks)
		attempt.restart->is_paced = false;
	repaired.devices = &attempt.devices;
	repaired.kernel_starts_dirty_degraded |= attempt.restart->may_start_dirty;
	TRY(plan_assemble(options, &repaired, plan, err));
	if (attempt.restart->may_start_dirty)
		drop_warning(plan, CODE_DIRTY_DEGRADED);
	list_each (notice, &attempt.notices)
		finding_add(code_is(notice->code, CODE_BACKUP_LOST) ? &plan->warnings : &plan->notes,
			    notice->code, NULL, "%s", notice->message);
	if (findings_have(&attempt.notices, CODE_BACKUP_LOST))
		plan_raise_risk(plan, RISK_DATA);
	restart_amend(attempt.restart, &attempt.devices, plan);
	plan->detail = TAKE(attempt.restart);
	return 0;
}

int grow_helper_start(const struct uuid *uuid, uint64_t timeout_ms, struct error *err)
{
	struct backoff backoff = backoff_for(timeout_ms);

	TRY(job_start(JOB_GROW, uuid, err));
	for (struct job_lock lock; (lock = job_lock_read(uuid)).exists && !lock.is_held;)
		if (!backoff_wait(&backoff))
			break;
	return 0;
}

static int hand_over(const struct plan *plan, struct error *err)
{
	const struct restart *restart = plan->detail;
	const struct uuid *uuid = &plan->ref.uuid;

	if (restart && (restart->is_paced || restart->is_held)) {
		TRY(job_lock_note_backup(uuid, restart->backup_is_member ? "" : restart->backup_path.text,
					 err));
		return restart->is_held || in_initramfs() ? 0
							  : grow_helper_start(uuid, HELPER_TIMEOUT_MS, err);
	}
	if (in_initramfs())
		return 0;

	AUTO(strings_free) string_list keys = job_keys();

	if (!strings_contain(&keys, job_key(uuid).text))
		return 0;
	TRY(job_lock_note_backup(uuid, "", err));
	return grow_helper_start(uuid, HELPER_TIMEOUT_MS, err);
}

/* Only a parity reshape that does not run holds up reads. */
static bool can_be_read(const struct plan *plan)
{
	const struct restart *restart = plan->detail;
	struct strbuf state;

	return !level_has_parity(plan->ref.level) ||
	       (!restart->is_held && !in_initramfs() && md_get(plan->ref.node, "array_state", &state) == 0 &&
		!after_prefix(state.text, "read"));
}

void resume_conclude(struct context *context, const struct plan *plan)
{
	struct error trouble;

	if (hand_over(plan, &trouble) < 0)
		context_notice(context, "grow-stalled",
			       strbuf("mdkeep grow %s --continue", plan->ref.node).text,
			       "Its grow is stalled: %s.", trouble.message);
	else if (plan->detail && can_be_read(plan))
		md_find_partitions(plan->ref.node);
}

/* A fingerprint covers the places of every version's superblock, and some of those hold data. */
static int renew_fingerprints(const struct plan *plan, bool must_match, struct error *err)
{
	AUTO(devices_free) device_list devices = { 0 };

	list_each (target, &plan->targets)
		list_add(&devices)->disk = target->disk;
	probe_supers(devices.items, devices.count);
	for (size_t i = 0; i < devices.count; i++) {
		struct target *target = &plan->targets.items[i];

		if (must_match && target->fingerprint != devices.items[i].fingerprint)
			return with_hint(error_busy(err, "%s has changed since the plan was made",
						    disk_label(&target->disk).text),
					 err, "Nothing was written. Run the command again.");
		target->fingerprint = devices.items[i].fingerprint;
	}
	return 0;
}

struct resumption {
	const struct plan *plan;
	struct guard guard;
};

static void resumption_end(struct resumption *resumption)
{
	guard_end(&resumption->guard);
}

static int perform(UNUSED struct context *context, const struct step *step, void *argument, struct error *err)
{
	struct resumption *resumption = argument;
	const struct plan *plan = resumption->plan;

	if (!step_is_action(step, "restore"))
		return allow_dirty_start(&resumption->guard, err);
	TRY(renew_fingerprints(plan, true, err));
	TRY(restore_stripes(plan->detail, err));
	return renew_fingerprints(plan, false, err);
}

int resume_run(struct context *context, const struct plan *plan, struct error *err)
{
	AUTO(resumption_end) struct resumption resumption = { .plan = plan };

	TRY(context_run_with(context, plan, perform, &resumption, err));
	guard_end(&resumption.guard);
	if (!context->dry_run && plan->steps.count)
		resume_conclude(context, plan);
	return 0;
}
