/* Manage mode: one array, and for each device the operation given before it. A failure ends it. */
#include "mdadm/lookup.h"

#include "assemble/op.h"
#include "create/op.h"
#include "engine/gather.h"
#include "member/op.h"
#include "sharing/op.h"

#include <sys/sysmacros.h>
#include <unistd.h>

#define EXIT_MEMBER_BUSY 2
#define EXIT_NO_CHANGE 2

struct manager {
	struct session *session;
	const char *word;   /* of the array */
	struct array array; /* as it was before the present operand */
	const struct operand *operand;
	const struct operand *next_with;
};

static void manager_free(struct manager *manager)
{
	array_free(&manager->array);
}

/* By a path to it, by its kernel name or by "major:minor"; one that is gone, by the node that it had. */
static const struct member *find_member(const struct array *array, const char *word)
{
	struct disk disk;

	if (strchr(word, '/') && gather_disk(word, &disk, IGNORED) >= 0)
		return array_member_on(array, &disk);
	return list_find(
		member, &array->members,
		streq(word, member->disk.name) || streq(word, member->disk.path) ||
			streq(word,
			      strbuf("%u:%u", major(member->disk.number), minor(member->disk.number)).text));
}

static bool means_faulty(const char *word)
{
	return streq(word, "failed") || streq(word, "faulty");
}

static bool means_set(const char *word)
{
	return after_prefix(word, "set-") && strlen(word) == strlen("set-A");
}

static bool is_meant(const struct array *array, const struct member *member, const char *word)
{
	if (means_set(word))
		return slot_set(&array->shape, member->last_slot) == word[strlen("set-")];
	return means_faulty(word) ? member_is_out(member) : member->disk.gone;
}

/* The kernel names of the members that the operand means. */
static int name_members(const struct manager *manager, string_list *names, struct error *err)
{
	const char *word = manager->operand->word;
	const enum action action = manager->operand->action;
	const struct array *array = &manager->array;
	const struct member *named = find_member(array, word);

	if (!means_faulty(word) && !means_set(word) && !streq(word, "detached")) {
		if (!named)
			return error_fail(err, "no-such-member", "%s is not a member of %s", word,
					  manager->word);
		strings_add(names, named->disk.name);
		return 0;
	}
	if (action == ACTION_REPLACE || (action == ACTION_FAIL && means_faulty(word)))
		return error_fail(err, "usage", "'%s' is not meaningful with that operation", word);
	if (means_set(word) && slot_set(&array->shape, 0) == 0)
		return error_fail(err, "usage", "'%s' not meaningful with this array", word);
	list_each (member, &array->members)
		if (is_meant(array, member, word))
			strings_add(names, member->disk.name);
	return 0;
}

static int fail_or_remove(const struct manager *manager, struct error *err)
{
	struct session *session = manager->session;
	const bool fails = manager->operand->action == ACTION_FAIL;
	AUTO(strings_free) string_list names = { 0 };

	TRY(name_members(manager, &names, err));
	list_each (name, &names) {
		TRY((fails ? op_fail : op_remove)(&session->context, manager->array.node, *name, err));
		if (fails)
			inform(session, "set /dev/%s faulty in %s", *name, manager->word);
		else
			inform(session, "hot removed /dev/%s from %s", *name, manager->word);
	}
	return 0;
}

static struct add_options options_of(const struct operand *operand)
{
	return (struct add_options){
		.mode = operand->action == ACTION_RE_ADD        ? ADD_RE_ADD
			: operand->action == ACTION_ADD_SPARE   ? ADD_SPARE
			: operand->action == ACTION_ADD_JOURNAL ? ADD_JOURNAL
								: ADD_ANY,
		.write_mostly = operand->write_mostly,
		.failfast = operand->failfast,
		.overwrite = { .allow_overwrite = true, .keep_data_signatures = true },
		.is_lenient = true,
	};
}

/* The first device after --with takes the place of the first after --replace, and so on. */
static const struct operand *take_with(struct manager *manager)
{
	const struct operand *end =
		manager->session->call->operands.items + manager->session->call->operands.count;
	const struct operand *with = MAX(manager->next_with, manager->operand);

	while (with < end && with->action == ACTION_REPLACE)
		with++;
	if (with == end || with->action != ACTION_WITH)
		return NULL;
	manager->next_with = with + 1;
	return with;
}

static int replace(struct manager *manager, struct error *err)
{
	const struct operand *with = take_with(manager);
	const struct member *spare = with ? find_member(&manager->array, with->word) : NULL;
	const struct add_options options = options_of(manager->operand);
	AUTO(strings_free) string_list names = { 0 };

	TRY(name_members(manager, &names, err));
	/* With no copy to be had it would cost redundancy, which mdadm's --replace never does. */
	if (manager->array.metadata == METADATA_EXTERNAL && names.count)
		return op_replace(&manager->session->context, manager->array.node, manager->operand->word,
				  NULL, &options, err);
	if (with && (!spare || spare->state != MEMBER_SPARE))
		return error_fail(err, "not-a-spare",
				  "%s is not a spare of %s, so it cannot be a replacement", with->word,
				  manager->word);
	list_each (name, &names)
		TRY(op_replace(&manager->session->context, manager->array.node, *name,
			       spare ? spare->disk.path : NULL, &options, err));
	inform(manager->session, "Marked %s in %s for replacement", manager->operand->word, manager->word);
	return 0;
}

static void note_added(struct ui *ui, const struct plan *plan, UNUSED const undo_id_list *undo_ids)
{
	session_of(ui)->plans_done++;
	list_each (step, &plan->steps)
		if (step->kind == STEP_ATTACH && streq(plan->operation, "add"))
			inform(session_of(ui), "%s %s", step->flags & ATTACH_RE_ADD ? "re-added" : "added",
			       plan->targets.items[step->target].disk.path);
}

static int update_returning(const struct manager *manager, const char *path, struct error *err)
{
	const struct update update = { .word = manager->session->call->update };
	struct assemble_request request = { .uuid = manager->array.uuid };

	strings_add(&request.devices, path);

	const int result = op_update(&manager->session->context, &update, &request, err);

	strings_free(&request.devices);
	return result;
}

/* Scripts that were written for mdadm expect no question. */
static int seek_consent(const struct manager *manager, const char *path, struct error *err)
{
	const struct invocation *call = manager->session->call;
	AUTO(device_free) struct device device = { 0 };

	if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO) || call->force || call->run ||
	    gather_device(path, PROBE_DEEP, &device, IGNORED) < 0 || device.holder.text[0] ||
	    !device.contents.count || device_super(&device, &manager->array.uuid))
		return 0;

	AUTO_FREE char *contents = device_contents_text(&device);

	complain("%s holds %s.", path, contents);
	return ask_yes_no("Overwrite it? ") ? 0 : error_refuse(err, "declined", "%s was not added.", path);
}

static int add_device(const struct manager *manager, const char *path, struct error *err)
{
	struct context *context = &manager->session->context;
	const struct array *array = &manager->array;
	const struct add_options options = options_of(manager->operand);
	const struct member *member = strchr(path, '/') ? find_member(array, path) : NULL;

	if (member && (!member_is_out(member) || options.mode != ADD_RE_ADD))
		return with_hint(error_fail(err, code_name(CODE_IN_USE),
					    "Cannot open %s: Device or resource busy", path),
				 err, "It is attached to %s already.", manager->word);
	if (array->metadata == METADATA_NONE && options.mode != ADD_RE_ADD && options.mode != ADD_JOURNAL)
		return op_add_to_built(context, array->node, path,
				       options.write_mostly == TOGGLE_ON ? ATTACH_WRITE_MOSTLY : 0, err);
	if (options.mode != ADD_RE_ADD) {
		TRY(op_check_not_needed(context, path, &array->uuid, err));
		TRY(seek_consent(manager, path, err));
	} else if (manager->session->call->update) {
		if (member)
			TRY(op_remove(context, array->node, member->disk.name, err));
		TRY(update_returning(manager, path, err));
	}
	return op_add(context, array->node, path, &options, err);
}

/* Those that cannot go back are passed over. */
static int re_add_missing(const struct manager *manager, struct error *err)
{
	AUTO(devices_free) device_list devices = { 0 };

	TRY(gather_scan(&manager->session->context, &devices, err));
	list_each (device, &devices) {
		struct error refusal = { 0 };

		if (device_super(device, &manager->array.uuid) &&
		    !array_member_on(&manager->array, &device->disk) &&
		    add_device(manager, device->disk.path, &refusal) < 0)
			inform_verbosely(manager->session, "%s", refusal.message);
	}
	return 0;
}

static int add(const struct manager *manager, struct error *err)
{
	const char *word = manager->operand->word;
	const bool is_missing = streq(word, "missing");

	if (!is_missing && !means_faulty(word))
		return add_device(manager, word, err);
	if (manager->operand->action != ACTION_RE_ADD)
		return error_fail(err, "usage", "'%s' only meaningful with --re-add", word);
	if (is_missing)
		return re_add_missing(manager, err);
	list_each (member, &manager->array.members)
		if (member_is_out(member) && !member->disk.gone)
			TRY(add_device(manager, member->disk.path, err));
	return 0;
}

static int operate(struct manager *manager, struct error *err)
{
	switch (manager->operand->action) {
	case ACTION_FAIL:
	case ACTION_REMOVE:
		return fail_or_remove(manager, err);
	case ACTION_REPLACE:
		return replace(manager, err);
	case ACTION_CLUSTER_CONFIRM:
		return op_cluster_confirm(&manager->session->context, &manager->array, manager->operand->word,
					  err);
	case ACTION_WITH:
		if (manager->operand >= manager->next_with)
			return error_fail(err, "usage", "--with %s has no --replace of its own",
					  manager->operand->word);
		return 0;
	default:
		return add(manager, err);
	}
}

static int change_members(struct session *session)
{
	const struct invocation *call = session->call;
	AUTO(manager_free)
	struct manager manager = {
		.session = session,
		.word = call->operands.items[0].word,
		.next_with = call->operands.items,
	};
	struct error err = { 0 };

	session->ui.done = note_added;
	for (size_t i = 1; i < call->operands.count; i++) {
		manager.operand = &call->operands.items[i];
		array_free(&manager.array);
		if (lookup_array(manager.word, &manager.array, &err) >= 0 && operate(&manager, &err) >= 0)
			continue;
		report_error(&err);
		return manager.operand->action == ACTION_FAIL && code_is(err.code, CODE_LAST_COPY)
			       ? EXIT_MEMBER_BUSY
			       : EXIT_FAILURE;
	}
	return call->test && call->operands.count > 1 && session->plans_done == 0 ? EXIT_NO_CHANGE
										  : EXIT_SUCCESS;
}

int compat_manage(struct session *session)
{
	const struct invocation *call = session->call;
	const char *word = call->operands.items[0].word;
	AUTO(array_free) struct array array = { 0 };
	struct error err = { 0 };

	if (call->operands.count == 1 && lookup_array(word, &array, &err) < 0)
		return report_error(&err);

	int status = change_members(session);

	if (status == EXIT_SUCCESS && call->read_only)
		status = act_on_array(session, ACTION_READ_ONLY, word);
	if (status == EXIT_SUCCESS && call->operands.count == 1 && call->write_mostly == TOGGLE_OFF)
		status = act_on_array(session, ACTION_READ_WRITE, word);
	if (status == EXIT_SUCCESS && (call->run || call->stop))
		status = act_on_array(session, call->stop ? ACTION_STOP : ACTION_RUN, word);
	return status;
}
