/* Assembling one array: finding out which is meant. */
#include "assemble/op_common.h"

#include "assemble/op_containers.h"
#include "engine/gather.h"
#include "engine/owner.h"
#include "plan/contents.h"
#include "state/slot_history.h"

static bool is_named(const struct super *super, const char *word)
{
	const char *name = conf_short_name(word);

	if (super->version == SUPER_0_90)
		return streq(name, strbuf("%" PRIu32, super->preferred_minor).text) ||
		       (*name && streq(name, slot_history_name(&super->uuid).text));
	return streq(name, super->name) || streq(name, array_short_name(super->name)) ||
	       streq(word, array_short_name(super->name)) || streq(name, name_request_of(super, false).name);
}

static void keep_if(found_array_list *found_arrays, bool (*keeps)(const struct found_array *, const void *),
		    const void *argument)
{
	for (size_t i = found_arrays->count; i-- > 0;)
		if (!keeps(&found_arrays->items[i], argument))
			list_remove(found_arrays, i);
}

static bool any(const found_array_list *found_arrays, bool (*test)(const struct found_array *, const void *),
		const void *argument)
{
	return list_any(found_array, found_arrays, test(found_array, argument));
}

static bool has_line(const struct found_array *found_array, const void *line)
{
	const struct conf_member member = { .super = found_array->super,
					    .path = found_array->device->disk.path };

	return conf_array_matches(line, &member);
}

static bool has_name(const struct found_array *found_array, const void *word)
{
	return is_named(found_array->super, word);
}

static bool is_nameless(const struct found_array *found_array, UNUSED const void *argument)
{
	return found_array->super->name[0] == '\0';
}

static bool has_host(const struct found_array *found_array, const void *host)
{
	return super_is_local(found_array->super, host);
}

/* What is to be assembled, once the words of the request are understood. */
struct search {
	struct assemble_request request;
	const struct conf_array *line;
	bool by_name;
	struct strbuf known_path;
};

static void understand(struct context *context, const array_list *arrays, struct search *search)
{
	struct assemble_request *request = &search->request;
	const char *target = request->target;
	struct uuid uuid;

	if (target && !request->target_is_only_a_name && uuid_parse(target, &uuid)) {
		request->uuid = uuid;
		request->target = NULL;
	}
	if (!request->target || request_has_identity(request) ||
	    (request->devices.count && request->target_is_only_a_name))
		return;
	/* An array that the kernel holds under this name, running or not, is the one that is meant. */
	list_each (array, arrays)
		if (!request->devices.count && !uuid_is_null(&array->uuid) &&
		    (streq(target, array->name) || conf_names_equal(target, array->device) ||
		     streq(target, array->link))) {
			request->uuid = array->uuid;
			search->known_path = strbuf("%s", array_path(array));
			request->target = search->known_path.text;
			return;
		}
	search->line = mdadm_conf_find(context_conf(context), target);
	search->by_name = !search->line;
	if (search->line && search->line->has_uuid && !request->devices.count)
		request->uuid = search->line->uuid;
	if (search->line && search->line->path && !request->target_is_only_a_name)
		request->target = search->line->path;
}

static void narrow(struct context *context, const struct search *search, found_array_list *found_arrays)
{
	const struct assemble_request *request = &search->request;
	struct name_request wanted_name;

	if (search->line && (!request->devices.count || any(found_arrays, has_line, search->line))) {
		keep_if(found_arrays, has_line, search->line);
		return;
	}
	if (!search->by_name && !search->line)
		return;

	/* With the devices given, "md5" says where to start them, not what they were called. */
	const bool is_a_place = request->devices.count &&
				name_request_parse(request->target, &wanted_name, IGNORED) == 0 &&
				(wanted_name.node[0] || any(found_arrays, is_nameless, NULL));

	if (!is_a_place || any(found_arrays, has_name, request->target))
		keep_if(found_arrays, has_name, request->target);
	if (!request->devices.count && any(found_arrays, has_host, context_host(context)))
		keep_if(found_arrays, has_host, context_host(context));
}

/* A line outlives its array, and create displaces none, so the name may now be that of a new array. */
static void look_past_line(struct context *context, const struct assemble_request *request,
			   const device_list *devices, struct search *search, found_array_list *found_arrays)
{
	*search = (struct search){ .request = *request, .by_name = true };
	found_arrays_free(found_arrays);
	*found_arrays = found_arrays_scan(context, devices, request);
	narrow(context, search, found_arrays);
	keep_if(found_arrays, has_host, context_host(context));
	if (found_arrays->count == 1)
		context_notice(context, "name-listed",
			       strbuf("mdkeep config save %s", shell_word(request->target).text).text,
			       "mdadm.conf gives the name %s to another array, of which no member is here.",
			       printable(request->target).text);
}

static struct strbuf holding_text(const struct device *device)
{
	const struct found_super *found = device->supers.items;

	if (device->read_error)
		return strbuf("cannot be read: %s", errno_text(device->read_error));
	if (device->container && !device->supers.count)
		return device_container(device)
			       ? strbuf("is a disk of the %s container %s",
					container_format_name(device->container->copy.format),
					uuid_text(&device->container->copy.uuid).text)
			       : strbuf("has damaged firmware RAID metadata: %s",
					device->container->why.text);
	if (!device->supers.count)
		return strbuf("has no md superblock");
	if (found->verdict == SUPER_DAMAGED)
		return strbuf("has a damaged superblock: %s", found->why.text);
	return strbuf("is a member of %s (UUID %s)",
		      found->super.name[0] ? printable(found->super.name).text : "an array",
		      uuid_text(&found->super.uuid).text);
}

static int no_members(const struct assemble_request *request, const device_list *devices, struct error *err)
{
	error_set(err, ERROR_FAILED, code_name(CODE_NO_MEMBERS), "no member of %s was found",
		  request->target ? shell_word(request->target).text : "the array");
	list_each (device, devices)
		if (request->devices.count || (!device_super(device, NULL) && !device_container(device)))
			error_add_line(err, "%s %s", disk_label(&device->disk).text,
				       holding_text(device).text);
	error_set_hint(err, "See what the disks hold: mdkeep examine --all\nDo not create the array anew.");
	return -ENOENT;
}

static int refuse_ambiguous(const found_array_list *found_arrays, struct error *err)
{
	error_set(err, ERROR_REFUSED, code_name(CODE_AMBIGUOUS), "%zu arrays could be meant",
		  found_arrays->count);
	list_each (found_array, found_arrays)
		error_add_line(err, "%s %s", disk_label(&found_array->device->disk).text,
			       holding_text(found_array->device).text);
	error_set_hint(err, "Name the one you want by its UUID: mdkeep assemble UUID");
	return -EPERM;
}

/* Devices that were named, and are of no use. */
static int check_given(struct context *context, const struct assemble_request *request,
		       const device_list *devices, const struct uuid *uuid, struct error *err)
{
	if (!request->devices.count)
		return 0;
	list_each (device, devices) {
		const struct strbuf label = disk_label(&device->disk);

		if (device_super(device, uuid) && !device->disk.number)
			return contents_check_usable(device, err);
		if (device_super(device, uuid))
			continue;
		if (request->target_is_only_a_name && !request_has_identity(request))
			return error_fail(err, code_name(CODE_NO_MEMBERS), "%s %s", label.text,
					  holding_text(device).text);
		if (!request->target_is_only_a_name)
			context_notice(context, code_name(CODE_LEFT_OUT), NULL, "Left out: %s %s.",
				       label.text, holding_text(device).text);
	}
	return 0;
}

/* A path that was given twice is one device, not a clone. */
static void drop_repeats(device_list *devices)
{
	for (size_t i = devices->count; i-- > 0;)
		for (size_t earlier = 0; earlier < i; earlier++)
			if (disk_same(&devices->items[earlier].disk, &devices->items[i].disk)) {
				device_free(&devices->items[i]);
				list_remove(devices, i);
				break;
			}
}

int op_assemble(struct context *context, const struct assemble_request *request, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	struct search search = { .request = *request };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&arrays, err));
	TRY(gather_for_assembly(context, request, &devices, err));
	drop_repeats(&devices);
	understand(context, &arrays, &search);

	AUTO(found_arrays_free)
	found_array_list found_arrays = found_arrays_scan(context, &devices, &search.request);

	narrow(context, &search, &found_arrays);

	const int is_firmware =
		found_arrays.count ? 0 : containers_assemble(context, request, &devices, &arrays, err);

	if (is_firmware)
		return MIN(is_firmware, 0);
	if (!found_arrays.count && search.line && !request->target_is_only_a_name && !request->devices.count)
		look_past_line(context, request, &devices, &search, &found_arrays);
	if (!found_arrays.count)
		return point_to_rescue(no_members(request, &devices, err), "", err);
	if (found_arrays.count > 1)
		return point_to_rescue(refuse_ambiguous(&found_arrays, err), "", err);
	TRY(check_given(context, request, &devices, &found_arrays.items[0].super->uuid, err));
	if (found_arrays.items[0].super->is_shared) {
		TRY(owner_await(context, &found_arrays.items[0].super->uuid, &devices, err));
		arrays_free(&arrays);
		TRY(gather_arrays(&arrays, err));
	}

	const struct assembly_order order = {
		&devices, &arrays, found_arrays.items, search.request.target, request->options,
	};

	TRY(assembly_plan(context, &order, &plan, err));
	return assembly_run(context, &plan, err);
}

int op_assemble_check(struct context *context, const struct assemble_request *request, struct error *err)
{
	const bool dry_run = context->dry_run;

	context->dry_run = true;

	const int result = AS_AGREED(context, op_assemble(context, request, err));

	context->dry_run = dry_run;
	return result;
}
