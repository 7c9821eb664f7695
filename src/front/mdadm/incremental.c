/* mdadm --incremental. */
#include "assemble/op_incremental.h"

#include "mdadm/session.h"

#include <stdio.h>

static void request_free(struct disk_added_request *request)
{
	strings_free(&request->aliases);
}

static void print_export(const struct disk_added *disk_added)
{
	const char *name = after_prefix(disk_added->array.link, "/dev/md/");

	printf("MD_DEVICE=%s\n", disk_added->array.node);
	if (name)
		printf("MD_DEVNAME=%s\n", printable(name).text);
	printf("MD_FOREIGN=%s\nMD_STARTED=%s\n", disk_added->foreign ? "yes" : "no",
	       disk_added_state_name(disk_added->state));
}

static void tell(const struct session *session, const char *device, const struct disk_added *disk_added)
{
	const struct array_ref *array = &disk_added->array;
	const struct strbuf path =
		array->link[0] ? strbuf("%s", array->link) : strbuf("/dev/%s", array->node);

	if (array->external[0])
		inform(session, "container %s now has %zu device%s%s", path.text, disk_added->members,
		       plural(disk_added->members),
		       disk_added->state == DISK_ADDED_STARTED ? ", and its volumes have been started" : "");
	else if (disk_added->state == DISK_ADDED_TOO_FEW)
		inform(session, "%s attached to %s, not enough to start (%zu).", device, path.text,
		       disk_added->members);
	else if (disk_added->state == DISK_ADDED_UNSAFE)
		inform(session, "%s attached to %s, not enough to start safely.", device, path.text);
	else if (disk_added->state == DISK_ADDED_STARTED)
		inform(session, "%s attached to %s, which has been started.", device, path.text);
	else
		inform(session, "%s attached to %s which is already active.", device, path.text);
}

static int failure_status(const struct error *err)
{
	static const enum code conflicts[] = { CODE_AMBIGUOUS,     CODE_LEFT_OUT,       CODE_DUPLICATE,
					       CODE_CANNOT_RE_ADD, CODE_RE_ADD_REFUSED, CODE_IN_USE,
					       CODE_SPLIT,         CODE_ARRAY_FAILED };

	array_each (code, conflicts)
		if (code_is(err->code, *code))
			return 2;
	return 1;
}

static int add_device(struct session *session)
{
	const struct invocation *call = session->call;
	AUTO(request_free)
	struct disk_added_request request = {
		.path = call->operands.items[0].word,
		.run = call->run,
		.has_version = call->metadata && !call->format,
		.is_firmware = call->format,
		.version = call->super_version,
	};
	struct disk_added disk_added;
	struct error err = { 0 };

	for (size_t i = 1; i < call->operands.count; i++)
		strings_add(&request.aliases, call->operands.items[i].word);
	if (op_incremental(&session->context, &request, &disk_added, &err) < 0) {
		if (call->verbosity >= 0)
			report_error(&err);
		return failure_status(&err);
	}
	if (call->export)
		print_export(&disk_added);
	else
		tell(session, request.path, &disk_added);
	if (disk_added.refusal.kind)
		report_error(&disk_added.refusal);
	return disk_added.refusal.kind && call->run;
}

static int check_usage(const struct invocation *call, struct error *err)
{
	const bool fails = call->action == ACTION_FAIL;

	if (call->scan && !call->run)
		return error_usage(err, "--incremental --scan meaningless without --run.");
	if (call->scan && fails)
		return error_usage(err, "--incremental --scan --fail not supported.");
	if (!call->operands.count && !call->scan && !call->rebuild_map)
		return error_usage(err, "--incremental requires a device.");
	if (fails && call->operands.count > 1)
		return error_usage(err, "--incremental --fail can only handle one device.");
	return 0;
}

static int run_other(struct session *session, struct error *err)
{
	const struct invocation *call = session->call;

	TRY(check_usage(call, err));
	if (call->rebuild_map)
		TRY(op_rebuild_map(&session->context, err));
	if (call->scan)
		TRY(op_last_resort(&session->context, NULL, true, err));
	if (call->operands.count && call->action == ACTION_FAIL)
		TRY(op_disk_removed(&session->context, call->operands.items[0].word, call->path, err));
	return 0;
}

int compat_incremental(struct session *session)
{
	const struct invocation *call = session->call;
	struct error err = { 0 };

	/* In this mode mdadm gives 1 for wrong usage too. */
	if (run_other(session, &err) < 0) {
		report_error(&err);
		return 1;
	}
	return call->operands.count && call->action != ACTION_FAIL ? add_device(session) : 0;
}
