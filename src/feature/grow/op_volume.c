/* From a request to a change of a firmware RAID volume that is made, or under way. */
#include "grow/op_volume.h"

#include "block/probe_container.h"
#include "engine/execute.h"
#include "engine/gather.h"
#include "grow/sys.h"
#include "md/md.h"
#include "member/op.h"
#include "os/clock.h"
#include "os/file.h"

#include <unistd.h>

#define LEGS_TIMEOUT_MS 15000
#define TIDY_TIMEOUT_MS 3000

struct volume_proposal {
	struct ui collector; /* first, so that its callback finds the rest */
	const struct grow_request *request;
	struct uuid uuid;
	struct strbuf container_node;
	struct volume_change change;
	bool has_change;
	string_list newcomers; /* paths of disks that are not in the container yet */
	struct grow_job job;
	struct plan plan;
	enum grow_outcome outcome;
};

static void proposal_end(struct volume_proposal *proposal)
{
	strings_free(&proposal->change.spares);
	strings_free(&proposal->change.legs);
	strings_free(&proposal->newcomers);
	grow_job_free(&proposal->job);
	plan_free(&proposal->plan);
}

/* More disks go to every volume, from the first on. All else is asked of one. */
static int choose_volume(const struct array *named, const struct grow_request *request, struct array *array,
			 struct error *err)
{
	AUTO(strings_free) string_list nodes = volume_grow_nodes(named);
	const bool is_for_all = (request->disks || request->add.count) && !request->chunk_bytes &&
				!request->used_sectors &&
				(request->level == LEVEL_UNKNOWN || request->level == named->shape.level);

	if (array_is_container(named) && (!is_for_all || request->resize_fs))
		return with_hint(error_refuse(err, "container",
					      "%s is a container, which can only be given more disks",
					      printable(named->name).text),
				 err, "Name one of its volumes. To see them: mdkeep status %s",
				 array_word(named).text);
	if (!nodes.count)
		return with_hint(error_refuse(err, "inactive", "no volume of %s is running",
					      printable(named->name).text),
				 err, "Start it first: mdkeep assemble %s", array_word(named).text);
	return gather_node(is_for_all ? nodes.items[0] : named->node, array, err);
}

static int check_ready(const struct volume_snapshot *snapshot, const struct volume_change *change,
		       struct error *err)
{
	const struct container_job *job = &snapshot->job;
	const bool is_for_all =
		change->kind == VOLUME_RESHAPES && change->to.disks != snapshot->volume->shape.disks;

	list_each (volume, &job->set.container.volumes) {
		const struct array *array = container_job_array(job, volume);

		if (volume != snapshot->volume && !is_for_all)
			continue;
		if (!container_job_runs(job, volume))
			return with_hint(
				error_refuse(err, "inactive",
					     "the volume %s, which would get the disks too, is not running",
					     printable(volume->name).text),
				err, "Start it first: mdkeep assemble %s", uuid_text(&volume->uuid).text);
		if (array->state == ARRAY_READ_ONLY)
			return refuse_read_only(array, err);
		if (array_is_syncing(array) || array->needs_resync || array->frozen)
			return with_hint(error_busy(err, "%s is %s", printable(array->name).text,
						    array->frozen ? "frozen" : "being synced"),
					 err,
					 array->frozen ? "If nothing else is at work on it: mdkeep resume %s"
						       : "Wait for it: mdkeep wait %s",
					 array_word(array).text);
	}
	return 0;
}

static void collect_warnings(struct ui *ui, const struct plan *plan)
{
	plan_take_warnings(&((struct volume_proposal *)ui)->plan, plan);
}

static int add_spare(struct context *context, const struct volume_proposal *proposal, const char *path,
		     struct error *err)
{
	return op_add(context, proposal->container_node.text, path,
		      &(struct add_options){ .overwrite = proposal->request->overwrite }, err);
}

/* In memory, once a dry run of the real thing has raised no objection. */
static int foresee_spare(struct context *context, struct volume_proposal *proposal, struct container_set *set,
			 const char *word, struct error *err)
{
	struct disk disk;

	TRY(gather_disk(word, &disk, err));

	const struct container_member *known =
		list_find(member, &set->members,
			  disk_same(&member->device->disk, &disk) && container_member_counts(set, member));
	int row = known ? known->row : NO_DISK;

	if (known && set->container.disks.items[row].state != CONTAINER_DISK_SPARE)
		return error_refuse(err, code_name(CODE_IN_USE), "%s is a member already",
				    disk_label(&disk).text);
	if (!known) {
		const struct container_site site = probe_site(&disk);

		context_conf(context);

		struct context trial = *context;

		proposal->collector.show_plan = collect_warnings;
		trial.ui = &proposal->collector;
		trial.dry_run = true;
		trial.undo_ids = (undo_id_list){ 0 };
		TRY(add_spare(&trial, proposal, disk.path, err));
		TRY(row = container_add_disk(&set->container, &site, (const uint8_t[32]){ 0 }, err));
		strings_add(&proposal->newcomers, disk.path);
		step_describe(plan_stage_named(&proposal->plan, "add"), "Add %s to the container",
			      disk_label(&disk).text);
	}
	strings_add(&proposal->change.spares, set->container.disks.items[row].identity);
	return 0;
}

static int foresee_contents(struct context *context, struct volume_proposal *proposal,
			    const struct array *array, struct error *err)
{
	struct grow_job *job = &proposal->job;

	*job = (struct grow_job){ .array = array->uuid, .resize_fs = true };
	job->goal.shape = job->origin.shape = job->before = job->after = array->shape;
	TRY(grow_job_set_key_file(job, proposal->request->key_file, err));

	AUTO(resize_free) struct resize resize = resize_of(array, job);

	resize.will_grow = proposal->has_change;
	TRY(resize_contents(context, array->device, &resize, err));
	list_each (step, &resize.steps)
		step_describe(plan_stage_named(&proposal->plan, "contents"), "%s", *step);
	list_each (note, &resize.notes)
		finding_add_copy(&proposal->plan.notes, note);
	return 0;
}

static int propose(struct context *context, struct volume_proposal *proposal, const struct array *named,
		   struct error *err)
{
	AUTO(volume_snapshot_free) struct volume_snapshot snapshot = { 0 };
	const struct grow_request *request = proposal->request;
	struct volume_change *change = &proposal->change;
	struct container_set *set = &snapshot.job.set;

	TRY(volume_snapshot_take(context, &proposal->uuid, false, &snapshot, err));
	proposal->container_node = strbuf("%s", snapshot.array->external.container);
	TRY(volume_change_from(request, snapshot.volume, change, err));
	if (change->kind != VOLUME_STAYS && set->container.format != CONTAINER_IMSM)
		return error_refuse(err, "unsupported",
				    "a DDF volume keeps its shape and its size, and has no log");
	if (change->kind != VOLUME_STAYS)
		TRY(check_ready(&snapshot, change, err));

	AUTO(container_free) struct container before = container_copy(&set->container);

	list_each (word, &request->add)
		TRY(foresee_spare(context, proposal, set, *word, err));
	TRY(volume_change_apply(set, change, err));
	if (change->kind != VOLUME_STAYS && change->kind != VOLUME_CHANGES_LOG)
		TRY(container_job_check_platform(&snapshot.job,
						 container_volume(&set->container, change->volume), err));

	const size_t adding = proposal->plan.steps.count;

	TRY(plan_volume_outline(request, change, &before, set, snapshot.array, &proposal->plan, err));
	proposal->has_change = proposal->plan.steps.count > adding;
	return request->resize_fs ? foresee_contents(context, proposal, named, err) : 0;
}

static int fail_legs(struct context *context, struct volume_proposal *proposal, struct error *err)
{
	AUTO(volume_snapshot_free) struct volume_snapshot snapshot = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	struct backoff backoff = backoff_for(LEGS_TIMEOUT_MS);

	TRY(volume_snapshot_take(context, &proposal->uuid, false, &snapshot, err));
	TRY(mdmon_take_over(proposal->container_node.text, err));
	grow_make_writable(snapshot.array);
	TRY(plan_fail_legs(&snapshot.job.set, snapshot.array, &proposal->change.legs, &plan, err));
	TRY(context_run(context, &plan, err));
	list_each (leg, &proposal->change.legs)
		while (volume_holds_disk(snapshot.array->node, *leg)) {
			TRY(mdmon_ping(proposal->container_node.text, err));
			if (!backoff_wait(&backoff))
				return error_fail(err, "busy", "the kernel does not let go of /dev/%s", *leg);
		}
	return 0;
}

static int make_change(struct context *context, struct volume_proposal *proposal, struct error *err)
{
	const struct volume_change *change = &proposal->change;

	list_each (path, &proposal->newcomers)
		TRY(add_spare(context, proposal, *path, err));
	if (change->kind == VOLUME_CHANGES_LEVEL && change->to.level == LEVEL_RAID0)
		TRY(REPLANNING(fail_legs(context, proposal, err)));
	return proposal->has_change ? volume_change_run(context, &proposal->uuid, change, err) : 0;
}

static int begin(struct context *context, UNUSED const struct step *first, void *argument, struct error *err)
{
	struct volume_proposal *proposal = argument;
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array now = { 0 };
	AUTO_CLOSE int lock = job_lock_take(JOB_GROW, &proposal->uuid, 0, err);

	TRY(lock);

	int result =
		lock_scope_begin(context, &scope, err) ?: array_ref_recheck(&proposal->plan.ref, &now, err);

	result = result ?: make_change(context, proposal, err);
	if (result == 0 && proposal->job.resize_fs)
		result = grow_job_store(&proposal->job, NULL, err);
	proposal->outcome = proposal->change.kind == VOLUME_RESHAPES ? GROW_QUEUED : GROW_DONE;
	if (result == 0 && proposal->outcome == GROW_QUEUED)
		return 0;
	lock_scope_end(&scope);
	/* After a failure too, this ends a hold, or sees through a reshape that reached the disks. */
	if (result == 0)
		return volume_grow_run(context, &proposal->uuid, err) < 0 ? -EIO : 0;
	close_fd(&lock);
	job_start(JOB_GROW, &proposal->uuid, IGNORED);
	return result;
}

static int check_no_job(struct context *context, const struct array *named, struct error *err)
{
	AUTO(strings_free) string_list nodes = volume_grow_nodes(named);

	list_each (node, &nodes) {
		AUTO(array_free) struct array array = { 0 };
		struct backoff backoff = backoff_for(context->dry_run ? 0 : TIDY_TIMEOUT_MS);

		TRY(gather_node(*node, &array, err));
		/* The kernel goes idle a moment before the helper has tidied up. */
		while (!array.reshaping && job_lock_read(&array.uuid).is_held && backoff_wait(&backoff))
			continue;
		if (array.reshaping || job_lock_read(&array.uuid).is_held)
			return with_hint(
				error_busy(err, "%s is still being reshaped", printable(array.name).text),
				err, "Wait for it: mdkeep grow %s --continue --wait",
				array_word(&array).text);
	}
	return 0;
}

static bool asks_for_change(const struct grow_request *request)
{
	return request->level != LEVEL_UNKNOWN || request->disks || request->layout || request->chunk_bytes ||
	       request->used_sectors || request->data_offset != OFFSET_AUTO || request->add.count ||
	       request->resize_fs || request->logs[CONSISTENCY_BITMAP] || request->logs[CONSISTENCY_PPL] ||
	       request->logs[CONSISTENCY_JOURNAL];
}

int volume_grow(struct context *context, const struct array *named, const struct grow_request *request,
		enum grow_outcome *outcome, struct error *err)
{
	AUTO(proposal_end) struct volume_proposal proposal = { .request = request };
	AUTO(array_free) struct array array = { 0 };

	if (array_is_inactive(named))
		return refuse_inactive(named, err);
	if (!asks_for_change(request))
		return 0;
	TRY(choose_volume(named, request, &array, err));
	TRY(check_no_job(context, named, err));
	proposal.uuid = array.uuid;
	TRY(propose(context, &proposal, named, err));
	TRY(context_run_with(context, &proposal.plan, begin, &proposal, err));
	*outcome = proposal.outcome;
	return *outcome == GROW_QUEUED ? helper_hand_over(&proposal.uuid, outcome, err) : 0;
}

static int cancel(struct context *context, UNUSED const struct step *step, void *argument, struct error *err)
{
	const struct uuid *uuid = argument;
	AUTO_CLOSE int lock = job_take_over(uuid, err);
	AUTO(volume_snapshot_free) struct volume_snapshot snapshot = { 0 };

	TRY(lock);

	int result = volume_snapshot_take(context, uuid, false, &snapshot, err);

	if (result == 0 && snapshot.volume->reshaping)
		result = volume_reshape_end(context, uuid, true, err);
	result = result ?: grow_job_remove(uuid, err);
	if (result == 0) {
		job_lock_remove(JOB_GROW, uuid);
		return 0;
	}
	close_fd(&lock);
	job_start(JOB_GROW, uuid, IGNORED);
	return result;
}

int volume_grow_cancel(struct context *context, const struct array *named, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };
	struct uuid uuid = named->uuid;

	if (named->reshaping)
		return with_hint(error_refuse(err, code_name(CODE_CANNOT_REVERT),
					      "an IMSM reshape cannot go back once it has begun"),
				 err, "Let it finish: mdkeep grow %s --continue --wait",
				 array_word(named).text);
	plan_grow_cancel(named, job_state_of(named, NULL, NULL) != JOB_NONE, &plan);
	return context_run_with(context, &plan, cancel, &uuid, err);
}
