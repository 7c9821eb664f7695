#include "assemble/op.h"

#include "engine/gather.h"
#include "model/nested.h"

/* A start that fails half-way leaves groups without their top, which then has only its UUID to go by. */
static bool find_orphaned_groups(const char *word, array_list *groups)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	struct uuid top;

	if (!uuid_parse(word, &top) || gather_arrays(&arrays, IGNORED) < 0 ||
	    list_any(array, &arrays, uuid_equal(&array->uuid, &top)))
		return false;
	list_each (array, &arrays)
		if (uuid_equal((struct uuid[]){ nested_top_uuid(&array->uuid) }, &top))
			*list_add(groups) = TAKE(*array);
	return groups->count;
}

int op_stop_nested(struct context *context, const char *word, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array array = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	if (gather_array(word, &array, IGNORED) == 0 && array.metadata == METADATA_EXTERNAL)
		return op_stop_firmware(context, &array, err);

	AUTO(arrays_free) array_list groups = gather_group_arrays(word);

	if (groups.count || !find_orphaned_groups(word, &groups))
		TRY(op_stop(context, word, err));
	list_each (group, &groups) {
		AUTO(plan_free) struct plan plan = { 0 };

		/* A dry run has left the top in place, for which a stop of its group would be refused. */
		TRY(plan_stop(group, &plan, err));
		TRY(context->dry_run ? context_run(context, &plan, err)
				     : op_stop(context, group->device, err));
	}
	return 0;
}

typedef LIST(struct uuid) uuid_list;

static void uuids_free(uuid_list *uuids)
{
	list_clear(uuids);
}

static int compare_uuids(const void *a, const void *b)
{
	return uuid_compare(a, b);
}

static bool is_group_of_target(const struct super *super, const char *target)
{
	const struct strbuf name = super_nested_name(super);
	const struct uuid top = nested_top_uuid(&super->uuid);
	struct uuid wanted;

	if (!name.text[0])
		return false;
	return uuid_parse(target, &wanted) ? uuid_equal(&wanted, &top)
					   : streq(name.text, after_prefix(target, "/dev/md/") ?: target);
}

int refuse_ambiguous_target(const char *target, const struct uuid *one, const struct uuid *other,
			    struct error *err)
{
	return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS), "%s could be %s or %s",
				      shell_word(target).text, uuid_text(one).text, uuid_text(other).text),
			 err, "Name the one you want by its UUID: mdkeep assemble UUID");
}

static int find_groups(struct context *context, const struct assemble_request *request, uuid_list *groups,
		       struct error *err)
{
	AUTO(devices_free) device_list devices = { 0 };

	TRY(gather_for_assembly(context, request, &devices, err));
	list_each (device, &devices) {
		const struct found_super *found = device_super(device, NULL);
		bool is_new = found && is_group_of_target(&found->super, request->target);

		list_each (group, groups)
			is_new = is_new && !uuid_equal(group, &found->super.uuid);
		if (is_new)
			*list_add(groups) = found->super.uuid;
	}
	list_sort(groups, compare_uuids);
	list_each (group, groups) {
		const struct uuid first = nested_top_uuid(groups->items), top = nested_top_uuid(group);

		if (!uuid_equal(&first, &top))
			return refuse_ambiguous_target(request->target, &first, &top, err);
	}
	return 0;
}

static int assemble_groups(struct context *context, const struct assemble_request *request,
			   const uuid_list *groups, typeof(op_assemble) *operation, struct error *err)
{
	list_each (group, groups) {
		const struct assemble_request part = {
			.devices = request->devices,
			.uuid = *group,
			.target_is_only_a_name = true, /* the other groups' disks are no strangers */
			.options = request->options,
		};

		TRY(operation(context, &part, err));
	}
	return 0;
}

static int assemble_nested(struct context *context, const struct assemble_request *request,
			   const uuid_list *groups, struct error *err)
{
	const struct assemble_request top = { .uuid = nested_top_uuid(groups->items),
					      .options = request->options };

	TRY(assemble_groups(context, request, groups, op_assemble_check, err));
	TRY(assemble_groups(context, request, groups, op_assemble, err));
	if (!context->dry_run)
		return op_assemble(context, &top, err);
	context_notice(context, "nested", NULL, "%s is then started over its groups.",
		       printable(request->target).text);
	return 0;
}

int op_assemble_nested(struct context *context, const struct assemble_request *request, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(uuids_free) uuid_list groups = { 0 };

	TRY(lock_scope_begin(context, &scope, err));

	/* The top's members are its groups, so it is found only while they all run. */
	const int result = op_assemble(context, request, err);

	if (result >= 0 || !(code_is(err->code, CODE_NO_MEMBERS) || code_is(err->code, CODE_TOO_FEW_MEMBERS)))
		return result;
	TRY(find_groups(context, request, &groups, err));
	return groups.count ? assemble_nested(context, request, &groups, err) : result;
}
