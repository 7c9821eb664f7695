/* From a request to a job that is under way. */
#include "ops/grow_run.h"

#include "base/units.h"
#include "config/mdadm_conf.h"
#include "ops/backup_file.h"
#include "ops/gather.h"
#include "ops/occupant.h"
#include "plan/stage.h"
#include "sys/file.h"
#include "sys/md.h"
#include "sys/smart.h"

#include <unistd.h>

struct proposal {
	const struct grow_request *request;
	struct look look;
	struct device journal;
	struct route route;
	struct occupant occupant;
	struct smart *smarts;
	struct grow_job job;
	struct error backup_trouble;
	struct plan plan;
};

static void proposal_free(struct proposal *proposal)
{
	look_free(&proposal->look);
	device_free(&proposal->journal);
	route_free(&proposal->route);
	free(proposal->smarts);
	grow_job_free(&proposal->job);
	plan_free(&proposal->plan);
}

static int check_ready(const struct array *array, const struct grow_request *request, struct error *err)
{
	const struct phrase name = printable(array->name), word = array_word(array);

	TRY(array_check_changeable(array, err));
	if (array->metadata != METADATA_NATIVE)
		return error_refuse(err, "unsupported", "%s has no superblocks to record a change in",
				    name.text);
	if (array->broken || array_redundancy(array, NULL) < 0)
		return with_hint(error_refuse(err, "array-failed", "%s has lost too many members", name.text),
				 err, "See what can be saved: mdkeep status %s", word.text);
	if (array->state == ARRAY_READ_ONLY && !request->journal)
		return with_hint(error_refuse(err, "read-only", "%s is read-only", name.text), err,
				 "Make it writable first: mdkeep mdadm --readwrite %s", array->device);
	if (array->frozen && grow_state_of(array, NULL, NULL) == GROW_NONE)
		return with_hint(error_busy(err, "%s is frozen", name.text), err,
				 "If nothing else is at work on it: mdkeep mdadm --action=idle %s",
				 array->device);
	if (array_is_syncing(array) && (request->overwrite.like_mdadm || request->journal))
		return with_hint(error_busy(err, "%s is performing resync/recovery and cannot be reshaped",
					    array->device),
				 err, "Wait for it: mdkeep wait %s", word.text);
	return 0;
}

static bool is_among(const device_list *devices, const struct disk *disk)
{
	list_each (device, devices)
		if (disks_overlap(&device->disk, disk))
			return true;
	return false;
}

/* A device that is a member already needs no adding, so that a command can be repeated. */
static int gather_newcomers(struct proposal *proposal, struct grow_request *request, struct error *err)
{
	const struct array *array = &proposal->look.array;
	device_list *waiting = &proposal->look.waiting;

	list_each (path, &proposal->request->add) {
		AUTO(device_free) struct device device = { 0 };

		TRY(gather_device(*path, PROBE_DEEP, &device, err));

		const struct member *member = array_member_on(array, &device.disk);

		if (is_among(waiting, &device.disk))
			return error_usage(err, "%s is given twice", printable(*path).text);
		if (member && member->state == MEMBER_SPARE)
			strings_add(&request->add, *path);
		if (member && !member_is_out(member))
			continue;
		if (device.disk.block_bytes > array->block_bytes)
			return error_refuse(err, "mixed-blocks",
					    "%s has larger blocks than the array's %" PRIu32 " bytes",
					    disk_label(&device.disk).text, array->block_bytes);
		strings_add(&request->add, *path);
		*list_add(waiting) = TAKE(device);
	}
	TRY(contents_check(waiting->items, waiting->count, &request->overwrite, &array->uuid, err));
	if (!request->journal || array->consistency == CONSISTENCY_JOURNAL)
		return 0;
	TRY(gather_device(request->journal, PROBE_DEEP, &proposal->journal, err));
	return contents_check(&proposal->journal, 1, &request->overwrite, &array->uuid, err);
}

static struct phrase absolute_path(const char *path)
{
	AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);

	return here ? phrase("%s/%s", here, path) : phrase("%s", path);
}

/* Scripts name files in /tmp for mdadm. Where that would not last, the usual place serves them better. */
static int choose_backup(struct proposal *proposal, struct error *err)
{
	const struct grow_request *request = proposal->request;
	const struct array *array = &proposal->look.array;
	const struct phrase usual = grow_usual_backup(&array->uuid);
	struct error *trouble = &proposal->backup_trouble;

	if (request->backup_file) {
		const struct phrase named = absolute_path(request->backup_file);

		if (backup_check_place(named.text, array, err) == 0) {
			proposal->job.backup_path = named;
			return 0;
		}
		if (!request->overwrite.like_mdadm || !streq(err->code, "not-lasting"))
			return with_hint(
				error_prefix(err, "%s cannot be the backup", printable(named.text).text), err,
				"Name a new file on a disk that is not part of this array.");
	}
	if (backup_check_place(usual.text, array, trouble) == 0)
		proposal->job.backup_path = usual;
	else
		error_add_prefix(trouble, "%s", usual.text);
	return 0;
}

static void gather_smarts(struct proposal *proposal)
{
	const struct array *array = &proposal->look.array;
	struct error ignored;

	proposal->smarts = xalloc(array->members.count + 1, sizeof(struct smart));
	for (size_t i = 0; i < array->members.count; i++)
		if (member_has_data_area(&array->members.items[i]) &&
		    smart_read(&array->members.items[i].disk, &proposal->smarts[i], &ignored) == -ENOENT)
			return;
}

/* What the erasing of each newcomer would warn of. */
static void warn_of_contents(struct proposal *proposal, const struct device *device)
{
	AUTO(plan_free) struct plan erasing = { 0 };

	contents_erase(&erasing, device, &proposal->request->overwrite, &proposal->look.peer);
	list_each (warning, &erasing.warnings)
		notice_add(&proposal->plan.warnings, warning->code, warning->command, "%s", warning->message);
	plan_raise_risk(&proposal->plan, erasing.risk);
}

static void warn_of_config(struct context *context, struct proposal *proposal)
{
	const struct shape *end = &proposal->job.goal.shape;

	list_each (line, &context_conf(context)->arrays)
		if (line->has_uuid && uuid_equal(&line->uuid, &proposal->job.array) &&
		    ((line->level != LEVEL_UNKNOWN && line->level != end->level) ||
		     (line->num_devices && line->num_devices != end->disks)))
			notice_add(&proposal->plan.warnings, "config", "mdkeep config save",
				   "%s:%" PRIu32
				   " gives its old level or number of disks, and will no longer match.",
				   printable(line->origin.file).text, line->origin.line);
}

static struct goal origin_of(const struct look *look)
{
	return (struct goal){
		.shape = look->stance.shape,
		.data_offset = OFFSET_AUTO,
		.consistency = look->stance.consistency == CONSISTENCY_JOURNAL ? CONSISTENCY_RESYNC
									       : look->stance.consistency,
		.bitmap = { .delay_seconds = look->bitmap.delay_seconds,
			    .write_behind = look->bitmap.write_behind },
		.degraded = true,
	};
}

/* mdadm has the admin try the smaller size first. */
static int check_size_was_tried(const struct proposal *proposal, struct error *err)
{
	const struct grow_request *request = proposal->request;
	const struct array *array = &proposal->look.array;
	const uint64_t sectors = proposal->route.least_sectors;

	if (!request->overwrite.like_mdadm || request->used_sectors || sectors >= array->sectors ||
	    array->shape.level == LEVEL_LINEAR)
		return 0;
	return with_hint(error_refuse(err, "array-size", "this change will reduce the size of the array"),
			 err,
			 "use --grow --array-size first to truncate array.\ne.g. mdadm --grow %s "
			 "--array-size %" PRIu64,
			 array->device, BYTES(sectors) / KIB);
}

static bool asks_for(const struct grow_request *request, const struct goal *goal)
{
	const struct shape *shape = &goal->shape;
	struct error ignored;
	uint32_t layout = shape->layout;

	for (enum consistency kind = CONSISTENCY_BITMAP; kind <= CONSISTENCY_JOURNAL; kind++)
		if (request->logs[kind] == (goal->consistency == kind ? TOGGLE_OFF : TOGGLE_ON))
			return false;
	return (request->level == LEVEL_UNKNOWN || request->level == shape->level) &&
	       (!request->disks || request->disks == shape->disks) &&
	       (!request->chunk_bytes || request->chunk_bytes == BYTES(shape->chunk_sectors)) &&
	       (!request->layout || layout_parse(shape->level, request->layout, &layout, &ignored) == 0) &&
	       layout == shape->layout && (!request->used_sectors || goal->used_sectors) &&
	       request->data_offset == goal->data_offset;
}

/* A grow that was cut short may have left a level or layout that was only a step on its way. */
static void keep_pending_goal(struct proposal *proposal)
{
	AUTO(grow_job_free) struct grow_job pending = { 0 };
	struct grow_job *job = &proposal->job;
	struct error ignored;

	if (grow_job_read(&job->array, &pending, &ignored) < 0 ||
	    !asks_for(proposal->request, &pending.goal) ||
	    !(shapes_agree(&job->before, &pending.before) || shapes_agree(&job->before, &pending.after)))
		return;
	job->goal.shape = pending.goal.shape;
	job->goal.consistency = pending.goal.consistency;
	job->origin = pending.origin;
}

static int propose(struct context *context, struct proposal *proposal, struct error *err)
{
	struct look *look = &proposal->look;
	struct grow_job *job = &proposal->job;
	struct grow_request request = *proposal->request;
	uint64_t speed_limit = 0;
	struct phrase speed;

	request.add = (string_list){ 0 };

	int result = gather_newcomers(proposal, &request, err);

	result = result ?: choose_backup(proposal, err);
	result = result ?: look_take(look, job->backup_path.text[0], err);
	result = result ?: goal_from(&request, &look->stance, &job->goal, err);
	strings_free(&request.add);
	TRY(result);
	job->origin = origin_of(look);
	job->before = job->after = look->stance.shape;
	job->cut_rule = cut_rule_of(&request);
	job->resize_fs = request.resize_fs;
	keep_pending_goal(proposal);
	if (route_trace(&look->stance, &job->goal, &proposal->route, err) < 0) {
		if (streq(err->code, "no-room") && proposal->backup_trouble.message[0])
			error_add_line(err, "%s", proposal->backup_trouble.message);
		return error_prefix(err, "%s cannot become %s", printable(look->array.name).text,
				    shape_words(&job->goal.shape).text);
	}
	TRY(check_size_was_tried(proposal, err));
	list_each (stage, &proposal->route.stages) {
		if (stage_needs_restart(stage) && !context->dry_run)
			TRY(check_restartable(&look->array, err));
		if (stage->kind == STAGE_LEVEL && !context->dry_run)
			TRY(md_load(stage->move.to.level, err));
	}
	if (request.resize_fs || proposal->route.least_sectors < look->array.sectors)
		TRY(occupant_measure(&look->array, &proposal->occupant, err));
	if (proposal->route.reshapes)
		gather_smarts(proposal);
	if (md_get(look->array.node, "sync_speed_max", &speed) == 0)
		speed_limit = KIB * strtoull(speed.text, NULL, 10);

	const struct grow_facts facts = { &look->survey,         &look->stance,       &job->goal,
					  &proposal->route,      &proposal->occupant, proposal->smarts,
					  job->backup_path.text, speed_limit };

	TRY(plan_grow(proposal->request, &facts, &proposal->plan, err));
	list_each (device, &look->waiting)
		warn_of_contents(proposal, device);
	warn_of_contents(proposal, &proposal->journal);
	warn_of_config(context, proposal);
	return 0;
}

static int agree(struct context *context, const struct proposal *proposal, struct error *err)
{
	AUTO(array_free) struct array now = { 0 };
	const struct plan *plan = &proposal->plan;

	if (plan->risk != RISK_NONE && context->ui->confirm)
		TRY(context->ui->confirm(context->ui, plan, err));
	TRY(grow_find_array(&proposal->job.array, &now, err));
	if (array_fingerprint(&now) == plan->subject.fingerprint)
		return 0;
	error_set(err, ERROR_BUSY, "busy", "%s has changed since the plan was made", now.device);
	error_set_hint(err, "Nothing was done. Run the command again.");
	return plan->risk == RISK_NONE ? -ESTALE : -EBUSY;
}

static bool is_between_shapes(const struct proposal *proposal)
{
	AUTO(array_free) struct array now = { 0 };
	struct error ignored;

	return grow_find_array(&proposal->job.array, &now, &ignored) == 0 &&
	       (now.reshaping || !shape_equal(&now.shape, &proposal->look.array.shape));
}

/* Gives 1 if work remains. A failure leaves the job behind only if the array has already left its shape. */
static int begin(struct context *context, struct proposal *proposal, struct error *err)
{
	struct grow_job *job = &proposal->job;
	AUTO_CLOSE int post = grow_post_take(&job->array, 0, err);
	struct grow_run run = {
		.context = context,
		.job = job,
		.has_job = true,
		.is_hasty = true,
		.overwrite = &proposal->request->overwrite,
		.journal = proposal->request->journal,
	};
	struct error ignored;
	struct stored where = { 0 };

	TRY(post);
	list_each (device, &proposal->look.waiting)
		strings_add(&run.newcomers, device->disk.path);

	int result = grow_post_note_backup(&job->array, job->backup_path.text, err)
			     ?: grow_job_store(job, &where, err);

	result = result ?: grow_run(&run, err);
	strings_free(&run.newcomers);
	if (result < 0) {
		const struct phrase word = array_word(&proposal->look.array);

		error_add_line(err, "the data is intact; to see how far it got: mdkeep status %s", word.text);
		if (is_between_shapes(proposal)) {
			error_set_hint(err,
				       "Repeat the command to go on, or give it up: mdkeep grow %s --cancel",
				       word.text);
		} else {
			grow_job_remove(&job->array, &ignored);
			grow_post_remove(&job->array);
		}
		err->kind = ERROR_FAILED;
		return result;
	}
	if (result && where.place != PLACE_LASTING)
		context_notice(context, "not-lasting", NULL,
			       "The plan is kept only in memory (%s). A reshape survives a restart, but for "
			       "any later "
			       "step the command would have to be given again.",
			       where.why.text);
	if (context->ui->done)
		context->ui->done(context->ui, &proposal->plan, 0);
	return result;
}

static bool has_added(const struct grow_request *request, const struct array *array)
{
	struct error ignored;

	list_each (path, &request->add) {
		const struct member *member = NULL;

		if (gather_member(array, *path, &member, &ignored) < 0 || !member)
			return false;
	}
	return true;
}

/* The same command again takes up the same grow. */
static int join_grow(struct context *context, const struct array *array, const struct grow_request *request,
		     enum grow_outcome *outcome, struct error *err)
{
	AUTO(grow_job_free) struct grow_job job = { 0 };

	if (!request->overwrite.like_mdadm && grow_job_read(&array->uuid, &job, err) == 0 &&
	    has_added(request, array) && asks_for(request, &job.goal) &&
	    (job.resize_fs || !request->resize_fs))
		return op_grow_continue(context, array->node, NULL, outcome, err);
	return with_hint(error_busy(err, "%s is still being %s", printable(array->name).text,
				    array->reshaping ? "reshaped" : "grown"),
			 err, "Wait for it: mdkeep wait %s\nOr turn it round: mdkeep grow %s --revert",
			 array_word(array).text, array_word(array).text);
}

static int grow_once(struct context *context, const char *word, const struct grow_request *request,
		     enum grow_outcome *outcome, struct error *err)
{
	AUTO(proposal_free) struct proposal proposal = { .request = request };
	struct array *array = &proposal.look.array;

	*outcome = GROW_NOTHING;
	TRY(gather_array(word, array, err));
	TRY(array_check_changeable(array, err));
	proposal.job.array = array->uuid;
	/* The kernel goes idle a moment before the helper has tidied up. */
	if (!array->reshaping && !array_is_syncing(array) && !context->dry_run &&
	    grow_state_of(array, &(string_list){ 0 }, NULL) == GROW_CARRIED) {
		AUTO_CLOSE int post = grow_post_take(&array->uuid, 3000, err);

		if (post >= 0)
			grow_post_remove(&array->uuid);
	}
	if (array->metadata == METADATA_NATIVE)
		TRY(grow_find_array(&proposal.job.array, array, err));
	if (array->reshaping || grow_state_of(array, &(string_list){ 0 }, NULL) == GROW_CARRIED)
		return join_grow(context, array, request, outcome, err);
	TRY(check_ready(array, request, err));
	TRY(propose(context, &proposal, err));
	if (context->ui->show_plan)
		context->ui->show_plan(context->ui, &proposal.plan);
	if (context->dry_run || !proposal.plan.steps.count)
		return 0;
	TRY(agree(context, &proposal, err));

	const int remains = begin(context, &proposal, err);

	TRY(remains);
	*outcome = GROW_DONE;
	return remains ? helper_hand_over(&proposal.job.array, outcome, err) : 0;
}

/* mdadm's own helper moves sync_max on within seconds. */
static bool is_stalled(const struct array *array)
{
	struct phrase completed;
	uint64_t limit, later;

	if (md_get_u64(array->node, "sync_max", &limit) < 0)
		return false;
	for (int look = 0; look < 3; look++) {
		sleep(1);
		if (md_get_u64(array->node, "sync_max", &later) < 0 || later != limit)
			return false;
	}
	return md_get(array->node, "sync_completed", &completed) < 0 ||
	       strtoull(completed.text, NULL, 10) >= limit;
}

int op_grow(struct context *context, const char *word, const struct grow_request *request,
	    enum grow_outcome *outcome, struct error *err)
{
	return REPLANNING(grow_once(context, word, request, outcome, err));
}

int op_grow_continue(struct context *context, const char *word, const char *backup_file,
		     enum grow_outcome *outcome, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	const struct phrase backup = backup_file ? absolute_path(backup_file) : (struct phrase){ 0 };

	*outcome = GROW_NOTHING;
	TRY(gather_array(word, &array, err));
	TRY(array_check_changeable(&array, err));

	const enum grow_state state = grow_state_of(&array, NULL, NULL);

	if (context->dry_run || (state == GROW_NONE && !array.reshaping))
		return 0;
	if (state == GROW_CARRIED ||
	    (state == GROW_NONE && array.state > ARRAY_READ_AUTO && !is_stalled(&array))) {
		*outcome = array.reshaping && array.sync.phase == SYNC_RUNNING ? GROW_MOVING : GROW_QUEUED;
		return 0;
	}
	if (backup_file && backup_check_place(backup.text, &array, err) < 0 &&
	    !streq(err->code, "not-lasting"))
		return error_prefix(err, "%s cannot be the backup", printable(backup.text).text);
	TRY(grow_post_note_backup(&array.uuid, backup.text, err));

	int post = grow_post_take(&array.uuid, 0, err);

	close_fd(&post);
	return helper_hand_over(&array.uuid, outcome, err);
}

int op_grow_cancel(struct context *context, const char *word, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO_CLOSE int post = -1;

	TRY(gather_array(word, &array, err));
	plan_about(&plan, &array);
	plan_begin(&plan, "grow", "No grow of %s is pending", printable(array.name).text);
	if (grow_state_of(&array, NULL, NULL) != GROW_NONE) {
		plan_begin(&plan, "grow", "Cancel the grow of %s", printable(array.name).text);
		step_describe(plan_attribute(&plan, "stage", "none"), "Forget the steps that have not begun");
		if (array.reshaping)
			notice_add(&plan.notes, "reshape-goes-on", NULL,
				   "The reshape that is under way goes on to its end.");
	}
	if (context->ui->show_plan)
		context->ui->show_plan(context->ui, &plan);
	if (context->dry_run || !plan.steps.count)
		return 0;
	TRY(post = helper_relieve(&array.uuid, err));
	TRY(grow_job_remove(&array.uuid, err));
	if (!array.reshaping)
		grow_post_remove(&array.uuid);
	close_fd(&post);
	if (context->ui->done)
		context->ui->done(context->ui, &plan, 0);
	return array.reshaping ? helper_start(&array.uuid, err) : 0;
}
