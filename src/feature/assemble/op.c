/* Assembling one array: finding out which is meant. */
#include "assemble/op_common.h"

#include "engine/gather.h"
#include "plan/contents.h"
#include "state/slot_history.h"

static bool has_identity(const struct assemble_request *request)
{
	return !uuid_is_null(&request->uuid) || request->name || request->has_minor;
}

static bool is_named(const struct super *super, const char *word)
{
	const char *name = conf_short_name(word);

	if (super->version == SUPER_0_90)
		return streq(name, phrase("%" PRIu32, super->preferred_minor).text) ||
		       (*name && streq(name, roster_name(&super->uuid).text));
	return streq(name, super->name) || streq(name, array_short_name(super->name)) ||
	       streq(word, array_short_name(super->name)) || streq(name, name_wish_of(super, false).name);
}

static void keep_if(sighting_list *sightings, bool (*keeps)(const struct sighting *, const void *),
		    const void *argument)
{
	for (size_t i = sightings->count; i-- > 0;)
		if (!keeps(&sightings->items[i], argument))
			list_remove(sightings, i);
}

static bool any(const sighting_list *sightings, bool (*test)(const struct sighting *, const void *),
		const void *argument)
{
	list_each (sighting, sightings)
		if (test(sighting, argument))
			return true;
	return false;
}

static bool has_line(const struct sighting *sighting, const void *line)
{
	const struct conf_member member = { .super = sighting->super, .path = sighting->device->disk.path };

	return conf_array_matches(line, &member);
}

static bool has_name(const struct sighting *sighting, const void *word)
{
	return is_named(sighting->super, word);
}

static bool is_nameless(const struct sighting *sighting, UNUSED const void *argument)
{
	return sighting->super->name[0] == '\0';
}

static bool has_host(const struct sighting *sighting, const void *host)
{
	return super_is_local(sighting->super, host);
}

/* What is to be assembled, once the words of the request are understood. */
struct search {
	struct assemble_request request;
	const struct conf_array *line;
	bool by_name;
	struct phrase known_path;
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
	if (!request->target || has_identity(request) ||
	    (request->devices.count && request->target_is_only_a_name))
		return;
	/* An array that the kernel holds under this name, running or not, is the one that is meant. */
	list_each (array, arrays)
		if (!request->devices.count && !uuid_is_null(&array->uuid) &&
		    (streq(target, array->name) || conf_names_equal(target, array->device) ||
		     streq(target, array->link))) {
			request->uuid = array->uuid;
			search->known_path = phrase("%s", array_path(array));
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

static void narrow(struct context *context, const struct search *search, sighting_list *sightings)
{
	const struct assemble_request *request = &search->request;
	struct name_wish wish;
	struct error ignored;

	if (search->line && (!request->devices.count || any(sightings, has_line, search->line))) {
		keep_if(sightings, has_line, search->line);
		return;
	}
	if (!search->by_name && !search->line)
		return;

	/* With the devices given, "md5" says where to start them, not what they were called. */
	const bool is_a_place = request->devices.count &&
				name_wish_parse(request->target, &wish, &ignored) == 0 &&
				(wish.node[0] || any(sightings, is_nameless, NULL));

	if (!is_a_place || any(sightings, has_name, request->target))
		keep_if(sightings, has_name, request->target);
	if (!request->devices.count && any(sightings, has_host, context_host(context)))
		keep_if(sightings, has_host, context_host(context));
}

/* A line outlives its array, and create displaces none. So the name may now be that of a new array of this
 * host. */
static void look_past_line(struct context *context, const struct assemble_request *request,
			   const device_list *devices, struct search *search, sighting_list *sightings)
{
	*search = (struct search){ .request = *request, .by_name = true };
	sightings_free(sightings);
	*sightings = sight_arrays(context, devices, request);
	narrow(context, search, sightings);
	keep_if(sightings, has_host, context_host(context));
	if (sightings->count == 1)
		context_notice(context, "name-listed",
			       phrase("mdkeep config save %s", shell_word(request->target).text).text,
			       "mdadm.conf gives the name %s to another array, of which no member is here.",
			       printable(request->target).text);
}

static struct phrase holding_text(const struct device *device)
{
	const struct found_super *found = device->supers.items;

	if (device->read_error)
		return phrase("cannot be read: %s", errno_text(device->read_error));
	if (!device->supers.count)
		return phrase("has no md superblock");
	if (found->verdict == SUPER_DAMAGED)
		return phrase("has a damaged superblock: %s", found->why.text);
	return phrase("is a member of %s (UUID %s)",
		      found->super.name[0] ? printable(found->super.name).text : "an array",
		      uuid_text(&found->super.uuid).text);
}

static int no_members(const struct assemble_request *request, const device_list *devices, struct error *err)
{
	error_set(err, ERROR_FAILED, code_name(CODE_NO_MEMBERS), "no member of %s was found",
		  request->target ? shell_word(request->target).text : "the array");
	list_each (device, devices)
		if (request->devices.count || !device_super(device, NULL))
			error_add_line(err, "%s %s", disk_label(&device->disk).text,
				       holding_text(device).text);
	error_set_hint(err, "See what the disks hold: mdkeep examine --all\nDo not create the array anew.");
	return -ENOENT;
}

static int refuse_ambiguous(const sighting_list *sightings, struct error *err)
{
	error_set(err, ERROR_REFUSED, code_name(CODE_AMBIGUOUS), "%zu arrays could be meant",
		  sightings->count);
	list_each (sighting, sightings)
		error_add_line(err, "%s %s", disk_label(&sighting->device->disk).text,
			       holding_text(sighting->device).text);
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
		const struct phrase label = disk_label(&device->disk);

		if (device_super(device, uuid) && !device->disk.number)
			return contents_check_usable(device, err);
		if (device_super(device, uuid))
			continue;
		if (request->target_is_only_a_name && !has_identity(request))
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
	AUTO(turn_end) struct turn turn = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	struct search search = { .request = *request };

	TRY(turn_begin(context, &turn, err));
	TRY(gather_arrays(&arrays, err));
	TRY(request->devices.count ? gather_devices(&request->devices, PROBE_SUPERS, &devices, err)
				   : gather_scan(context, &devices, err));
	drop_repeats(&devices);
	understand(context, &arrays, &search);

	AUTO(sightings_free) sighting_list sightings = sight_arrays(context, &devices, &search.request);

	narrow(context, &search, &sightings);
	if (!sightings.count && search.line && !request->target_is_only_a_name && !request->devices.count)
		look_past_line(context, request, &devices, &search, &sightings);
	if (!sightings.count)
		return point_to_rescue(no_members(request, &devices, err), "", err);
	if (sightings.count > 1)
		return point_to_rescue(refuse_ambiguous(&sightings, err), "", err);
	TRY(check_given(context, request, &devices, &sightings.items[0].super->uuid, err));

	const struct assembly_order order = {
		&devices, &arrays, sightings.items, search.request.target, request->options,
	};

	TRY(assembly_plan(context, &order, &plan, err));
	return assembly_run(context, &plan, err);
}
