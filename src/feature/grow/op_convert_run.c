/* A grow's job that gives an array checksums, or takes them away. */
#include "grow/op_run.h"

#include "block/block.h"
#include "engine/gather.h"
#include "grow/plan_convert.h"
#include "grow/sys.h"
#include "md/md.h"
#include "member/op.h"
#include "model/checksums.h"
#include "os/process.h"

#define IDLE_MS 1000
/* A copy that the kernel gives up at once must not be tried for ever. */
#define MOST_REPEATS 3

struct add_options conversion_options(const struct grow_job *job, struct overwrite overwrite)
{
	return (struct add_options){
		.mode = ADD_SPARE, .overwrite = overwrite, .converts = true, .checksums = job->checksums
	};
}

/* A power loss may have come between the erasing of its old superblock and the writing of its new one. */
static bool is_still_ours(const struct device *device, const struct grow_job *job)
{
	if (device->holder.text[0] || device->read_error)
		return false;
	return device_super(device, &job->array) ||
	       (job->is_renewing && *disk_own_serial(&job->leaving) &&
		streq(disk_own_serial(&device->disk), job->leaving.serial) &&
		!list_any(content, &device->contents,
			  content->kind != CONTENT_MD_MEMBER || !uuid_is_null(&content->array)));
}

static int note_leaving(struct grow_job *job, const struct disk *disk, bool is_renewing, struct error *err)
{
	job->leaving = disk ? disk_bare(disk) : (struct disk){ 0 };
	job->is_renewing = is_renewing;
	return grow_job_store(job, NULL, err);
}

static int renew(struct grow_run *run, const struct array *array, const struct disk *disk, struct error *err)
{
	const struct add_options options =
		conversion_options(run->job, (struct overwrite){ .knows_unsigned = true });
	const struct member *member = array_member_on(array, disk);

	TRY(note_leaving(run->job, disk, true, err));
	if (member && member->state == MEMBER_SPARE)
		TRY(op_remove(run->context, array->node, disk->path, err));
	TRY(op_add(run->context, array->node, disk->path, &options, err));
	return note_leaving(run->job, NULL, false, err);
}

/*
 * The monitor detaches a member that has been replaced, and a restart leaves it out. Gives 1 if it is back.
 */
static int bring_back(struct grow_run *run, const struct array *array, struct error *err)
{
	AUTO(device_free) struct device device = { 0 };
	struct disk disk;

	if (!run->job->leaving.path[0] || array_empty_slots(array) || array->sync.action == SYNC_RECOVER ||
	    block_find(&run->job->leaving, &disk, IGNORED) < 0 || array_member_on(array, &disk) ||
	    gather_device(disk.path, PROBE_DEEP, &device, IGNORED) < 0 || !is_still_ours(&device, run->job))
		return 0;
	/* It may have the only copy of what its successor could not take. */
	if (!run->job->is_renewing && list_any(member, &array->members, member->bad_blocks.count))
		return error_refuse(err, code_name(CODE_BAD_BLOCKS),
				    "a member has bad blocks, so %s is kept as it is",
				    disk_label(&disk).text);
	TRY(renew(run, array, &disk, err));
	return 1;
}

static int take_step(struct grow_run *run, struct array *array, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	const struct member *member = NULL;

	TRY(lock_scope_begin(run->context, &scope, err));
	grow_make_writable(array);
	TRY(grow_find_array(&run->job->array, array, err));

	const int is_back = array->state == ARRAY_READ_ONLY ? 0 : bring_back(run, array, err);
	const int move = is_back ? MIN(is_back, 0) ?: CONVERSION_RENEW
				 : conversion_next(array, run->job->checksums, &member, err);

	if (move == CONVERSION_RENEW && member)
		TRY(renew(run, array, &member->disk, err));
	if (move == CONVERSION_COPY) {
		TRY(note_leaving(run->job, &member->disk, false, err));
		TRY(op_replace(run->context, array->node, member->disk.path, NULL, &(struct add_options){ 0 },
			       err));
	}
	return move;
}

int conversion_run(struct grow_run *run, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	size_t last_left = SIZE_MAX;

	for (unsigned repeats = 0; !ending_signal;) {
		TRY(grow_find_array(&run->job->array, &array, err));
		if (array.sync.action == SYNC_RECOVER && array.sync.phase == SYNC_RUNNING) {
			replacements_watch(run->context);
			md_await_event(IDLE_MS);
			continue;
		}

		const int move = take_step(run, &array, err);
		const size_t left = array_count_unlike(&array, run->job->checksums);

		TRY(move);
		if (move == CONVERSION_DONE) {
			TRY(grow_job_remove(&array.uuid, err));
			job_lock_remove(JOB_GROW, &array.uuid);
			return 0;
		}
		if (move == CONVERSION_WAIT)
			md_await_event(IDLE_MS);
		if (move != CONVERSION_COPY)
			continue;
		repeats = left >= last_left ? repeats + 1 : 0;
		last_left = left;
		if (repeats >= MOST_REPEATS)
			return error_fail(err, "stuck", "the kernel does not complete the copy of %s",
					  disk_label(&run->job->leaving).text);
	}
	return 1;
}
