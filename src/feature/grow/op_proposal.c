/* From a request to a plan and its job. Nothing is changed yet. */
#include "grow/op_run.h"

#include "base/units.h"
#include "block/mapping.h"
#include "block/mounts.h"
#include "block/smart.h"
#include "boot/sys_initramfs.h"
#include "config/mdadm_conf.h"
#include "engine/gather.h"
#include "md/md.h"
#include "os/file.h"
#include "reshape/sys_backup.h"

#include <unistd.h>

void proposal_free(struct proposal *proposal)
{
	grow_snapshot_free(&proposal->snapshot);
	device_free(&proposal->journal);
	route_free(&proposal->route);
	free(proposal->smarts);
	resize_free(&proposal->resize);
	grow_job_free(&proposal->job);
	plan_free(&proposal->plan);
}

static bool is_among(const device_list *devices, const struct disk *disk)
{
	return list_any(device, devices, disks_overlap(&device->disk, disk));
}

static int check_blocks(const struct array *array, const struct disk *disk, struct error *err)
{
	if (disk->block_bytes <= array->block_bytes)
		return 0;
	return with_hint(error_refuse(err, code_name(CODE_MIXED_BLOCKS),
				      "%s has larger blocks than the array's %" PRIu32 " bytes",
				      disk_label(disk).text, array->block_bytes),
			 err, "Use a disk with %" PRIu32 "-byte logical blocks.", array->block_bytes);
}

/* A device that is a member already needs no adding, so that a command can be repeated. */
static int gather_newcomers(struct proposal *proposal, struct grow_request *request, struct error *err)
{
	const struct array *array = &proposal->snapshot.array;
	device_list *waiting = &proposal->snapshot.waiting;

	list_each (path, &proposal->request->add) {
		AUTO(device_free) struct device device = { 0 };

		TRY(gather_device(*path, PROBE_SAMPLES, &device, err));

		const struct member *member = array_member_on(array, &device.disk);

		if (is_among(waiting, &device.disk))
			return error_usage(err, "%s is given twice", printable(*path).text);
		if (member && member->state == MEMBER_SPARE)
			strings_add(&request->add, *path);
		if (member && !member_is_out(member))
			continue;
		TRY(check_blocks(array, &device.disk, err));
		strings_add(&request->add, *path);
		*list_add(waiting) = TAKE(device);
	}
	TRY(contents_check(waiting->items, waiting->count, &request->overwrite, &array->uuid, err));
	if (!request->journal || array->consistency == CONSISTENCY_JOURNAL)
		return 0;
	TRY(gather_device(request->journal, PROBE_SAMPLES, &proposal->journal, err));
	TRY(check_blocks(array, &proposal->journal.disk, err));
	return contents_check(&proposal->journal, 1, &request->overwrite, &array->uuid, err);
}

static bool would_leak(const struct array *array, const char *backup_path)
{
	return device_has_encryption(array->node) && !path_is_encrypted(backup_path);
}

/* Scripts name files in /tmp for mdadm. Where that would not last, the usual place serves them better. */
static int choose_backup(struct proposal *proposal, struct error *err)
{
	const struct grow_request *request = proposal->request;
	const struct array *array = &proposal->snapshot.array;
	const struct strbuf usual = job_usual_backup(&array->uuid);
	struct error *trouble = &proposal->backup_trouble;

	if (request->backup_file) {
		struct strbuf named;

		TRY(path_absolute(request->backup_file, &named, err));
		if (backup_check_place(named.text, array, err) == 0) {
			proposal->job.backup_path = named;
			return 0;
		}
		if (request->defaults != GROW_DEFAULTS_MDADM || !code_is(err->code, CODE_NOT_PERSISTENT))
			return with_hint(
				error_prefix(err, "%s cannot be the backup", printable(named.text).text), err,
				"Name a new file on a disk that is not part of this array.");
	}
	if (would_leak(array, usual.text))
		error_set(trouble, ERROR_REFUSED, "unencrypted",
			  "%s would hold data of encrypted members in the clear", usual.text);
	else if (backup_check_place(usual.text, array, trouble) == 0)
		proposal->job.backup_path = usual;
	else
		error_add_prefix(trouble, "%s", usual.text);
	return 0;
}

static void gather_smarts(struct proposal *proposal)
{
	const struct array *array = &proposal->snapshot.array;

	proposal->smarts = xalloc(array->members.count + 1, sizeof(struct smart));
	for (size_t i = 0; i < array->members.count; i++)
		if (member_has_data_area(&array->members.items[i]) &&
		    smart_read(&array->members.items[i].disk, &proposal->smarts[i], IGNORED) == -ENOENT)
			return;
}

/* What the erasing of each newcomer would warn of. */
static void warn_of_contents(struct proposal *proposal, const struct device *device)
{
	AUTO(plan_free) struct plan erasing = { 0 };

	contents_erase(&erasing, device, &proposal->request->overwrite, &proposal->snapshot.peer);
	list_each (warning, &erasing.warnings)
		finding_add(&proposal->plan.warnings, warning->code, warning->command, "%s",
			    warning->message);
	plan_raise_risk(&proposal->plan, erasing.risk);
}

static bool line_excludes(const struct conf_array *line, const struct uuid *array, const struct shape *shape)
{
	return line->has_uuid && uuid_equal(&line->uuid, array) &&
	       ((line->level != LEVEL_UNKNOWN && line->level != shape->level) ||
		(line->num_devices && line->num_devices != shape->disks));
}

static bool config_fixes_shape(struct context *context, const struct proposal *proposal)
{
	list_each (line, &context_conf(context)->arrays)
		list_each (stage, &proposal->route.stages)
			if (line_excludes(line, &proposal->job.array, &stage->reshape.to))
				return true;
	return false;
}

static void warn_of_config(struct context *context, struct proposal *proposal)
{
	list_each (line, &context_conf(context)->arrays)
		if (line_excludes(line, &proposal->job.array, &proposal->job.goal.shape))
			finding_add(&proposal->plan.warnings, "config", "mdkeep config save",
				    "%s:%" PRIu32
				    " gives its old level or number of disks, and will no longer match.",
				    printable(line->origin.file).text, line->origin.line);
}

static struct goal origin_of(const struct grow_snapshot *snapshot)
{
	return (struct goal){
		.shape = snapshot->point.shape,
		.data_offset = OFFSET_AUTO,
		.consistency = snapshot->point.consistency == CONSISTENCY_JOURNAL
				       ? CONSISTENCY_RESYNC
				       : snapshot->point.consistency,
		.bitmap = { .chunk_bytes = (uint32_t)snapshot->bitmap.chunk_bytes,
			    .delay_seconds = snapshot->bitmap.delay_seconds,
			    .write_behind = snapshot->bitmap.write_behind },
		.degraded = true,
	};
}

/* mdadm has the admin try the smaller size first. */
static int check_size_was_tried(const struct proposal *proposal, struct error *err)
{
	const struct grow_request *request = proposal->request;
	const struct array *array = &proposal->snapshot.array;
	const uint64_t sectors = proposal->route.least_sectors;

	if (!request->needs_size_tried || request->used_sectors || sectors >= array->sectors ||
	    array->shape.level == LEVEL_LINEAR)
		return 0;
	return with_hint(error_refuse(err, "array-size", "this change will reduce the size of the array"),
			 err,
			 "use --grow --array-size first to truncate array.\ne.g. mdadm --grow %s "
			 "--array-size %" PRIu64,
			 array->device, BYTES(sectors) / KIB);
}

bool grow_asks_for(const struct grow_request *request, const struct goal *goal)
{
	const struct shape *shape = &goal->shape;
	uint32_t layout = shape->layout;

	for (enum consistency kind = CONSISTENCY_BITMAP; kind <= CONSISTENCY_JOURNAL; kind++)
		if (request->logs[kind] == (goal->consistency == kind ? TOGGLE_OFF : TOGGLE_ON))
			return false;
	return (request->level == LEVEL_UNKNOWN || request->level == shape->level) &&
	       (!request->disks || request->disks == shape->disks) &&
	       (!request->chunk_bytes || request->chunk_bytes == BYTES(shape->chunk_sectors)) &&
	       (!request->layout || layout_parse(shape->level, request->layout, &layout, IGNORED) == 0) &&
	       layout == shape->layout && (!request->used_sectors || goal->used_sectors) &&
	       request->data_offset == goal->data_offset;
}

/* A grow that was cut short may have left a level or layout that was only a step on its way. */
static void keep_pending_goal(struct proposal *proposal)
{
	AUTO(grow_job_free) struct grow_job pending = { 0 };
	struct grow_job *job = &proposal->job;

	if (grow_job_read(&job->array, &pending, IGNORED) < 0 ||
	    !grow_asks_for(proposal->request, &pending.goal) ||
	    !(shapes_agree(&job->before, &pending.before) || shapes_agree(&job->before, &pending.after)))
		return;
	job->goal.shape = pending.goal.shape;
	job->goal.consistency = pending.goal.consistency;
	job->origin = pending.origin;
}

bool array_holds_path(const struct array *array, const char *path)
{
	struct error err;

	return path_check_apart(path, array->number, &err) < 0 && code_is(err.code, CODE_ON_ARRAY);
}

/* No place for a backup is of use to an initramfs, so a root array goes the way of one that has none. */
static int choose_route(struct proposal *proposal, bool avoids_backup, struct error *err)
{
	struct grow_snapshot *snapshot = &proposal->snapshot;
	struct grow_job *job = &proposal->job;

	if (avoids_backup) {
		job->backup_path = (struct strbuf){ 0 };
		snapshot->point.has_backup_place = snapshot->facts.has_backup_place = false;
	}
	if (route_trace(&snapshot->point, &job->goal, &proposal->route, err) == 0)
		return 0;

	AUTO(route_free) struct route with_backup = { 0 };
	struct grow_point point = snapshot->point;

	point.has_backup_place = true;
	if (avoids_backup && route_trace(&point, &job->goal, &with_backup, IGNORED) == 0)
		return refuse_root_reshape(
			&snapshot->array,
			"the members have no headroom, and its initramfs cannot reach a backup file", err);
	if (code_is(err->code, CODE_NO_ROOM) && proposal->backup_trouble.message[0])
		error_add_line(err, "%s", proposal->backup_trouble.message);
	return error_prefix(err, "%s cannot become %s", printable(snapshot->array.name).text,
			    shape_words(&job->goal.shape).text);
}

/* The add would refuse it too, but only once the old log is off. */
static int check_journal_size(const struct proposal *proposal, struct error *err)
{
	const struct disk *disk = &proposal->journal.disk;
	struct super peer = proposal->snapshot.peer, super;

	peer.used_sectors = SECTORS(4 * MIB);
	if (disk->path[0] && geometry_join(&peer, disk->sectors, &super, err) < 0)
		return error_prefix(err, "%s", disk_label(disk).text);
	return 0;
}

struct resize resize_of(const struct array *array, const struct grow_job *job)
{
	return (struct resize){ .key_file = job->key_file.text,
				.again = strbuf("mdkeep grow %s --resize-fs", array_word(array).text) };
}

int grow_job_set_key_file(struct grow_job *job, const char *path, struct error *err)
{
	if (!path)
		return 0;
	if (access(path, R_OK) < 0)
		return error_errno(err, errno, "cannot read %s", printable(path).text);
	return path_absolute(path, &job->key_file, err);
}

static int foresee_resize(struct context *context, struct proposal *proposal, struct error *err)
{
	const struct array *array = &proposal->snapshot.array;

	TRY(grow_job_set_key_file(&proposal->job, proposal->request->key_file, err));
	proposal->resize = resize_of(array, &proposal->job);
	proposal->resize.will_grow = proposal->route.end_sectors > array->sectors;
	return resize_contents(context, array->device, &proposal->resize, err);
}

int grow_propose(struct context *context, struct proposal *proposal, struct error *err)
{
	struct grow_snapshot *snapshot = &proposal->snapshot;
	struct grow_job *job = &proposal->job;
	struct grow_request request = *proposal->request;
	const bool holds_root =
		array_holds_path(&snapshot->array, "/") || array_holds_path(&snapshot->array, "/usr");
	uint64_t speed_limit = 0;
	struct strbuf speed;

	if (request.used_sectors == GROW_SIZE_MAX && request.defaults == GROW_DEFAULTS_NATIVE &&
	    level_is_redundant(snapshot->array.shape.level))
		rooms_gather(&snapshot->array, &snapshot->rooms, &proposal->plan.notes);
	request.add = (string_list){ 0 };

	int result = gather_newcomers(proposal, &request, err);

	result = result ?: choose_backup(proposal, err);
	result = result ?: grow_snapshot_take(snapshot, job->backup_path.text[0], err);
	result = result ?: goal_from(&request, &snapshot->point, &job->goal, err);
	strings_free(&request.add);
	TRY(result);
	job->origin = origin_of(snapshot);
	job->before = job->after = snapshot->point.shape;
	job->accepts_loss = request.accepts_loss;
	job->cut_rule = cut_rule_of(&request);
	job->resize_fs = request.resize_fs;
	keep_pending_goal(proposal);
	TRY(check_journal_size(proposal, err));
	TRY(choose_route(proposal, holds_root && !request.despite_initramfs, err));
	TRY(check_size_was_tried(proposal, err));
	list_each (stage, &proposal->route.stages) {
		if (stage_needs_restart(stage) && !context->dry_run)
			TRY(check_restartable(&snapshot->array, err));
		if (stage->kind == STAGE_LEVEL && !context->dry_run)
			TRY(md_load(stage->reshape.to.level, err));
	}
	if (request.resize_fs || is_shrink(&snapshot->array, proposal->route.least_sectors))
		TRY(array_contents_measure(&snapshot->array, &proposal->contents, err));
	if (request.resize_fs)
		TRY(foresee_resize(context, proposal, err));
	if (proposal->route.reshapes)
		gather_smarts(proposal);
	if (md_get(snapshot->array.node, "sync_speed_max", &speed) == 0)
		speed_limit = KIB * strtoull(speed.text, NULL, 10);

	const struct grow_facts facts = {
		.members = &snapshot->facts,
		.point = &snapshot->point,
		.goal = &job->goal,
		.route = &proposal->route,
		.contents = &proposal->contents,
		.smarts = proposal->smarts,
		.bitmap = &snapshot->bitmap,
		.rooms = &snapshot->rooms,
		.resize_steps = &proposal->resize.steps,
		.backup_path = job->backup_path.text,
		.speed_limit = speed_limit,
		.holds_root = holds_root,
		.holds_boot = array_holds_path(&snapshot->array, "/boot"),
		.mdadm_assembles = proposal->route.reshapes && mdadm_assembles_at_boot(),
		.config_fixes_shape = config_fixes_shape(context, proposal),
	};

	TRY(plan_grow(proposal->request, &facts, &proposal->plan, err));
	list_each (note, &proposal->resize.notes)
		finding_add_copy(&proposal->plan.notes, note);
	list_each (device, &snapshot->waiting)
		warn_of_contents(proposal, device);
	warn_of_contents(proposal, &proposal->journal);
	warn_of_config(context, proposal);
	if (proposal->route.backup_sectors && would_leak(&snapshot->array, job->backup_path.text)) {
		finding_add(&proposal->plan.warnings, "unencrypted", NULL,
			    "%s is not encrypted, and will hold data of encrypted members in the clear.",
			    printable(job->backup_path.text).text);
		plan_raise_risk(&proposal->plan, RISK_DATA);
	}
	return 0;
}
