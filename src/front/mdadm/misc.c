/* Misc mode: each device gets the action that was given before it, and the statuses are ORed. */
#include "assemble/op.h"
#include "assemble/op_incremental.h"
#include "compat/sys.h"
#include "config/mdadm_conf.h"
#include "container/op.h"
#include "engine/gather.h"
#include "mdadm/lookup.h"
#include "mdadm/report.h"
#include "member/op.h"
#include "os/file.h"
#include "status/op.h"
#include "undo/op.h"

#define EXIT_CANNOT_OPEN 2
#define EXIT_SUBARRAY 2

static int zero_superblock(struct session *session, const char *word)
{
	const struct invocation *call = session->call;
	const struct wipe_request request = {
		.in_use_too = call->force,
		.firmware_too = true,
		.one_version = call->metadata != NULL,
		.version = call->super_version,
		.format = call->format,
	};
	const size_t before = session->plans_done;
	AUTO(strings_free) string_list paths = { 0 };
	struct error err = { 0 };

	strings_add(&paths, word);
	if (op_wipe(&session->context, &paths, &request, &err) < 0) {
		report_error(&err);
		return err.kind != ERROR_FAILED || code_is(err.code, CODE_NO_SUCH_DEVICE) ? EXIT_CANNOT_OPEN
											  : EXIT_FAILURE;
	}
	if (session->plans_done == before)
		inform(session, "Unrecognised md component device - %s", word);
	return EXIT_SUCCESS;
}

static int wait_for_array(struct session *session, const char *word)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(array_free) struct array after = { 0 };
	struct error err = { 0 };

	if (lookup_array(word, &array, &err) < 0) {
		if (lookup_is_block_device(word))
			return EXIT_FAILURE;
		report_error(&err);
		return EXIT_CANNOT_OPEN;
	}

	const int waited = op_wait(&session->context, array.node, 0, &after, &err);

	if (waited < 0)
		return report_error(&err);
	return waited ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int wait_clean(UNUSED struct session *session, const char *word)
{
	AUTO(array_free) struct array array = { 0 };
	struct error err = { 0 };

	if (!lookup_is_block_device(word)) {
		complain("%s is not a block device", word);
		return EXIT_CANNOT_OPEN;
	}
	if (lookup_array(word, &array, IGNORED) == 0 && op_wait_clean(&array, &err) < 0)
		return report_error(&err);
	return EXIT_SUCCESS;
}

static int wait_all_clean(void)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	struct error err = { 0 };
	int status = EXIT_SUCCESS;

	if (gather_names(&arrays, &err) < 0)
		return report_error(&err);
	list_each (array, &arrays)
		if (op_wait_clean(array, &err) < 0)
			status |= report_error(&err);
	return status;
}

static int dump(struct session *session, const char *word)
{
	AUTO(strings_free) string_list files = { 0 };
	struct error err = { 0 };

	if (op_dump(word, session->call->directory, &files, &err) < 0)
		return report_error(&err);
	list_each (file, &files)
		if (session->call->verbosity >= 0)
			printf("%s %ssaved as %s.\n", word, file == files.items ? "" : "also ", *file);
	return EXIT_SUCCESS;
}

static int restore(struct session *session, const char *word)
{
	const struct invocation *call = session->call;
	AUTO_FREE char *file = NULL;
	struct error err = { 0 };

	if (op_restore(&session->context, word, call->directory, call->operands.count == 1, &file, &err) < 0)
		return report_error(&err);
	if (call->verbosity >= 0)
		printf("%s restored from %s.\n", word, file);
	return EXIT_SUCCESS;
}

static int understand_change(const struct invocation *call, struct container_change *change,
			     struct error *err)
{
	const char *word = call->update ?: "";

	*change = (struct container_change){
		.kind = call->action == ACTION_KILL_SUBARRAY ? CHANGE_DELETE
			: streq(word, "name")                ? CHANGE_RENAME
							     : CHANGE_CONSISTENCY,
		.name = call->name,
		.consistency = streq(word, "ppl")      ? CONSISTENCY_PPL
			       : streq(word, "bitmap") ? CONSISTENCY_BITMAP
						       : CONSISTENCY_RESYNC,
		.only_from = streq(word, "no-ppl")      ? CONSISTENCY_PPL
			     : streq(word, "no-bitmap") ? CONSISTENCY_BITMAP
							: CONSISTENCY_RESYNC,
	};
	if (!parse_u32(call->subarray, &change->volume))
		return error_usage(err, "a subarray is given by its index, which %s is not", call->subarray);
	if (change->kind != CHANGE_DELETE && !call->update)
		return error_usage(err, "-U/--update must be specified with --update-subarray");
	if (change->kind == CHANGE_RENAME && !call->name)
		return error_usage(err, "--update=name needs the new name, with --name");
	return 0;
}

static int change_subarray(struct session *session, const char *word)
{
	const struct invocation *call = session->call;
	AUTO(array_free) struct array array = { 0 };
	struct container_change change;
	struct error err = { 0 };

	if (understand_change(call, &change, &err) < 0 || lookup_array(word, &array, &err) < 0 ||
	    op_change_volume(&session->context, array.node, &change, &err) < 0) {
		report_error(&err);
		return EXIT_SUBARRAY;
	}
	inform(session, "%s subarray-%s %s %s%s", change.kind == CHANGE_DELETE ? "Deleted" : "Updated",
	       call->subarray, change.kind == CHANGE_DELETE ? "from" : "in", word,
	       change.kind == CHANGE_CONSISTENCY ? "" : ", UUIDs may have changed");
	return EXIT_SUCCESS;
}

static int change_array(struct session *session, enum action action, const struct array *array,
			const char *word, struct error *err)
{
	struct context *context = &session->context;

	switch (action) {
	case ACTION_RUN:
		if (array->state != ARRAY_INACTIVE)
			return 0;
		TRY(op_last_resort(context, array->node, true, err));
		inform(session, "started array %s", word);
		return 0;
	case ACTION_STOP:
		TRY(op_stop(context, array->node, err));
		announce(session, "stopped %s", word);
		return 0;
	case ACTION_READ_ONLY:
	case ACTION_READ_WRITE:
		return op_set_writable(context, array->node, action == ACTION_READ_WRITE, err);
	default:
		return op_set_sync_action(context, array->node, session->call->sync_action, err);
	}
}

int act_on_array(struct session *session, enum action action, const char *word)
{
	AUTO(array_free) struct array array = { 0 };
	struct error err = { 0 };

	if (lookup_array(word, &array, &err) < 0 || change_array(session, action, &array, word, &err) < 0) {
		report_error(&err);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

static int act(struct session *session, const struct operand *operand)
{
	static int (*const on_device[ACTION_COUNT])(struct session * session, const char *word) = {
		[ACTION_QUERY] = report_query,
		[ACTION_DETAIL] = report_detail,
		[ACTION_EXAMINE_BITMAP] = report_bitmap,
		[ACTION_EXAMINE_BAD_BLOCKS] = report_bad_blocks,
		[ACTION_ZERO] = zero_superblock,
		[ACTION_WAIT] = wait_for_array,
		[ACTION_WAIT_CLEAN] = wait_clean,
		[ACTION_DUMP] = dump,
		[ACTION_RESTORE] = restore,
		[ACTION_KILL_SUBARRAY] = change_subarray,
		[ACTION_UPDATE_SUBARRAY] = change_subarray,
	};

	if (operand->action == ACTION_NONE) {
		complain("No action given for %s in --misc mode. Action options must come before device "
			 "names.",
			 operand->word);
		return EXIT_USAGE;
	}
	if (on_device[operand->action])
		return on_device[operand->action](session, operand->word);
	return act_on_array(session, operand->action, operand->word);
}

static int detail_all(struct session *session)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	struct error err = { 0 };
	int status = EXIT_SUCCESS;

	if (gather_arrays(&arrays, &err) < 0)
		return report_error(&err);
	/* In mdadm.conf a container comes before its volumes. */
	for (int pass = 0; pass < 2; pass++)
		list_each (array, &arrays)
			if (array_is_volume(array) == pass)
				status |= report_detail_of(session, array, array_path(array));
	return status;
}

static void tell_stopped(struct ui *ui, const struct plan *plan, UNUSED const undo_id_list *undo_ids)
{
	inform_verbosely(session_of(ui), "stopped /dev/%s", plan->ref.node);
}

static int stop_all(struct session *session)
{
	struct error err = { 0 };

	session->ui.done = tell_stopped;
	if (op_stop_all(&session->context, &err) >= 0)
		return EXIT_SUCCESS;
	return session->failures > 0 ? EXIT_FAILURE : report_error(&err);
}

static void add_udev_rule(struct text *rules, const struct conf_policy *policy, const char *path)
{
	const bool on_partitions = policy->for_partitions || (policy->type && streq(policy->type, "part"));

	text_add(rules, "ACTION==\"add\", SUBSYSTEM==\"block\", ");
	if (on_partitions || policy->type)
		text_addf(rules, "ENV{DEVTYPE}==\"%s\", ", on_partitions ? "partition" : "disk");
	if (path)
		text_addf(rules, "ENV{ID_PATH}==\"%s\", ", path);
	text_add(rules, "RUN+=\"/sbin/mdadm --incremental $env{DEVNAME}\"\n");
}

/* The usual rules see only members. A POLICY that takes blank disks needs to be shown those too. */
static int write_udev_rules(struct session *session)
{
	const char *file = session->call->rules_file;
	AUTO(text_free) struct text rules = { 0 };
	struct error err = { 0 };

	text_add(&rules, "# do not edit this file, it is automatically generated by mdadm\n\n");
	list_each (policy, &context_conf(&session->context)->policies) {
		if (policy->action < CONF_ACTION_SPARE_SAME_SLOT)
			continue;
		if (policy->paths.count == 0)
			add_udev_rule(&rules, policy, NULL);
		list_each (path, &policy->paths) {
			if (!strpbrk(*path, "\"\\"))
				add_udev_rule(&rules, policy, printable(*path).text);
			else
				complain("a udev rule cannot hold the path %s", *path);
		}
	}
	if (!file)
		fputs(rules.data, stdout);
	else if (file_replace_config(file, rules.data, rules.length, 0644, &err) < 0)
		return report_error(&err);
	return EXIT_SUCCESS;
}

int compat_misc(struct session *session)
{
	const struct invocation *call = session->call;
	const bool takes_all = call->operands.count == 0 && call->scan;
	int status = EXIT_SUCCESS;

	if (call->action == ACTION_EXAMINE)
		return report_examine(session);
	if (call->action == ACTION_UDEV_RULES)
		return write_udev_rules(session);
	if (call->action == ACTION_DETAIL_PLATFORM)
		return report_platform(session);
	if (takes_all && call->action == ACTION_DETAIL)
		return detail_all(session);
	if (takes_all && call->action == ACTION_STOP)
		return stop_all(session);
	if (takes_all && call->action == ACTION_WAIT_CLEAN)
		return wait_all_clean();
	if (call->operands.count == 0) {
		complain("No devices given.");
		return EXIT_USAGE;
	}
	list_each (operand, &call->operands)
		status |= act(session, operand);
	return status;
}

int compat_auto_detect(UNUSED struct session *session)
{
	struct error err = { 0 };

	return md_auto_detect(&err) < 0 ? report_error(&err) : EXIT_SUCCESS;
}
