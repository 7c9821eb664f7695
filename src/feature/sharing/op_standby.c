#include "sharing/op.h"

#include "config/mdadm_conf.h"
#include "engine/claim.h"
#include "engine/gather.h"
#include "model/nested.h"
#include "model/pool.h"
#include "state/stopped.h"

static struct array standby_array(const struct super *super)
{
	struct array array = { .uuid = super->uuid, .sharing.kind = SHARING_UNGUARDED };

	STRING_SET(array.name, array_short_name(super->name));
	return array;
}

void standby_note(const struct super *super)
{
	struct array array = standby_array(super);

	stopped_mark(&array);
	if (!super_nested_name(super).text[0])
		return;
	array.uuid = nested_top_uuid(&super->uuid);
	STRING_SET(array.name, super_nested_name(super).text);
	stopped_mark(&array);
}

int standby_check_arrival(struct context *context, const struct disk *disk, const struct super *super,
			  struct error *err)
{
	AUTO(array_free) struct array array = { 0 };

	if (!super || !super_is_for_hosts(super))
		return 0;

	const bool exists = gather_array(uuid_text(&super->uuid).text, &array, IGNORED) == 0;

	if (exists && array.sharing.kind == SHARING_OWNED && array.state != ARRAY_INACTIVE)
		return 0;
	if (!exists && !context->dry_run)
		standby_note(super);
	return with_hint(error_refuse(err, "excluded", "%s is of an array that is left to the cluster",
				      disk_label(disk).text),
			 err, "To start it on this host: mdkeep assemble %s", uuid_text(&super->uuid).text);
}

static bool is_here(const array_list *arrays, const struct uuid *uuid)
{
	return list_any(array, arrays, uuid_equal(&array->uuid, uuid));
}

/* The superblock of a shared array that the kernel lacks, from the first of its devices alone. */
static const struct super *leads_standby(const struct device *device, const device_list *devices,
					 const array_list *arrays)
{
	const struct found_super *found = device_super(device, NULL);

	if (!found || !super_is_for_hosts(&found->super) || is_here(arrays, &found->super.uuid))
		return NULL;
	for (const struct device *earlier = devices->items; earlier < device; earlier++)
		if (device_super(earlier, &found->super.uuid) &&
		    super_is_for_hosts(device_own_super(earlier, &found->super.uuid)))
			return NULL;
	return &found->super;
}

void standby_discover(struct context *context)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	const struct super *super;

	if (gather_names(&arrays, IGNORED) < 0 ||
	    !list_any(line, &context_conf(context)->arrays,
		      line->has_uuid && !line->ignore && !is_here(&arrays, &line->uuid) &&
			      !stopped_is_marked(&line->uuid)) ||
	    gather_scan(context, &devices, IGNORED) < 0)
		return;
	list_each (device, &devices)
		if ((super = leads_standby(device, &devices, &arrays)))
			standby_note(super);
}

static bool is_called(const struct super *super, const char *word)
{
	const struct uuid top = nested_top_uuid(&super->uuid);
	const char *name = after_prefix(word, "/dev/md/") ?: word;
	struct uuid uuid;

	if (uuid_parse(word, &uuid))
		return uuid_equal(&uuid, &super->uuid) || uuid_equal(&uuid, &top);
	return *name &&
	       (streq(name, array_short_name(super->name)) || streq(name, super_nested_name(super).text) ||
		tier_is_of(super->name, &super->uuid, name));
}

static void tell_owner(const struct super *super, const device_list *devices, finding_list *notes)
{
	const struct strbuf name = printable(array_short_name(super->name));
	AUTO(disk_list_free) disk_list members = { 0 };
	struct ownership record;
	bool is_silent;

	list_each (device, devices)
		if (device_super(device, &super->uuid))
			*list_add(&members) = device->disk;
	if (!super->is_shared || !claim_peek(&members, &record, &is_silent))
		finding_add(notes, "standby", NULL, "Array %s is left to the cluster, and does not run here.",
			    name.text);
	else if (record.state == OWNERSHIP_FREE)
		finding_add(notes, "standby", NULL, "Array %s is shared, and no host runs it.", name.text);
	else
		finding_add(notes, "standby", NULL, "Array %s is shared, and the host %s %s.", name.text,
			    printable(record.host).text,
			    is_silent ? "has it, but shows no sign of life" : "runs it");
}

void standby_report(struct context *context, const char *word, finding_list *notes)
{
	AUTO(arrays_free) array_list stopped = stopped_list();
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	const struct super *super;

	if ((!word && !list_any(array, &stopped, array->sharing.kind)) ||
	    gather_names(&arrays, IGNORED) < 0 || gather_scan(context, &devices, IGNORED) < 0)
		return;
	list_each (device, &devices)
		if ((super = leads_standby(device, &devices, &arrays)) && (!word || is_called(super, word)))
			tell_owner(super, &devices, notes);
}
