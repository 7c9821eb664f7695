/* --assemble. Beside 0 and 1 it exits 2, where it found no member that was free to use. */
#include "mdadm/grow.h"
#include "mdadm/session.h"
#include "mdadm/words.h"

#include "assemble/op.h"
#include "config/mdadm_conf.h"
#include "engine/gather.h"
#include "sharing/op.h"

#define EXIT_NO_MEMBERS 2

static void request_free(struct assemble_request *request)
{
	strings_free(&request->devices);
}

static struct strbuf members_text(const struct array *array)
{
	const size_t drives = array_count(array, MEMBER_IN_SYNC), spares = array_count(array, MEMBER_SPARE);
	const size_t rebuilding = array_count(array, MEMBER_REBUILDING);

	return strbuf("%zu drive%s%s%s%s%s", drives, plural(drives),
		      drives < array_slots(array) ? strbuf(" (out of %" PRIu32 ")", array_slots(array)).text
						  : "",
		      rebuilding ? strbuf("%s %zu rebuilding", spares ? "," : " and", rebuilding).text : "",
		      spares ? strbuf(" and %zu spare%s", spares, plural(spares)).text : "",
		      array_count(array, MEMBER_JOURNAL) ? " and 1 journal" : "");
}

static void tell_started(struct ui *ui, const struct plan *plan, UNUSED const undo_id_list *undo_ids)
{
	struct session *session = session_of(ui);
	AUTO(array_free) struct array array = { 0 };

	if (!streq(plan->operation, "assemble"))
		return;
	session->plans_done++;
	if (session->call->verbosity < 0 || gather_node(plan->ref.node, &array, IGNORED) < 0)
		return;
	if (array_is_container(&array))
		inform(session, "Container %s has been assembled with %zu drive%s", array_path(&array),
		       array.members.count, plural(array.members.count));
	else if (array.state == ARRAY_INACTIVE)
		inform(session, "%s assembled from %s, but not started.", array_path(&array),
		       members_text(&array).text);
	else
		announce(session, "%s has been started with %s.", array_path(&array),
			 members_text(&array).text);
}

static bool is_update(const struct invocation *call, const char *word)
{
	return call->update && streq(call->update, word);
}

static bool minor_of(const char *target, uint32_t *minor)
{
	struct name_request wanted_name;

	return target && name_request_parse(target, &wanted_name, IGNORED) == 0 &&
	       after_prefix(wanted_name.node, "md") && parse_u32(wanted_name.node + 2, minor);
}

/* What --update is about to set does not pick the array. */
static int read_request(const struct invocation *call, const char *target, struct assemble_request *request,
			struct error *err)
{
	const bool lists_members = !call->scan && call->operands.count > 1;

	*request = (struct assemble_request){
		.target = target,
		.name = is_update(call, "name") ? NULL : call->name,
		.has_minor = call->super_minor != NULL,
		.has_version = call->metadata && !call->format && !streq(call->metadata, "1"),
		.format = call->format,
		.version = call->super_version,
		.target_is_only_a_name = true,
		.options = {
			.degraded = call->run || (!lists_members && !call->no_degraded),
			.hold_degraded = call->no_degraded,
			.force = call->force,
			.mode = call->read_only ? START_READ_ONLY : START_WRITABLE,
			.restart = { call->backup_file, call->invalid_backup, call->freeze_reshape, false },
		},
	};
	if (!is_update(call, "uuid"))
		request->uuid = call->uuid;
	for (size_t i = 1; lists_members && i < call->operands.count; i++)
		strings_add(&request->devices, call->operands.items[i].word);
	if (call->super_minor && !parse_u32(call->super_minor, &request->minor) &&
	    !minor_of(target, &request->minor))
		return error_fail(err, "usage", "--super-minor=dev needs an array named /dev/mdN");
	if (call->no_degraded && !call->scan)
		return error_fail(err, "usage", "--no-degraded not meaningful without a --scan assembly.");
	return 0;
}

static int update_first(struct session *session, struct assemble_request *request, struct error *err)
{
	const struct invocation *call = session->call;
	struct update update = { .word = call->update,
				 .uuid = call->uuid,
				 .host = context_host(&session->context) };
	struct name_request wanted_name;

	TRY(name_request_parse(request->target, &wanted_name, err));
	update.name = call->name ?: wanted_name.name;
	update.cluster.nodes = call->nodes;
	if (is_update(call, "home-cluster"))
		TRY(cluster_complete_request(&session->context, call->home_cluster, &update.cluster, err));
	update.has_minor = minor_of(request->target, &update.minor);
	return op_update(&session->context, &update, request, err);
}

static int assemble(struct session *session, const char *target, bool *is_sought, struct error *err)
{
	AUTO(request_free) struct assemble_request request = { 0 };
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	const struct strbuf path = target_path(target);

	TRY(read_request(session->call, path.text, &request, err));
	*is_sought = request.devices.count == 0 || request_has_identity(&request);
	if (request.devices.count == 0 && !request_has_identity(&request) &&
	    !mdadm_conf_find(context_conf(&session->context), target))
		return error_fail(err, "not-listed", "%s not identified in config file.", target);
	TRY(lock_scope_begin(&session->context, &scope, err));
	if (is_update(session->call, "revert-reshape"))
		return compat_assemble_reverted(session, &request, err);
	if (session->call->update)
		TRY(update_first(session, &request, err));
	return op_assemble(&session->context, &request, err);
}

static int assemble_one(struct session *session, const char *target)
{
	const size_t before = session->plans_done;
	struct error err = { 0 };
	bool is_sought = false;

	if (assemble(session, target, &is_sought, &err) < 0) {
		if (code_is(err.code, CODE_NEEDS_DEGRADED))
			error_set_hint(&err, "Use --run to insist.");
		report_error(&err);
		return is_sought && code_is(err.code, CODE_NO_MEMBERS) ? EXIT_NO_MEMBERS : EXIT_FAILURE;
	}
	if (session->plans_done > before)
		return EXIT_SUCCESS;
	if (!session->call->scan)
		inform(session, "the array that was to be %s is already running", target);
	return EXIT_NO_MEMBERS;
}

/* An array that is listed but absent is no news at boot, where this runs again and again. */
static void note_failure(struct ui *ui, const struct error *err)
{
	struct session *session = session_of(ui);
	const bool is_absent = code_is(err->code, CODE_NO_MEMBERS);

	session->failures++;
	session->status |= is_absent ? EXIT_NO_MEMBERS : EXIT_FAILURE;
	if (session->call->verbosity >= (is_absent ? 1 : 0))
		report_error(err);
}

static bool is_to_assemble(const struct conf_array *line)
{
	return !line->ignore && !conf_array_is_of_spares(line);
}

static int assemble_all(struct session *session)
{
	AUTO(request_free) struct assemble_request request = { 0 };
	struct assemble_tally tally = { 0 };
	struct error err = { 0 };
	const bool has_lines = list_any(line, &context_conf(&session->context)->arrays, is_to_assemble(line));

	session->ui.failure = note_failure;
	if (read_request(session->call, NULL, &request, &err) < 0 ||
	    (op_assemble_all(&session->context, &request, request_has_identity(&request), &tally, &err) < 0 &&
	     session->failures == 0))
		return report_error(&err);
	if (has_lines && !request_has_identity(&request))
		return session->status | (tally.running > 0 ? EXIT_NO_MEMBERS : 0);
	if (session->plans_done > 0)
		return EXIT_SUCCESS;
	inform(session, "No arrays found in config file or automatically");
	return EXIT_FAILURE;
}

static int update_all(struct session *session)
{
	int status = EXIT_SUCCESS;
	size_t count = 0;

	list_each (line, &context_conf(&session->context)->arrays)
		if (is_to_assemble(line) && line->path && !line->member) {
			status |= assemble_one(session, line->path);
			count++;
		}
	if (count > 0)
		return status;
	complain("--update needs to be told the array, by name or by an ARRAY line");
	return EXIT_FAILURE;
}

int compat_assemble(struct session *session)
{
	const struct invocation *call = session->call;
	int status = EXIT_SUCCESS;

	session->ui.done = tell_started;
	if (call->bitmap && strchr(call->bitmap, '/'))
		inform(session, "bitmap files are not used; the array runs without %s", call->bitmap);
	if (!call->scan)
		return assemble_one(session, call->operands.items[0].word);
	if (call->operands.count == 0)
		return call->update ? update_all(session) : assemble_all(session);
	list_each (operand, &call->operands)
		status |= assemble_one(session, operand->word);
	return status;
}
