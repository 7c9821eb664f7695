/* A plan, applied to the real devices. */
#include "rescue/op.h"

#include "assemble/op.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "rescue/state.h"

/* Exactly what was tried: nothing is worked out again. */
static int recall_trial(const struct saved_supers *record, struct recovery *recovery, device_list *devices,
			struct error *err)
{
	recovery->title = record->title;
	list_each (member, &record->members) {
		struct device *device = list_add(devices);

		TRY(gather_device(member->disk.path, PROBE_SUPERS, device, err));
		if (device->fingerprint != member->fingerprint ||
		    device->disk.sectors != member->disk.sectors ||
		    !streq(disk_own_serial(&device->disk), disk_own_serial(&member->disk)))
			return with_hint(error_refuse(err, "changed", "%s has changed since the trial began",
						      disk_label(&device->disk).text),
					 err, "Look again: mdkeep rescue --abort; mdkeep rescue");
		*list_add(&recovery->members) = (struct claim){ .source = devices->count - 1,
								.origin = member->origin,
								.super = member->super };
	}
	list_each (member, &recovery->members)
		if (super_is_guess(&member->super) && !recovery->risks.count)
			finding_add(&recovery->risks, "guess", NULL,
				    "This is a guess. If it is wrong, a write destroys files.");
	return recovery->members.items ? 0 : error_fail(err, "damaged", "the record of the trial is empty");
}

static int refuse_unasked(const struct recovery *recovery, const char *reason, struct error *err)
{
	return with_hint(error_refuse(err, "needs-choice", "plan %zu is not committed unasked: %s",
				      recovery->number, reason),
			 err, "Look at its data first with --try, or name it with --plan %zu.",
			 recovery->number);
}

/* A disk that lost its superblock long ago may have been put to another use. */
static int check_reuse(const struct recovery *recovery, const struct claim *member,
		       const struct device *device, bool is_chosen, struct plan *plan, struct error *err)
{
	list_each (content, &device->contents) {
		if (member->origin <= ORIGIN_REPAIRED || !member->super.data_offset ||
		    content->kind == CONTENT_MD_MEMBER || content->kind == CONTENT_PARTITION_TABLE)
			continue;

		const struct strbuf holding =
			strbuf("%s now holds %s", disk_label(&device->disk).text, content_text(content).text);

		if (!is_chosen)
			return refuse_unasked(recovery, holding.text, err);
		finding_add(&plan->warnings, "holds-data", NULL, "%s, which the superblock may destroy.",
			    holding.text);
	}
	return 0;
}

static int make_plan(const struct recovery *recovery, bool is_chosen, device_list *devices, struct plan *plan,
		     struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	TRY(gather_arrays(&arrays, err));
	list_each (member, &recovery->members) {
		struct device *device = &devices->items[member->source];

		if (device->disk.read_only)
			return with_hint(error_refuse(err, "read-only", "%s is read-only",
						      disk_label(&device->disk).text),
					 err,
					 "Copy from a trial instead. To change the partitions of an image "
					 "file, attach it first: losetup -fP IMAGE");
		probe_contents(device);
		TRY(check_reuse(recovery, member, device, is_chosen, plan, err));
	}

	AUTO(arrays_free) array_list trials = trials_among(&arrays);

	return plan_commit(recovery, devices, &arrays, &trials, plan, err);
}

/* As any other assembly, so that it is named, and a reshape is resumed, as at any other time. */
static int start_array(struct context *context, const struct recovery *recovery, const device_list *devices,
		       struct error *err)
{
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(loops_close) loop_list loops = { 0 };
	const struct super *super = &recovery->members.items[0].super;

	list_each (member, &recovery->members) {
		const struct disk *disk = &devices->items[member->source].disk;

		if (!disk->number)
			TRY(loop_attach(disk->path, 0, 0, true, &loops, err));
		strings_add(&paths, disk->number ? disk->path : loops.items[loops.count - 1].disk.path);
	}

	const struct assemble_request request = { .devices = paths,
						  .uuid = super->uuid,
						  .has_version = true,
						  .version = super->version,
						  .options.degraded = true };

	return op_assemble(context, &request, err);
}

static int remove_overlays(UNUSED struct context *context, UNUSED const struct step *step,
			   UNUSED void *argument, struct error *err)
{
	return trial_clear(err);
}

static int commit(struct context *context, const struct recovery *recovery, bool is_chosen,
		  device_list *devices, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(recovery_check_committable(recovery, err));
	TRY(lock_scope_begin(context, &scope, err));
	TRY(make_plan(recovery, is_chosen, devices, &plan, err));
	TRY(context_run_with(context, &plan, remove_overlays, NULL, err));
	if (context->dry_run)
		return 0;

	const uint32_t undo_id = context->undo_ids.count ? context->undo_ids.items[0] : 0;
	const int result = start_array(context, recovery, devices, err);

	if (result < 0 && undo_id) {
		err->kind = ERROR_FAILED;
		error_add_line(err, "the superblocks were rewritten; to put them back: mdkeep undo %" PRIu32,
			       undo_id);
	}
	return result;
}

static bool means_trial(const struct rescue_request *request, const struct saved_supers *record)
{
	const struct super *super = &record->members.items[0].super;
	struct uuid uuid;

	if (request->plan)
		return false;
	if (rescue_request_stamp(request) == record->stamp)
		return true;
	return !request->devices.count &&
	       (!request->array || streq(request->array, array_short_name(super->name)) ||
		(uuid_parse(request->array, &uuid) && uuid_equal(&uuid, &super->uuid)));
}

int op_rescue_commit(struct context *context, const struct rescue_request *request, struct error *err)
{
	AUTO(saved_supers_free) struct saved_supers record = { 0 };
	AUTO(rescue_report_free) struct rescue_report report = { 0 };
	AUTO(recovery_free) struct recovery tried = { 0 };
	const struct recovery *recovery = &tried;

	if (trial_record_read(&record, err) == 0 && means_trial(request, &record)) {
		TRY(recall_trial(&record, &tried, &report.devices, err));
	} else {
		TRY(op_rescue_study(context, request, &report, err));
		TRY(rescue_choose(&report.cases, request->plan, &recovery, err));
		TRY(recovery_check_committable(recovery, err));
		if (recovery->needs_choice && !request->plan)
			return refuse_unasked(recovery, "it is a guess, or one of several choices", err);
	}
	return commit(context, recovery, recovery == &tried || request->plan, &report.devices, err);
}
