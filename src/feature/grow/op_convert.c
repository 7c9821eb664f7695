/* The command that begins a conversion of checksums. */
#include "grow/op_run.h"

#include "block/integrity.h"
#include "boot/sys_initramfs.h"
#include "engine/gather.h"
#include "grow/plan_convert.h"
#include "md/md.h"
#include "member/op.h"
#include "plan/cluster_check.h"

struct conversion {
	const struct conversion_request *request;
	struct array array;
	struct device spare;
	struct grow_job job;
};

static void conversion_free(struct conversion *conversion)
{
	array_free(&conversion->array);
	device_free(&conversion->spare);
	grow_job_free(&conversion->job);
}

static int begin(struct context *context, UNUSED const struct step *first, void *argument, struct error *err)
{
	struct conversion *conversion = argument;
	struct grow_job *job = &conversion->job;
	const struct add_options options = conversion_options(job, conversion->request->overwrite);

	if (conversion->spare.disk.path[0])
		TRY(op_add(context, conversion->array.node, conversion->spare.disk.path, &options, err));
	TRY(grow_job_store(job, NULL, err));
	return job_lock_note_backup(&job->array, "", err);
}

static int refuse_busy(const struct array *array, struct error *err)
{
	return with_hint(error_busy(err, "%s is still being grown", printable(array->name).text), err,
			 "Wait for it: mdkeep wait %s\nOr give that up: mdkeep grow %s --cancel",
			 array_word(array).text, array_word(array).text);
}

static int gather_spare(struct conversion *conversion, struct error *err)
{
	const char *path = conversion->request->spare;
	struct disk disk;

	if (!path)
		return 0;
	TRY(gather_disk(path, &disk, err));

	const struct member *member = array_member_on(&conversion->array, &disk);

	/* After an earlier run of the same command it is a member. */
	return member && !member_is_out(member)
		       ? 0
		       : gather_device(disk.path, PROBE_SAMPLES, &conversion->spare, err);
}

/* The system must boot at every point of the way. */
static int check_initramfs(const struct array *array, const struct conversion_request *request,
			   struct error *err)
{
	struct strbuf image;

	if (request->despite_initramfs ||
	    (!mdadm_assembles_at_boot() && initramfs_find(&image) && initramfs_opens_checksums(image.text)))
		return 0;
	return with_hint(
		error_refuse(
			err, "root-array",
			"the system runs from %s, and its initramfs could not open members with checksums",
			printable(array->name).text),
		err,
		"Let mdkeep take mdadm's place, install libcryptsetup, and then: mdkeep config save "
		"--boot-image rebuild\nTo go on regardless, add --despite-initramfs.");
}

int op_convert(struct context *context, const char *word, const struct conversion_request *request,
	       enum grow_outcome *outcome, struct error *err)
{
	AUTO(conversion_free) struct conversion conversion = { .request = request };
	AUTO(plan_free) struct plan plan = { 0 };
	struct array *array = &conversion.array;
	struct grow_job *job = &conversion.job;
	struct super peer;

	*outcome = GROW_NOTHING;
	TRY(gather_array(word, array, err));
	TRY(array_check_changeable(array, err));
	TRY(refuse_if_clustered(array, "convert", err));
	TRY(gather_spare(&conversion, err));
	if (grow_job_read(&array->uuid, job, IGNORED) == 0 || array->reshaping) {
		const enum job_state state = job_state_of(array, NULL, NULL);
		const bool adds_spare = conversion.spare.disk.path[0];

		if (!job->converts || job->checksums != request->mode || (adds_spare && state == JOB_RUNNING))
			return refuse_busy(array, err);
		if (state != JOB_BLOCKED && !adds_spare)
			return op_grow_continue(context, word, NULL, outcome, err);
	}
	TRY(md_read_numbers(array, err));
	TRY(gather_peer(array, &peer, NULL, err));

	const struct conversion_facts facts = { array, &peer,
						conversion.spare.disk.path[0] ? &conversion.spare : NULL,
						array_holds_path(array, "/boot") };
	const struct goal rest = { .shape = array->shape,
				   .data_offset = OFFSET_AUTO,
				   .consistency = array->consistency };

	TRY(plan_conversion(request->mode, &request->overwrite, &facts, &plan, err));
	if (request->mode && plan.steps.count && !context->dry_run)
		TRY(integrity_load(err));
	if (request->mode && plan.steps.count &&
	    (array_holds_path(array, "/") || array_holds_path(array, "/usr")))
		TRY(check_initramfs(array, request, err));
	job->array = array->uuid;
	job->goal = job->origin = rest;
	job->before = job->after = array->shape;
	job->converts = true;
	job->checksums = request->mode;
	TRY(context_run_with(context, &plan, begin, &conversion, err));
	if (context->dry_run || !plan.steps.count)
		return 0;
	return op_grow_continue(context, word, NULL, outcome, err);
}
