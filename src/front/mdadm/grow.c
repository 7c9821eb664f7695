/* mdadm --grow. */
#include "mdadm/grow.h"

#include "base/units.h"
#include "engine/gather.h"
#include "grow/op.h"
#include "sharing/op.h"

#include <stdio.h>

static int set_array_size(struct session *session, const struct array *array, struct error *err)
{
	const uint64_t sectors = session->call->array_size_sectors;
	bool has_refitted_gpt = false;
	const int result =
		op_set_array_size(&session->context, array, sectors == SECTORS_MAX ? GROW_SIZE_MAX : sectors,
				  &has_refitted_gpt, err);

	if (has_refitted_gpt)
		inform(session, "the GPT of %s has been rewritten for the smaller size", array->device);
	return result;
}

static bool changes_shape(const struct invocation *call)
{
	return call->level != LEVEL_UNKNOWN || call->raid_devices || call->layout || call->chunk_bytes ||
	       call->data_offset != OFFSET_AUTO;
}

static int read_logs(const struct invocation *call, const struct array *array, struct grow_request *request,
		     struct error *err)
{
	const bool has_bitmap = array->consistency == CONSISTENCY_BITMAP;

	if (call->bitmap && (changes_shape(call) || call->size_sectors || call->operands.count > 1))
		return error_fail(
			err, "usage",
			"--bitmap changes cannot be used with other geometry changes in --grow mode");
	if (call->bitmap && streq(call->bitmap, "none")) {
		request->logs[CONSISTENCY_BITMAP] = TOGGLE_OFF;
		return has_bitmap ? 0 : error_fail(err, "usage", "no bitmap found on %s", array->device);
	}
	if (call->bitmap && !streq(call->bitmap, "internal") && !streq(call->bitmap, "clustered"))
		return error_fail(err, "unsupported", "only an internal bitmap can be added");
	if (call->bitmap && array->consistency != CONSISTENCY_RESYNC)
		return error_fail(err, "usage", "%s already present on %s",
				  consistency_name(array->consistency), array->device);
	if (call->bitmap)
		request->logs[CONSISTENCY_BITMAP] = TOGGLE_ON;
	if (!call->has_consistency)
		return 0;
	if (call->consistency == CONSISTENCY_BITMAP || call->consistency == CONSISTENCY_JOURNAL)
		return error_fail(err, "usage", "Operation not supported for consistency policy %s",
				  consistency_name(call->consistency));
	if (call->consistency == array->consistency)
		return error_fail(err, "usage", "Consistency policy is already %s",
				  consistency_name(array->consistency));
	if (has_bitmap)
		return error_fail(err, "usage", "Current consistency policy is bitmap, cannot change to %s",
				  consistency_name(call->consistency));
	request->logs[array->consistency] = TOGGLE_OFF;
	request->logs[CONSISTENCY_PPL] = call->consistency == CONSISTENCY_PPL ? TOGGLE_ON : TOGGLE_OFF;
	return 0;
}

static void tell(const struct session *session, const struct array *before)
{
	AUTO(array_free) struct array now = { 0 };
	const char *word = session->call->operands.items[0].word;

	if (gather_node(before->node, &now, IGNORED) < 0)
		return;
	if (session->call->size_sectors)
		inform(session, "component size of %s %s %" PRIu64 "K", word,
		       now.used_sectors == before->used_sectors ? "unchanged at" : "has been set to",
		       BYTES(now.used_sectors) / KIB);
	if (array_is_container(before))
		return;
	if (now.shape.level != before->shape.level)
		inform(session, "level of %s changed to %s", word, level_name(now.shape.level));
	else if (now.shape.level == LEVEL_RAID1 && now.shape.disks != before->shape.disks &&
		 session->call->verbosity >= 0)
		printf("raid_disks for %s set to %" PRIu32 "\n", word, now.shape.disks);
}

/* mdadm takes no working leg out of a mirror, gives it no empty one unforced, and keeps the layout of a
 * RAID4. */
static int follow_mdadm(const struct array *array, struct grow_request *request, struct error *err)
{
	const bool stays_mirror = array->shape.level == LEVEL_RAID1 &&
				  (request->level == LEVEL_UNKNOWN || request->level == LEVEL_RAID1);

	if (stays_mirror && request->disks && request->disks < array->shape.disks - array_empty_slots(array))
		return with_hint(error_fail(err, "busy", "failed to set raid disks"), err,
				 "Fail and remove the members that are to go first.");
	if (stays_mirror && !request->degraded &&
	    request->disks > array->shape.disks + array_count(array, MEMBER_SPARE) + request->add.count)
		return with_hint(
			error_fail(err, "too-few-disks", "Need more spares to avoid a degraded array"), err,
			"Add them first, or use --force.");
	/* A RAID0 may gain a parity slot before the disk for it. */
	request->degraded |=
		array->shape.level == LEVEL_RAID0 && level_has_parity(request->level) && !request->disks;
	if (array->shape.level == LEVEL_RAID4 && request->level == LEVEL_RAID5 && !request->layout)
		request->layout = "preserve";
	return 0;
}

static int change(struct session *session, const struct array *array, struct grow_request *request,
		  struct error *err)
{
	const struct invocation *call = session->call;
	enum grow_outcome outcome;

	for (size_t i = 1; i < call->operands.count; i++) {
		if (call->operands.items[i].action != ACTION_ADD)
			return error_usage(err, "Must give -a/--add for devices to add: %s",
					   call->operands.items[i].word);
		strings_add(&request->add, call->operands.items[i].word);
	}
	if (call->size_sectors && changes_shape(call))
		return with_hint(error_fail(err, "usage",
					    "cannot change component size at the same time as other changes"),
				 err,
				 "Change size first, then check data is intact before making other changes.");
	TRY(read_logs(call, array, request, err));
	if (!changes_shape(call) && !call->size_sectors && !call->bitmap && !call->has_consistency &&
	    !(request->add.count && array->shape.level == LEVEL_LINEAR)) {
		if (request->add.count)
			return error_fail(err, "usage", "Can only add devices to linear arrays");
		if (!call->array_size_sectors)
			complain("no changes to --grow");
		return 0;
	}
	TRY(follow_mdadm(array, request, err));
	TRY(op_grow(&session->context, array->node, request, &outcome, err));
	if (outcome == GROW_NOTHING && !call->size_sectors)
		inform(session, "%s: no change requested", call->operands.items[0].word);
	tell(session, array);
	return 0;
}

int compat_grow(struct session *session)
{
	const struct invocation *call = session->call;
	AUTO(array_free) struct array array = { 0 };
	struct grow_request request = {
		.level = call->level,
		.disks = call->raid_devices,
		.layout = call->layout,
		.chunk_bytes = call->chunk_bytes,
		.used_sectors = call->size_sectors == SECTORS_MAX ? GROW_SIZE_MAX : call->size_sectors,
		.data_offset = call->data_offset,
		.overwrite = { .allow_overwrite = true, .keep_data_signatures = true },
		.defaults = GROW_DEFAULTS_MDADM,
		.despite_faults = true,
		.refuses_to_queue = true,
		.needs_size_tried = true,
		.cuts_unrecognised = true,
		.bitmap = { .chunk_bytes = (uint32_t)MIN(call->bitmap_chunk_bytes, UINT32_MAX),
			    .delay_seconds = call->delay,
			    .write_behind = call->write_behind },
		.backup_file = call->backup_file,
		.assume_clean = call->assume_clean,
		.degraded = call->force,
	};
	struct error err = { 0 };
	enum grow_outcome outcome;
	int result = gather_array(call->operands.items[0].word, &array, &err);

	if (result >= 0 && call->bitmap && streq(call->bitmap, "clustered")) {
		request.bitmap.nodes = call->nodes;
		result = cluster_complete_request(&session->context, NULL, &request.bitmap, &err);
	}
	if (result == 0 && call->array_size_sectors)
		result = set_array_size(session, &array, &err);
	if (result == 0 && call->continue_reshape) {
		/* A unit runs this, and ends whatever it leaves behind. */
		result = getenv("INVOCATION_ID")
				 ? op_grow_run(&session->context, array.node, call->backup_file, &err)
				 : op_grow_continue(&session->context, array.node, call->backup_file,
						    &outcome, &err);
	} else if (result == 0) {
		result = change(session, &array, &request, &err);
	}
	strings_free(&request.add);
	return result < 0 ? report_error(&err) : 0;
}

/* It may have stopped where it cannot be reverted, so it is started as it is and led to such a place. */
int compat_assemble_reverted(struct session *session, const struct assemble_request *request,
			     struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	struct context *context = &session->context;
	struct assemble_request reversed = *request, held = *request;
	enum grow_outcome outcome;

	reversed.options.restart.revert = held.options.restart.hold = true;
	if (op_assemble_check(context, &reversed, err) < 0 && !code_is(err->code, CODE_CANNOT_REVERT))
		return -EPERM;
	TRY(op_assemble(context, &held, err));
	TRY(gather_array(request->target, &array, err));
	return AS_AGREED(context, array.reshaping ? op_grow_revert(context, array.node, &outcome, err)
						  : op_grow_cancel(context, array.node, err));
}
